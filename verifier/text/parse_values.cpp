// The grammar of dims, types, tensors and attributes.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <functional>

#include "verifier/text/parser.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

std::optional<std::string> from_hex(std::string_view digits) {
  std::string bytes(digits.size() / 2, '\0');
  for (size_t i = 0; i < bytes.size(); ++i) {
    const char* pair = &digits[2 * i];
    if (std::from_chars(pair, pair + 2, reinterpret_cast<uint8_t&>(bytes[i]), 16).ptr != pair + 2) return std::nullopt;
  }
  return digits.size() % 2 == 0 ? std::optional(std::move(bytes)) : std::nullopt;
}

/// Recursive descent over dims and conditions, which contain each other.
class SizeParser {
 public:
  explicit SizeParser(Lexer& lexer) : lexer_(lexer) {}

  Dim sum() {
    Dim value = product();
    while (lexer_.at("+") || lexer_.at("-")) value = lexer_.next().text == "+" ? value + product() : value - product();
    return value;
  }

  Cond disjunction() {
    Cond value = conjunction();
    while (lexer_.accept("||")) value = value || conjunction();
    return value;
  }

 private:
  Dim product() {
    Dim value = factor();
    while (lexer_.at("*") || lexer_.at("//")) {
      value = lexer_.next().text == "*" ? value * factor() : floor_div(value, factor());
    }
    return value;
  }

  Dim factor() {
    const Lexer::Nesting nesting(lexer_);
    Lexer ahead = lexer_;
    ahead.accept("-");
    if (ahead.peek().kind == TokenKind::Number) return lexer_.expect_int();
    if (lexer_.accept("-")) return -factor();
    if (lexer_.accept("?")) return Dim::unknown();
    if (lexer_.accept("(")) return closed(sum());
    if (lexer_.peek().kind == TokenKind::String) return Dim::named(lexer_.next().text);

    const Token word = lexer_.peek();
    lexer_.expect(TokenKind::Word, "a dim");
    if (!lexer_.accept("(")) return Dim::named(word.text);
    if (word.text != "ite" && word.text != "min" && word.text != "max")
      lexer_.fail_at(word.offset, "expected min, max or ite");
    const Cond condition = word.text == "ite" ? before_comma(disjunction()) : Cond(true);
    const Dim a = before_comma(sum());
    const Dim b = closed(sum());
    if (word.text == "ite") return if_then_else(condition, a, b);
    return word.text == "min" ? min(a, b) : max(a, b);
  }

  Cond conjunction() {
    Cond value = literal();
    while (lexer_.accept("&&")) value = value && literal();
    return value;
  }

  Cond literal() {
    const Lexer::Nesting nesting(lexer_);
    if (lexer_.accept("!")) return !literal();
    if (lexer_.at("true") || lexer_.at("false")) return lexer_.next().text == "true";
    if (lexer_.at("(") && brackets_hold_a_condition()) {
      lexer_.next();
      return closed(disjunction());
    }
    const Dim left = sum();
    if (lexer_.accept("==")) return left == sum();
    if (lexer_.accept("!=")) return left != sum();
    if (lexer_.accept("<=")) return left <= sum();
    if (lexer_.accept(">=")) return left >= sum();
    if (lexer_.accept("<")) return left < sum();
    if (lexer_.accept(">")) return left > sum();
    if (left.is_unknown()) return Cond::unknown();
    lexer_.fail_expecting("a comparison");
  }

  /// Brackets around a dim are followed by arithmetic or a comparison.
  bool brackets_hold_a_condition() const {
    Lexer ahead = lexer_;
    int depth = 0;
    do {
      depth += static_cast<int>(ahead.at("(")) - static_cast<int>(ahead.at(")"));
      ahead.next();
    } while (depth > 0 && !ahead.at_end());
    constexpr std::string_view kAfterDim[] = {"+", "-", "*", "//", "==", "!=", "<=", ">=", "<", ">"};
    return std::ranges::none_of(kAfterDim, [&](std::string_view symbol) { return ahead.at(symbol); });
  }

  template <class T>
  T closed(T value) {
    lexer_.expect(")");
    return value;
  }

  template <class T>
  T before_comma(T value) {
    lexer_.expect(",");
    return value;
  }

  Lexer& lexer_;
};

double parse_float(Lexer& lexer, DType dtype) {
  const double sign = lexer.accept("-") ? -1 : 1;
  if (lexer.accept("nan")) return NAN;
  if (lexer.accept("inf")) return sign * INFINITY;
  const size_t offset = lexer.peek().offset;
  const std::string digits = lexer.expect(TokenKind::Number, "a number");
  char* end = nullptr;
  // Rounding to f32 by way of f64 would round twice.
  const double value = dtype == DType::F32 ? std::strtof(digits.c_str(), &end) : std::strtod(digits.c_str(), &end);
  if (*end != '\0') lexer.fail_at(offset, digits + " is not a number");
  if (std::isinf(round_to(dtype, value))) lexer.fail_at(offset, fmt::format("{} does not fit {}", digits, dtype));
  return sign * value;
}

int64_t parse_integer(Lexer& lexer, DType dtype) {
  if (dtype == DType::Bool && (lexer.at("true") || lexer.at("false"))) return lexer.next().text == "true" ? 1 : 0;
  const size_t offset = lexer.peek().offset;
  if (dtype == DType::U64) {
    const std::string digits = lexer.expect(TokenKind::Number, "an unsigned integer");
    uint64_t value = 0;
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
    if (error != std::errc() || *end != '\0') lexer.fail_at(offset, digits + " does not fit u64");
    return static_cast<int64_t>(value);
  }
  const int64_t value = lexer.expect_int();
  if (wrap_to(dtype, value) != value) lexer.fail_at(offset, fmt::format("{} does not fit {}", value, dtype));
  return value;
}

Types parse_type_list(Lexer& lexer) {
  return parse_list(lexer, "(", ")", [&] { return parse_type(lexer); });
}

}  // namespace

Dim parse_dim(Lexer& lexer) { return SizeParser(lexer).sum(); }

Cond parse_cond(Lexer& lexer) { return SizeParser(lexer).disjunction(); }

Type parse_type(Lexer& lexer) {
  const Lexer::Nesting nesting(lexer);
  if (lexer.accept("_")) return {};
  if (lexer.at("(")) return Type::tuple(parse_type_list(lexer));
  if (lexer.accept("opaque")) return Type::opaque(lexer.peek().kind == TokenKind::String ? lexer.next().text : "");
  if (lexer.accept("fn")) {
    Types params = parse_type_list(lexer);
    lexer.expect("->");
    return Type::function(std::move(params), parse_type_list(lexer));
  }
  if (lexer.peek().kind == TokenKind::String) return Type::data(lexer.next().text);

  const size_t offset = lexer.peek().offset;
  const std::string name = lexer.expect(TokenKind::Word, "a type");
  if ((name == "seq" || name == "optional") && lexer.accept("(")) {
    const Type item = parse_type(lexer);
    lexer.expect(")");
    if (!item.is_tensor() && (name == "seq" || item.kind() != TypeKind::Sequence))
      lexer.fail_at(offset, name + " cannot hold " + to_text(item));
    return name == "seq" ? Type::sequence(item) : Type::optional(item);
  }
  const std::optional<DType> dtype = parse_dtype(name);
  if (!dtype && !lexer.at("[")) return Type::data(name);
  if (!dtype)
    lexer.fail_at(offset,
                  "unknown dtype " + name + "; the dtypes are bool, i8 to i64, u8 to u64, f16, bf16, f32 and f64");

  Lexer ahead = lexer;
  if (ahead.accept("[") && ahead.accept("*")) {
    lexer = ahead;
    lexer.expect("]");
    return Type::unranked(*dtype);
  }
  return {*dtype, parse_list(lexer, "[", "]", [&] { return parse_dim(lexer); })};
}

Tensor parse_elements(Lexer& lexer, const Type& type) {
  const size_t offset = lexer.peek().offset;
  const std::optional<Sizes> shape = type.sizes();
  if (!shape || std::ranges::any_of(*shape, [](int64_t size) { return size < 0; })) {
    lexer.fail_at(offset, fmt::format("a constant needs a tensor type with fixed sizes, not {}", type));
  }
  if (lexer.peek().kind == TokenKind::String) {
    const std::optional<std::string> bytes = from_hex(lexer.next().text);
    try {
      if (bytes) return Tensor::constant(type.dtype(), *shape, *bytes);
    } catch (const InputError& misfit) {
      lexer.fail_at(offset, misfit.what());
    }
    lexer.fail_at(offset, "a constant's bytes must be pairs of hexadecimal digits");
  }
  const int64_t count = element_count(*shape);
  const auto expanded = [&](auto values) {
    if (values.size() == 1 && count > kMaxFilledElements)
      lexer.fail_at(offset, fmt::format("{} is over the limit of 2^28 elements that one may fill", type));
    if (values.size() == 1) values.resize(count, values.front());
    if (std::ssize(values) != count) {
      lexer.fail_at(offset, fmt::format("{} has {} elements, but {} are given", type, count, values.size()));
    }
    return values;
  };
  const DType dtype = type.dtype();
  if (is_float(dtype)) {
    return Tensor::from_doubles(dtype, *shape,
                                expanded(parse_list(lexer, "{", "}", [&] { return parse_float(lexer, dtype); })));
  }
  return Tensor::from_ints(dtype, *shape,
                           expanded(parse_list(lexer, "{", "}", [&] { return parse_integer(lexer, dtype); })));
}

Tensor parse_tensor(Lexer& lexer) { return parse_elements(lexer, parse_type(lexer)); }

Attr parse_attr(Lexer& lexer, AttrKind kind) {
  const auto number = [&] { return parse_float(lexer, DType::F32); };
  const auto string = [&] { return lexer.expect(TokenKind::String, "a string in double quotes"); };
  switch (kind) {
    case AttrKind::Int:
      return lexer.expect_int();
    case AttrKind::Float:
      return number();
    case AttrKind::String:
      return string();
    case AttrKind::Ints:
      return parse_list(lexer, "[", "]", [&] { return lexer.expect_int(); });
    case AttrKind::Floats:
      return parse_list(lexer, "[", "]", number);
    case AttrKind::Strings:
      return parse_list(lexer, "[", "]", string);
    case AttrKind::Tensor:
      return parse_tensor(lexer);
    case AttrKind::DType:
      break;
  }
  const std::optional<DType> dtype = parse_dtype(lexer.peek().text);
  if (!dtype) lexer.fail_expecting("a dtype");
  lexer.next();
  return *dtype;
}

void parse_version(Lexer& lexer) {
  if (!lexer.accept("irvet")) return;
  const size_t offset = lexer.peek().offset;
  const int64_t version = lexer.expect_int();
  if (version < 1 || version > kTextVersion) {
    lexer.fail_at(offset,
                  fmt::format("this file has format version {}, and this irvet reads up to {}", version, kTextVersion));
  }
}

}  // namespace irvet
