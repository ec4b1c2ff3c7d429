#include <algorithm>

#include "passes/builtin/common.h"
#include "passes/builtin/rules.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ops/kernel_call.h"

namespace irvet {
namespace {

ConfigKey max_elements_key() {
  return {"fold-constants.max-elements", "A result that is larger than its operands is folded only up to this size",
          int64_t{1024}};
}

/// The elements that the type checker found, as for the Shape of a static tensor.
std::optional<Tensor> value_from_type(const Type& type) {
  if (!type.is_tensor() || is_float(type.dtype())) return std::nullopt;
  const std::optional<Shape> values = type.values();
  const std::optional<Sizes> elements = values ? to_sizes(*values) : std::nullopt;
  const std::optional<Sizes> shape = type.sizes();
  if (!elements || !shape) return std::nullopt;
  return Tensor::from_ints(type.dtype(), *shape, *elements);
}

bool is_too_large(const Type& result, int64_t limit) {
  const std::optional<Sizes> sizes = result.sizes();
  return sizes && element_count(*sizes) > limit;
}

std::optional<Vars> fold_tensor_op(Rewriter& rewriter, const Binding& binding, int64_t max_elements) {
  if (const auto values = evaluate_on_constants(rewriter, binding, max_elements)) {
    Vars results;
    for (size_t i = 0; i < binding.results.size(); ++i) results.push_back(rewriter.constant((*values)[i].mid));
    return results;
  }
  if (binding.results.size() != 1) return std::nullopt;
  std::optional<Tensor> value = value_from_type(rewriter.type(binding.result()));
  if (!value) return std::nullopt;
  return Vars{rewriter.constant(std::move(*value))};
}

std::optional<Vars> fold_if(Rewriter& rewriter, const Binding& binding) {
  const Tensor* condition = rewriter.constant_value(binding.operand(0));
  if (condition == nullptr || condition->size() != 1) return std::nullopt;
  return rewriter.splice(rewriter.function(), binding.blocks[condition->as_int(0) != 0 ? 0 : 1], {});
}

std::optional<Vars> fold_match(Rewriter& rewriter, const Binding& binding) {
  const Binding* made = rewriter.definition(binding.operand(0), "construct");
  if (made == nullptr) return std::nullopt;
  const auto& cases = binding.attr<Strings>("cases");
  const auto chosen = std::ranges::find_if(
      cases, [&](const std::string& name) { return name == "_" || name == made->attr<std::string>("constructor"); });
  return rewriter.splice(rewriter.function(), binding.blocks[chosen - cases.begin()],
                         *chosen == "_" ? Vars{} : made->operands);
}

std::optional<Vars> fold_project(const Rewriter& rewriter, const Binding& binding) {
  const Binding* made = rewriter.definition(binding.operand(0), "tuple");
  if (made == nullptr) return std::nullopt;
  return Vars{made->operands[binding.attr<int64_t>("index")]};
}

Module fold_constants(const Module& module, PassContext& context) {
  const int64_t max_elements = context.config<int64_t>(max_elements_key());
  const Rewriter::Rule fold = [&](Rewriter& rewriter, const Binding& binding) -> std::optional<Vars> {
    switch (binding.kind()) {
      case OpKind::Tensor:
        return fold_tensor_op(rewriter, binding, max_elements);
      case OpKind::If:
        return fold_if(rewriter, binding);
      case OpKind::Match:
        return fold_match(rewriter, binding);
      case OpKind::Project:
        return fold_project(rewriter, binding);
      default:
        return std::nullopt;
    }
  };
  return refine_until_stable(module, [&](const Module& current) { return rewrite_and_sweep(current, fold); });
}

}  // namespace

std::optional<std::vector<Array>> evaluate_on_constants(const Rewriter& rewriter, const Binding& binding,
                                                        int64_t max_elements) {
  const auto is_known = [&](Var operand) { return !operand || rewriter.constant_value(operand) != nullptr; };
  if (!std::ranges::all_of(binding.operands, is_known)) return std::nullopt;
  const Arithmetic math;
  std::vector<Array> arrays(binding.operands.size());
  std::vector<const Array*> operands(binding.operands.size());
  int64_t operand_elements = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!binding.operands[i]) continue;
    arrays[i] = math.leaf(*rewriter.constant_value(binding.operands[i]));
    operands[i] = &arrays[i];
    operand_elements += arrays[i].size();
  }
  try {
    for (const Type& result : infer_tensor_op(binding, rewriter.function().types(binding.operands))) {
      if (is_too_large(result, std::max(max_elements, operand_elements))) return std::nullopt;
    }
    return evaluate_op(binding, operands, math);
  } catch (const TypeError&) {
    // The binding fails if it is reached, and it may not be.
    return std::nullopt;
  } catch (const RunError&) {
    return std::nullopt;
  }
}

PassPtr fold_constants_pass() {
  return module_pass({.name = "fold-constants",
                      .summary = "Evaluate what depends on no input: operators, static shapes, branches, projections",
                      .contract = {.preserves = named_conditions(), .numerics = Numerics::Exact, .idempotent = true},
                      .opt_level = 2,
                      .config = {max_elements_key()}},
                     fold_constants);
}

}  // namespace irvet
