#include "verifier/rules/expression.h"

#include <algorithm>

namespace irvet {
namespace {

using Arguments = std::span<const RuleValue>;
using Functions = std::vector<RuleFunction>;

/// `range` refuses more, so that no rule can exhaust memory.
constexpr int64_t kMaxRange = 1024;

const Dim& as_int(const RuleValue& value) { return std::get<Dim>(value); }
const Shape& as_list(const RuleValue& value) { return std::get<Shape>(value); }
const Type& as_tensor(const RuleValue& value) { return std::get<Type>(value); }
DType as_dtype(const RuleValue& value) { return std::get<DType>(std::get<Attr>(value)); }

template <class T>
RuleValue or_nothing(std::optional<T> value) {
  return value ? RuleValue(std::move(*value)) : RuleValue();
}

/// Positions in a list of this length, counted from the front.
std::optional<Sizes> positions(const Shape& indices, size_t length) {
  std::optional<Sizes> stated = to_sizes(indices);
  if (!stated) return std::nullopt;
  const auto count = static_cast<int64_t>(length);
  for (int64_t& index : *stated) {
    if (index < -count || index >= count) return std::nullopt;
    if (index < 0) index += count;
  }
  return stated;
}

std::optional<Shape> picked(const Shape& list, const Shape& indices) {
  const std::optional<Sizes> places = positions(indices, list.size());
  if (!places) return std::nullopt;
  Shape items;
  for (const int64_t place : *places) items.push_back(list[place]);
  return items;
}

RuleValue item(Arguments x) {
  const std::optional<Shape> items = picked(as_list(x[0]), {as_int(x[1])});
  return items ? RuleValue(items->front()) : RuleValue();
}

RuleValue without(Arguments x) {
  const Shape& list = as_list(x[0]);
  const std::optional<Sizes> places = positions(as_list(x[1]), list.size());
  if (!places) return {};
  Shape kept;
  for (int64_t i = 0; i < std::ssize(list); ++i) {
    if (std::ranges::count(*places, i) == 0) kept.push_back(list[i]);
  }
  return kept;
}

RuleValue range(Arguments x) {
  const Dim first = x.size() == 2 ? as_int(x[0]) : Dim(0);
  const Dim count = as_int(x.back()) - first;
  if (!count.is_constant() || count.value() > kMaxRange) return {};
  Shape list;
  for (int64_t i = 0; i < count.value(); ++i) list.push_back(first + i);
  return list;
}

/// Of a list of floats, of strings, or of a composite's tensors. Nothing for any other value.
std::optional<std::vector<RuleValue>> members(const RuleValue& list) {
  const auto all = [](const auto& items) { return std::vector<RuleValue>(items.begin(), items.end()); };
  if (const auto* type = std::get_if<Type>(&list))
    return type->kind() == TypeKind::Tuple ? std::optional(all(type->fields())) : std::nullopt;
  const Attr& attr = std::get<Attr>(list);
  if (const auto* floats = std::get_if<Floats>(&attr)) return all(std::vector<Attr>(floats->begin(), floats->end()));
  if (const auto* texts = std::get_if<Strings>(&attr)) return all(std::vector<Attr>(texts->begin(), texts->end()));
  return std::nullopt;
}

RuleValue member_count(Arguments x) {
  const auto all = members(x[0]);
  return all ? RuleValue(Dim(std::ssize(*all))) : RuleValue();
}

RuleValue member(Arguments x) {
  const auto all = members(x[0]);
  const std::optional<Sizes> places = all ? positions({as_int(x[1])}, all->size()) : std::nullopt;
  return places ? (*all)[places->front()] : RuleValue();
}

RuleValue is_less(const RuleValue& a, const RuleValue& b) {
  const auto* left = std::get_if<double>(&std::get<Attr>(a));
  const auto* right = std::get_if<double>(&std::get<Attr>(b));
  return left != nullptr && right != nullptr ? RuleValue(Cond(*left < *right)) : RuleValue();
}

RuleValue contains(Arguments x) {
  Cond found = false;
  for (const Dim& dim : as_list(x[0])) found = found || dim == as_int(x[1]);
  return found;
}

RuleValue distinct(Arguments x) {
  const Shape& list = as_list(x[0]);
  Cond all = true;
  for (size_t i = 0; i < list.size(); ++i) {
    for (size_t k = 0; k < i; ++k) all = all && list[i] != list[k];
  }
  return all;
}

/// The list, or the integer as many times as the first argument is long.
Shape second_list(Arguments x) {
  return std::holds_alternative<Dim>(x[1]) ? Shape(as_list(x[0]).size(), as_int(x[1])) : as_list(x[1]);
}

void add_arithmetic(Functions& functions, std::string_view name, Dim (*combine)(const Dim&, const Dim&)) {
  const auto of_ints = [combine](Arguments x) { return combine(as_int(x[0]), as_int(x[1])); };
  const auto of_lists = [combine](Arguments x) -> RuleValue {
    Shape list = as_list(x[0]);
    const Shape other = second_list(x);
    if (list.size() != other.size()) return {};
    std::ranges::transform(list, other, list.begin(), combine);
    return list;
  };
  functions.push_back({name, {Sort::Int, Sort::Int}, Sort::Int, of_ints});
  functions.push_back({name, {Sort::List, Sort::List}, Sort::List, of_lists});
  functions.push_back({name, {Sort::List, Sort::Int}, Sort::List, of_lists});
}

/// Of lists, it holds if it does for each item.
void add_comparison(Functions& functions, std::string_view name, Cond (*compare)(const Dim&, const Dim&)) {
  const auto of_ints = [compare](Arguments x) { return compare(as_int(x[0]), as_int(x[1])); };
  const auto of_lists = [compare](Arguments x) {
    const Shape& list = as_list(x[0]);
    const Shape other = second_list(x);
    Cond all = list.size() == other.size();
    for (size_t i = 0; i < list.size() && !all.is_false(); ++i) all = all && compare(list[i], other[i]);
    return all;
  };
  functions.push_back({name, {Sort::Int, Sort::Int}, Sort::Bool, of_ints});
  functions.push_back({name, {Sort::List, Sort::List}, Sort::Bool, of_lists});
  functions.push_back({name, {Sort::List, Sort::Int}, Sort::Bool, of_lists});
}

void add_operators(Functions& functions) {
  add_arithmetic(functions, "+", operator+);
  add_arithmetic(functions, "-", operator-);
  add_arithmetic(functions, "*", operator*);
  add_arithmetic(functions, "//", floor_div);
  add_arithmetic(functions, "mod", floor_mod);
  add_arithmetic(functions, "min", min);
  add_arithmetic(functions, "max", max);
  add_comparison(functions, "==", operator==);
  add_comparison(functions, "<", operator<);
  add_comparison(functions, "<=", operator<=);
  add_comparison(functions, ">", operator>);
  add_comparison(functions, ">=", operator>=);
  const auto same = [](Arguments x) { return Cond(identical(std::get<Attr>(x[0]), std::get<Attr>(x[1]))); };
  functions.push_back({"==", {Sort::DType, Sort::DType}, Sort::Bool, same});
  functions.push_back({"==", {Sort::Other, Sort::Other}, Sort::Bool, same});
  functions.push_back({"<", {Sort::Other, Sort::Other}, Sort::Bool, [](Arguments x) { return is_less(x[0], x[1]); }});
  functions.push_back({">", {Sort::Other, Sort::Other}, Sort::Bool, [](Arguments x) { return is_less(x[1], x[0]); }});
  functions.push_back({"!", {Sort::Bool}, Sort::Bool, [](Arguments x) { return !to_cond(x[0]); }});
  functions.push_back(
      {"&&", {Sort::Bool, Sort::Bool}, Sort::Bool, [](Arguments x) { return to_cond(x[0]) && to_cond(x[1]); }});
  functions.push_back(
      {"||", {Sort::Bool, Sort::Bool}, Sort::Bool, [](Arguments x) { return to_cond(x[0]) || to_cond(x[1]); }});
}

RuleValue shape(Arguments x) { return as_tensor(x[0]).has_rank() ? RuleValue(as_tensor(x[0]).shape()) : RuleValue(); }

RuleValue rank(Arguments x) {
  return as_tensor(x[0]).has_rank() ? RuleValue(Dim(as_tensor(x[0]).rank())) : RuleValue();
}

RuleValue dtype(Arguments x) {
  return as_tensor(x[0]).is_tensor() ? RuleValue(Attr(as_tensor(x[0]).dtype())) : RuleValue();
}

RuleValue values(Arguments x) {
  return as_tensor(x[0]).is_tensor() ? or_nothing(as_tensor(x[0]).values()) : RuleValue();
}

Functions make_functions() {
  using enum Sort;
  Functions functions{
      {"shape", {Tensor}, List, shape},
      {"rank", {Tensor}, Int, rank},
      {"dtype", {Tensor}, DType, dtype},
      {"values", {Tensor}, List, values},
      {"given", {Tensor}, Bool, [](Arguments x) { return Cond(!as_tensor(x[0]).is_none()); }},
      {"is_float", {DType}, Bool, [](Arguments x) { return Cond(is_float(as_dtype(x[0]))); }},
      {"is_int", {DType}, Bool, [](Arguments x) { return Cond(is_int(as_dtype(x[0]))); }},
      {"lossless",
       {DType, DType},
       Bool,
       [](Arguments x) { return Cond(is_lossless_cast(as_dtype(x[0]), as_dtype(x[1]))); }},
      {"[]", {List, Int}, Int, item},
      {"[]", {List, List}, List, [](Arguments x) { return or_nothing(picked(as_list(x[0]), as_list(x[1]))); }},
      {"len", {List}, Int, [](Arguments x) { return Dim(std::ssize(as_list(x[0]))); }},
      {"product", {List}, Int, [](Arguments x) { return element_count(as_list(x[0])); }},
      {"[]", {Other, Int}, Other, member},
      {"[]", {Tensor, Int}, Tensor, member},
      {"len", {Other}, Int, member_count},
      {"len", {Tensor}, Int, member_count},
      {"bits", {DType}, Int, [](Arguments x) { return Dim(bit_width(as_dtype(x[0]))); }},
      {"range", {Int}, List, range},
      {"range", {Int, Int}, List, range},
      {"reverse", {List}, List, [](Arguments x) { return Shape(as_list(x[0]).rbegin(), as_list(x[0]).rend()); }},
      {"without", {List, List}, List, without},
      {"contains", {List, Int}, Bool, contains},
      {"distinct", {List}, Bool, distinct},
      {"static", {List}, Bool, [](Arguments x) { return Cond(to_sizes(as_list(x[0])).has_value()); }},
  };
  add_operators(functions);
  return functions;
}

}  // namespace

const std::vector<RuleFunction>& rule_functions() {
  static const Functions functions = make_functions();
  return functions;
}

std::string_view to_text(Sort sort) {
  constexpr std::string_view kNames[] = {"an integer", "a list",   "a condition",
                                         "a dtype",    "a tensor", "a float or string"};
  return kNames[static_cast<int>(sort)];
}

Sort sort_of(AttrKind kind) {
  if (kind == AttrKind::Int) return Sort::Int;
  if (kind == AttrKind::Ints) return Sort::List;
  return kind == AttrKind::DType ? Sort::DType : Sort::Other;
}

RuleValue to_rule_value(const Attr& attr) {
  if (const auto* number = std::get_if<int64_t>(&attr)) return Dim(*number);
  if (const auto* list = std::get_if<Sizes>(&attr)) return to_shape(*list);
  return attr;
}

std::optional<Attr> to_attr(const RuleValue& value, AttrKind kind) {
  std::optional<Attr> attr;
  if (const auto* dim = std::get_if<Dim>(&value); dim != nullptr && dim->is_constant()) attr = dim->value();
  if (const auto* list = std::get_if<Shape>(&value); list != nullptr && to_sizes(*list)) attr = *to_sizes(*list);
  if (const auto* other = std::get_if<Attr>(&value)) attr = *other;
  return attr && kind_of(*attr) == kind ? attr : std::nullopt;
}

Cond to_cond(const RuleValue& value) {
  const auto* condition = std::get_if<Cond>(&value);
  return condition != nullptr ? *condition : Cond::unknown();
}

}  // namespace irvet
