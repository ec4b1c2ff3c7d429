#include "passes/builtin/common.h"
#include "passes/builtin/outline.h"

namespace irvet {
namespace {

/// Inner lambdas first, so that an outer one captures what their closures need.
void lift_in_block(const Function& function, Block& block, Outliner& outliner) {
  for (Binding& binding : block.bindings) {
    for (Block& inner : binding.blocks) lift_in_block(function, inner, outliner);
    if (binding.kind() != OpKind::Lambda) continue;
    const std::string& hint = function.vars[binding.result().id].name;
    auto [callee, captured] =
        outliner.outline(function, std::move(binding.blocks.front()), hint.empty() ? "lifted" : hint, binding.result());
    binding = {standard_op("closure"), std::move(captured), {{"callee", std::move(callee)}}, binding.results};
  }
}

Module lift_lambdas(const Module& module, PassContext&) {
  if (!has_op(module, OpKind::Lambda)) return module;
  Outliner outliner(module);
  return outliner.edit_functions([&](Function& function) { lift_in_block(function, function.body, outliner); });
}

}  // namespace

PassPtr lift_lambdas_pass() {
  // A size that was computed outside a lambda is just an integer to the function that it becomes.
  return module_pass({.name = "lift-lambdas",
                      .summary = "Turn each lambda into a function of the module and a closure",
                      .contract = {.ensures = conditions({"no-lambdas"}),
                                   .preserves = named_conditions_except({"no-lambdas", "static-shapes"}),
                                   .numerics = Numerics::Exact,
                                   .idempotent = true}},
                     lift_lambdas);
}

}  // namespace irvet
