#include "passes/builtin/common.h"

namespace irvet {
namespace {

std::optional<Vars> flatten_let(Rewriter& rewriter, const Binding& binding) {
  if (binding.kind() != OpKind::Let) return std::nullopt;
  return rewriter.splice(rewriter.function(), binding.blocks.front(), {});
}

Module to_anf(const Module& module, PassContext&) {
  return has_op(module, OpKind::Let) ? rewrite_and_sweep(module, flatten_let) : module;
}

}  // namespace

PassPtr to_anf_pass() {
  return module_pass({.name = "to-anf",
                      .summary = "Flatten nested expressions into the block around them",
                      .contract = {.ensures = conditions({"a-normal-form"}),
                                   .preserves = named_conditions_except({"a-normal-form"}),
                                   .numerics = Numerics::Exact,
                                   .idempotent = true}},
                     to_anf);
}

}  // namespace irvet
