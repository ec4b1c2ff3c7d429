#include <algorithm>
#include <unordered_map>

#include "passes/builtin/common.h"
#include "verifier/ir/equality.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// An opaque operator may be random, so two of them need not agree.
bool can_merge(const Binding& binding, const Effects& effects, bool has_opaque) {
  if (!binding.blocks.empty() || binding.results.empty() || effects.of(binding)) return false;
  if (std::ranges::find(binding.results, Var{}) != binding.results.end()) return false;
  const OpKind kind = binding.kind();
  return !has_opaque || (kind != OpKind::Opaque && kind != OpKind::Call && kind != OpKind::Apply);
}

uint64_t hash_expression(const Binding& binding) {
  uint64_t hash = hash_operation(binding);
  for (const Var operand : binding.operands) hash = hash_combine(hash, operand.id);
  return hash;
}

bool same_expression(const Binding& a, const Binding& b) {
  return a.operands == b.operands && a.results.size() == b.results.size() && same_operation(a, b);
}

std::optional<Function> merge_duplicates(const Module& module, const Function& function, const Effects& effects,
                                         bool has_opaque) {
  std::unordered_multimap<uint64_t, Var> earlier;
  return rewrite(module, function, [&](Rewriter& rewriter, const Binding& binding) -> std::optional<Vars> {
    if (!can_merge(binding, effects, has_opaque)) return std::nullopt;
    const uint64_t hash = hash_expression(binding);
    for (auto [entry, end] = earlier.equal_range(hash); entry != end; ++entry) {
      const Binding& twin = *rewriter.definition(entry->second);
      if (rewriter.in_scope(entry->second) && same_expression(twin, binding)) return twin.results;
    }
    earlier.emplace(hash, binding.result());
    return std::nullopt;
  });
}

Module merge_in_each_function(const Module& module, PassContext&) {
  const Effects effects(module);
  const bool has_opaque = has_op(module, OpKind::Opaque);
  std::vector<Module::FunctionPtr> functions = module.functions();
  for (Module::FunctionPtr& function : functions) {
    if (auto merged = merge_duplicates(module, *function, effects, has_opaque))
      function = std::make_shared<const Function>(std::move(*merged));
  }
  return functions == module.functions() ? module : module.with_functions(std::move(functions));
}

}  // namespace

PassPtr cse_pass() {
  return module_pass({.name = "cse",
                      .summary = "Compute each repeated expression once",
                      .contract = {.preserves = named_conditions(), .numerics = Numerics::Exact, .idempotent = true},
                      .opt_level = 1},
                     merge_in_each_function);
}

}  // namespace irvet
