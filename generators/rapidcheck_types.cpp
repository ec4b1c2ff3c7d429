// Dims and types as RapidCheck values.
#include <rapidcheck/Random.h>
#include <rapidcheck/seq/Create.h>
#include <rapidcheck/shrinkable/Create.h>

#include <algorithm>
#include <ostream>

#include "generators/rapidcheck.h"
#include "verifier/ir/dim_expr.h"

namespace irvet {
namespace {

Dim any_dim(Random& random, int depth);

Cond any_condition(Random& random, int depth) {
  if (depth > 0 && random.chance(0.4)) {
    const Cond a = any_condition(random, depth - 1);
    const Cond b = any_condition(random, depth - 1);
    return random.pick({a && b, a || b, !(a && b)});
  }
  const Dim a = any_dim(random, depth);
  const Dim b = any_dim(random, 0);
  return random.pick({a == b, a != b, (a < b), a <= b, (a > b), a >= b});
}

Dim any_dim(Random& random, int depth) {
  if (depth == 0) return random.chance(0.7) ? Dim::named(random.pick({"N", "M", "K"})) : Dim(random.between(-2, 4));
  const Dim a = any_dim(random, depth - 1);
  const Dim b = any_dim(random, static_cast<int>(random.index(depth)));
  const Cond condition = random.chance(0.5) ? a == 1 : any_condition(random, depth - 1);
  const Dim dim = random.pick({a + b, a - b, a * b, floor_div(a, b), ceil_div(a, random.between(1, 4)), floor_mod(a, b),
                               min(a, b), max(a, b), if_then_else(condition, b, a)});
  return dim.is_unknown() ? a : dim;
}

Types any_types(Random& random, int depth);

Type any_type(Random& random, int depth) {
  if (depth > 0 && random.chance(0.5)) {
    Types fields = any_types(random, depth - 1);
    return random.chance(0.6) ? Type::tuple(fields) : Type::function(fields, any_types(random, depth - 1));
  }
  if (random.chance(0.05)) return Type::data(random.pick({"List", "Tree"}));
  if (random.chance(0.05)) return Type::opaque(random.pick({"", "sequence", "a \"map\"\n"}));
  const DType dtype = random.chance(0.5) ? DType::F32 : random.pick(kAllDTypes);
  if (random.chance(0.1)) return Type::unranked(dtype);
  Shape shape(random.index(3 + depth));
  for (Dim& dim : shape) {
    dim = random.chance(0.15) ? Dim::unknown() : any_dim(random, random.chance(0.8) ? 0 : depth);
    if (dim.is_constant()) dim = std::abs(dim.value());
  }
  return {dtype, std::move(shape)};
}

Types any_types(Random& random, int depth) {
  Types types(random.index(4));
  for (Type& type : types) type = any_type(random, depth);
  return types;
}

Shape smaller(const Dim& dim);
Types smaller(const Type& type);

/// Each is without one of the items, or has a smaller one in its place.
template <class Item>
std::vector<std::vector<Item>> smaller_lists(const std::vector<Item>& items) {
  std::vector<std::vector<Item>> lists;
  for (ptrdiff_t i = 0; i < std::ssize(items); ++i) {
    std::vector<Item>& list = lists.emplace_back(items);
    list.erase(list.begin() + i);
  }
  for (size_t i = 0; i < items.size(); ++i) {
    for (const Item& item : smaller(items[i])) lists.emplace_back(items)[i] = item;
  }
  return lists;
}

Dim with_operands(const Atom& atom, const Dim& left, const Dim& right) {
  if (atom.kind == AtomKind::Div) return floor_div(left, right);
  if (atom.kind == AtomKind::Ite) return if_then_else(atom.condition, left, right);
  return atom.kind == AtomKind::Min ? min(left, right) : max(left, right);
}

Shape edits_of(const Atom& atom) {
  if (atom.kind == AtomKind::Name) return {};
  // With one operand changed at a time, most atoms fold away before they are small.
  const Dim name = Dim::named("K");
  Shape edits{atom.left, atom.right, with_operands(atom, name, 1), with_operands(atom, name, 2)};
  if (atom.kind == AtomKind::Ite) edits.push_back(if_then_else(name == 1, atom.left, atom.right));
  for (const Dim& left : smaller(atom.left)) edits.push_back(with_operands(atom, left, atom.right));
  for (const Dim& right : smaller(atom.right)) edits.push_back(with_operands(atom, atom.left, right));
  return edits;
}

Shape edits_of(const DimExpr& sum, const Dim& whole) {
  Shape edits;
  for (const Dim& constant : smaller(Dim(sum.constant))) edits.push_back(whole - sum.constant + constant);
  for (const Term& term : sum.terms) {
    const Dim rest = whole - sum_of({term});
    edits.push_back(rest);
    for (const Dim& coefficient : smaller(Dim(term.coefficient)))
      edits.push_back(rest + coefficient * sum_of({{1, term.factors}}));
    for (ptrdiff_t i = 0; i < std::ssize(term.factors); ++i) {
      Term others = term;
      others.factors.erase(others.factors.begin() + i);
      const Dim cofactor = sum_of({others});
      edits.insert(edits.end(), {to_dim(term.factors[i]), rest + cofactor});
      for (const Dim& factor : edits_of(*term.factors[i]))
        edits.insert(edits.end(), {factor, rest + cofactor * factor});
    }
  }
  return edits;
}

/// Folding may make an edit larger, so only those are kept whose text is shorter, or earlier in the alphabet.
Shape smaller(const Dim& dim) {
  Shape edits{0, 1, 2, -1, Dim::named("K"), Dim::named("M")};
  if (dim.is_constant()) {
    edits = {0, 1, -dim, dim.value() / 2, dim + (dim.value() < 0 ? 1 : -1)};
  } else if (!dim.is_unknown()) {
    std::ranges::move(edits_of(*dim.expr(), dim), std::back_inserter(edits));
  }
  const auto rank = [](const Dim& some) {
    const std::string text = to_text(some);
    return std::pair(text.size(), text);
  };
  std::erase_if(edits, [&, limit = rank(dim)](const Dim& edit) { return edit.is_unknown() || rank(edit) >= limit; });
  return edits;
}

Types smaller(const Type& type) {
  const Type least(DType::F32, {});
  if (identical(type, least)) return {};
  Types edits{least};
  if (type.is_tensor()) {
    if (type.dtype() != DType::F32) edits.push_back(type.with_dtype(DType::F32));
    if (!type.has_rank()) edits.emplace_back(type.dtype(), Shape());
    for (const Shape& shape : smaller_lists(type.shape())) {
      if (std::ranges::none_of(shape, [](const Dim& dim) { return dim.is_constant() && dim.value() < 0; }))
        edits.emplace_back(type.dtype(), shape);
    }
    return edits;
  }
  edits.insert(edits.end(), type.fields().begin(), type.fields().end());
  edits.insert(edits.end(), type.results().begin(), type.results().end());
  for (const Types& fields : smaller_lists(type.fields()))
    edits.push_back(type.kind() == TypeKind::Tuple ? Type::tuple(fields) : Type::function(fields, type.results()));
  for (const Types& results : smaller_lists(type.results())) edits.push_back(Type::function(type.fields(), results));
  return edits;
}

template <class Value>
rc::Gen<Value> trees_of(Value (*draw)(Random&, int)) {
  return [draw](const rc::Random& source, int size) {
    constexpr int kDeepest = 3;
    Random random(rc::Random(source).next());
    const auto depth = static_cast<int>(random.between(0, std::min(kDeepest, size / 10)));
    return rc::shrinkable::shrinkRecur(draw(random, depth),
                                       [](const Value& value) { return rc::seq::fromContainer(smaller(value)); });
  };
}

}  // namespace

rc::Gen<Dim> arbitrary_dims() { return trees_of(any_dim); }

rc::Gen<Type> arbitrary_types() { return trees_of(any_type); }

void showValue(DType dtype, std::ostream& out) { out << to_text(dtype); }

void showValue(const Dim& dim, std::ostream& out) { out << to_text(dim); }

void showValue(const Type& type, std::ostream& out) { out << to_text(type); }

}  // namespace irvet
