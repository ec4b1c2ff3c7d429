#include "verifier/rules/rule.h"

#include <cmath>

#include "verifier/support/error.h"
#include "verifier/support/strings.h"

namespace irvet {

std::optional<Tensor> Literal::in(DType dtype) const {
  if (kind != Kind::Number)
    return Tensor::scalar(dtype, kind == Kind::Lowest ? lowest_value(dtype) : highest_value(dtype));
  const Tensor scalar = Tensor::scalar(dtype, number);
  const double value = scalar.as_double(0);
  const bool fits = is_float(dtype) ? std::isinf(value) == std::isinf(number) : value == number;
  return fits ? std::optional(scalar) : std::nullopt;
}

const RuleBinding* Rule::definition(Var var) const {
  std::vector<const RuleBlock*> blocks{&pattern, &replacement};
  for (const RuleBlock& test : tests) blocks.push_back(&test);
  for (const RuleBlock* block : blocks) {
    for (const RuleBinding& binding : block->bindings) {
      if (binding.result == var) return &binding;
    }
  }
  return nullptr;
}

Cond Rule::guard(const Scope& scope) const {
  Cond all = true;
  for (const Expression& condition : conditions) all = all && to_cond(condition.evaluate(scope));
  return all;
}

std::optional<Binding> resolve(const RuleBinding& binding, const Scope& scope) {
  Binding resolved{.op = binding.op, .operands = binding.operands};
  for (Var& operand : resolved.operands) {
    if (operand && scope.types[operand.id].is_none()) operand = {};
  }
  while (!resolved.operands.empty() && !resolved.operands.back()) resolved.operands.pop_back();
  for (const RuleAttr& attr : binding.attrs) {
    std::optional<Attr> value = to_attr(attr.value.evaluate(scope), attr.spec->kind);
    if (!value) return std::nullopt;
    resolved.attrs.set(attr.spec->name, std::move(*value));
  }
  return resolved;
}

Type constant_type(const RuleBinding& binding, const Scope& scope) {
  const RuleValue contents = binding.contents.evaluate(scope);
  if (std::holds_alternative<std::monostate>(contents)) return {};
  if (binding.fill) {
    const std::optional<Tensor> scalar = binding.fill->in(std::get<DType>(std::get<Attr>(contents)));
    return scalar ? Type::of(*scalar) : Type();
  }
  const bool is_scalar = binding.contents.sort == Sort::Int;
  return integers_type(is_scalar, is_scalar ? Shape{std::get<Dim>(contents)} : std::get<Shape>(contents));
}

Type integers_type(bool is_scalar, const Shape& values) {
  const Sizes shape = is_scalar ? Sizes() : Sizes{std::ssize(values)};
  if (const std::optional<Sizes> numbers = to_sizes(values))
    return Type::of(Tensor::from_ints(DType::I64, shape, *numbers));
  return Type(DType::I64, to_shape(shape)).with_values(values);
}

void require_rule(const Rules& rules, std::string_view name) {
  Strings known;
  for (const Rule& rule : rules) {
    if (rule.name == name) return;
    known.push_back(rule.name);
  }
  throw InputError("there is no rule '{}'{}", name, did_you_mean(name, known));
}

Types operand_types(const RuleBinding& binding, const Scope& scope) {
  Types types;
  for (const Var operand : binding.operands) types.push_back(operand ? scope.types[operand.id] : Type());
  while (!types.empty() && types.back().is_none()) types.pop_back();
  return types;
}

}  // namespace irvet
