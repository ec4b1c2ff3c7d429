#include "verifier/rules/expression_parser.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "verifier/support/strings.h"
#include "verifier/text/parser.h"

namespace irvet {
namespace {

using Expressions = std::vector<Expression>;

/// From the loosest to the tightest.
const std::vector<std::vector<std::string_view>>& binary_operators() {
  static const std::vector<std::vector<std::string_view>> levels{
      {"||"}, {"&&"}, {"==", "!=", "<", "<=", ">", ">="}, {"+", "-"}, {"*", "//"}};
  return levels;
}

Expression applied(const RuleFunction& function, Expressions arguments) {
  return {function.result, [&function, arguments = std::move(arguments)](const Scope& scope) -> RuleValue {
            std::vector<RuleValue> values;
            values.reserve(arguments.size());
            for (const Expression& argument : arguments) {
              RuleValue value = argument.evaluate(scope);
              // A condition goes on as unknown, so that `!given(%x) || rank(%x) == 1` can hold.
              if (argument.sort == Sort::Bool) value = to_cond(value);
              if (std::holds_alternative<std::monostate>(value)) return {};
              values.push_back(std::move(value));
            }
            return function.apply(values);
          }};
}

/// Whether dims are constants depends on how a program writes them, so a proof has to cover both answers.
Expression open_when_generic(Expression condition, size_t offset) {
  const Cond either = Dim::named(fmt::format("?static{}", offset)) != 0;
  return {Sort::Bool, [either, concrete = std::move(condition.evaluate)](const Scope& scope) {
            return scope.is_generic ? RuleValue(either) : concrete(scope);
          }};
}

/// Of an attribute, which has no value if it is left out.
Expression is_given(const Expression& attribute) {
  return {Sort::Bool, [value = attribute.evaluate](const Scope& scope) {
            return Cond(!std::holds_alternative<std::monostate>(value(scope)));
          }};
}

/// `ite(condition, a, b)`. The one that is not chosen need not have a value.
Expression chosen(Expressions arguments) {
  const Sort sort = arguments[1].sort;
  return {sort, [x = std::move(arguments)](const Scope& scope) -> RuleValue {
            const Cond condition = to_cond(x[0].evaluate(scope));
            if (condition.is_true() || condition.is_false()) return x[condition.is_true() ? 1 : 2].evaluate(scope);
            const RuleValue a = x[1].evaluate(scope);
            const RuleValue b = x[2].evaluate(scope);
            if (!std::holds_alternative<Dim>(a) || !std::holds_alternative<Dim>(b)) return {};
            return if_then_else(condition, std::get<Dim>(a), std::get<Dim>(b));
          }};
}

Expression joined_list(Expressions items) {
  return {Sort::List, [items = std::move(items)](const Scope& scope) -> RuleValue {
            Shape list;
            for (const Expression& item : items) {
              const RuleValue value = item.evaluate(scope);
              if (std::holds_alternative<std::monostate>(value)) return {};
              const Shape part = item.sort == Sort::Int ? Shape{std::get<Dim>(value)} : std::get<Shape>(value);
              list.insert(list.end(), part.begin(), part.end());
            }
            return list;
          }};
}

class ExpressionParser {
 public:
  ExpressionParser(Lexer& lexer, RuleNames& names) : lexer_(lexer), names_(names) {}

  Expression binary(size_t level = 0) {
    if (level == binary_operators().size()) return unary();
    const Lexer::Nesting nesting(lexer_);
    Expression left = binary(level + 1);
    // Each operator nests the closures once more.
    constexpr int kMaxChain = 200;
    for (int length = 0; at_operator(level); ++length) {
      Token symbol = lexer_.next();
      if (length == kMaxChain) lexer_.fail_at(symbol.offset, "this expression is too long");
      const bool negated = symbol.text == "!=";
      left = call(negated ? "==" : symbol.text, symbol.offset, {std::move(left), binary(level + 1)});
      if (negated) left = call("!", symbol.offset, {std::move(left)});
    }
    return left;
  }

 private:
  bool at_operator(size_t level) const {
    return std::ranges::any_of(binary_operators()[level], [&](std::string_view symbol) { return lexer_.at(symbol); });
  }

  Expression unary() {
    const Lexer::Nesting nesting(lexer_);
    const size_t offset = lexer_.peek().offset;
    if (lexer_.accept("!")) return call("!", offset, {unary()});
    Lexer ahead = lexer_;
    if (ahead.accept("-") && ahead.peek().kind != TokenKind::Number) {
      lexer_.next();
      return call("*", offset, {unary(), constant_expression(Sort::Int, Dim(-1))});
    }
    Expression value = primary();
    while (!lexer_.at_line_end() && lexer_.accept("[")) {
      value = call("[]", offset, {std::move(value), binary()});
      lexer_.expect("]");
    }
    return value;
  }

  Expression primary() {
    const Token token = lexer_.peek();
    if (token.kind == TokenKind::Number || lexer_.at("-")) return number();
    if (token.kind == TokenKind::String) return constant_expression(Sort::Other, Attr(lexer_.next().text));
    if (token.kind == TokenKind::Variable) return variable();
    if (lexer_.at("[")) return joined_list(parse_list(lexer_, "[", "]", [&] { return list_item(); }));
    if (lexer_.accept("(")) {
      Expression inner = binary();
      lexer_.expect(")");
      return inner;
    }
    lexer_.expect(TokenKind::Word, "an expression");
    if (lexer_.at("(")) return call(token.text, token.offset, parse_list(lexer_, "(", ")", [&] { return binary(); }));
    if (const std::optional<DType> dtype = parse_dtype(token.text))
      return constant_expression(Sort::DType, Attr(*dtype));
    if (token.text == "true" || token.text == "false")
      return constant_expression(Sort::Bool, Cond(token.text == "true"));
    return attribute(token);
  }

  Expression number() {
    Lexer ahead = lexer_;
    ahead.accept("-");
    if (ahead.peek().text.find_first_of(".eE") == std::string::npos) {
      return constant_expression(Sort::Int, Dim(lexer_.expect_int()));
    }
    return constant_expression(Sort::Other, parse_attr(lexer_, AttrKind::Float));
  }

  Expression list_item() {
    const size_t offset = lexer_.peek().offset;
    Expression item = binary();
    if (item.sort != Sort::Int && item.sort != Sort::List) {
      lexer_.fail_at(offset, fmt::format("a list holds integers and lists, but this is {}", to_text(item.sort)));
    }
    return item;
  }

  Expression variable() {
    const Token token = lexer_.next();
    const size_t index = std::ranges::find(names_.vars, token.text) - names_.vars.begin();
    if (index == names_.vars.size()) lexer_.fail_at(token.offset, fmt::format("%{} is not defined here", token.text));
    return {Sort::Tensor, [index](const Scope& scope) { return scope.types[index]; }};
  }

  Expression attribute(const Token& token) {
    auto& all = names_.attributes;
    const size_t index = std::ranges::find(all, token.text, &std::pair<std::string, Sort>::first) - all.begin();
    if (index == all.size() && names_.declares_sizes) all.emplace_back(token.text, Sort::Int);
    if (index < all.size()) return {all[index].second, [index](const Scope& scope) { return scope.attributes[index]; }};
    Strings known;
    for (const auto& [name, sort] : all) known.push_back(name);
    lexer_.fail_at(token.offset,
                   fmt::format("{} {}{}", names_.unknown_name, token.text, did_you_mean(token.text, known)));
  }

  Expression call(const std::string& name, size_t offset, Expressions arguments) {
    names_.reads_dtypes |= name == "dtype";
    names_.reads_shapes |= name == "shape" || name == "rank" || name == "values";
    if (name == "given" && arguments.size() == 1 && arguments[0].sort != Sort::Tensor) return is_given(arguments[0]);
    if (name == "ite" && arguments.size() == 3 && arguments[0].sort == Sort::Bool &&
        arguments[1].sort == arguments[2].sort)
      return chosen(std::move(arguments));
    for (const RuleFunction& function : rule_functions()) {
      if (function.name != name || !std::ranges::equal(function.parameters, arguments, {}, {}, &Expression::sort))
        continue;
      Expression result = applied(function, std::move(arguments));
      return name == "static" ? open_when_generic(std::move(result), offset) : result;
    }
    Strings known{"ite"};
    for (const RuleFunction& function : rule_functions()) known.emplace_back(function.name);
    if (std::ranges::count(known, name) == 0)
      lexer_.fail_at(offset, "unknown function " + name + did_you_mean(name, known));
    const std::string sorts =
        join(arguments, " and ", [](const Expression& argument) { return to_text(argument.sort); });
    lexer_.fail_at(offset, fmt::format("'{}' cannot be applied to {}", name, arguments.empty() ? "nothing" : sorts));
  }

  Lexer& lexer_;
  RuleNames& names_;
};

}  // namespace

Literal parse_literal(Lexer& lexer) {
  if (lexer.accept("lowest")) return {Literal::Kind::Lowest};
  if (lexer.accept("highest")) return {Literal::Kind::Highest};
  if (lexer.at("true") || lexer.at("false")) return {.number = lexer.next().text == "true" ? 1.0 : 0.0};
  const double sign = lexer.accept("-") ? -1 : 1;
  if (lexer.at("inf") || lexer.at("nan")) return {.number = lexer.next().text == "inf" ? sign * INFINITY : NAN};
  const size_t offset = lexer.peek().offset;
  const std::string digits = lexer.expect(TokenKind::Number, "a number, 'lowest' or 'highest'");
  char* end = nullptr;
  const double number = std::strtod(digits.c_str(), &end);
  if (*end != '\0') lexer.fail_at(offset, digits + " is not a number");
  return {.number = sign * number};
}

Expression constant_expression(Sort sort, RuleValue value) {
  return {sort, [value = std::move(value)](const Scope&) { return value; }};
}

Expression parse_expression(Lexer& lexer, RuleNames& names) { return ExpressionParser(lexer, names).binary(); }

Expression parse_expression(Lexer& lexer, RuleNames& names, Sort sort) {
  const size_t offset = lexer.peek().offset;
  Expression expression = parse_expression(lexer, names);
  if (expression.sort != sort) {
    lexer.fail_at(offset, fmt::format("expected {}, but this is {}", to_text(sort), to_text(expression.sort)));
  }
  return expression;
}

}  // namespace irvet
