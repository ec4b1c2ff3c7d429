#include "verifier/ir/edit.h"

#include <algorithm>
#include <utility>

namespace irvet {
namespace {

void map_vars(Vars& vars, const std::function<Var(Var)>& mapped) {
  for (Var& var : vars) {
    if (var) var = mapped(var);
  }
}

/// Backwards, so that each binding is reached after all that could read it.
bool sweep(Block& block, const Effects& effects, std::vector<bool>& live) {
  const auto is_live = [&](Var var) { return live[var.id]; };
  for (const Var result : block.results) live[result.id] = true;

  bool removed = false;
  for (auto binding = block.bindings.rbegin(); binding != block.bindings.rend(); ++binding) {
    if (std::ranges::none_of(binding->results, is_live) && !effects.of(*binding)) {
      binding->op = nullptr;
      removed = true;
      continue;
    }
    for (Block& inner : binding->blocks) removed |= sweep(inner, effects, live);
    for (const Var operand : binding->operands) {
      if (operand) live[operand.id] = true;
    }
  }
  std::erase_if(block.bindings, [](const Binding& binding) { return binding.op == nullptr; });
  return removed;
}

}  // namespace

void replace_uses(Block& block, const std::function<Var(Var)>& replacement) {
  for (Binding& binding : block.bindings) {
    map_vars(binding.operands, replacement);
    for (Block& inner : binding.blocks) replace_uses(inner, replacement);
  }
  map_vars(block.results, replacement);
}

void rename_vars(Block& block, const std::function<Var(Var)>& renamed) {
  map_vars(block.params, renamed);
  for (Binding& binding : block.bindings) {
    map_vars(binding.results, renamed);
    map_vars(binding.operands, renamed);
    for (Block& inner : binding.blocks) rename_vars(inner, renamed);
  }
  map_vars(block.results, renamed);
}

bool remove_dead_bindings(Function& function, const Effects& effects) {
  std::vector<bool> live(function.vars.size());
  return sweep(function.body, effects, live);
}

void erase_inferred_types(Function& function) {
  const auto erase = [&](const Vars& vars) {
    for (const Var var : vars) function.vars[var.id].type = {};
  };
  for_each_binding(function.body, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Opaque) return;
    if (!is_recursive_lambda(binding)) erase(binding.results);
    if (binding.kind() == OpKind::Lambda) return;
    for (const Block& inner : binding.blocks) erase(inner.params);
  });
  if (function.name == "main") function.result_types.clear();
}

void compact(Function& function) {
  Vars renamed(function.vars.size());
  std::vector<VarInfo> vars;
  rename_vars(function.body, [&](Var var) {
    if (!renamed[var.id]) {
      renamed[var.id] = {static_cast<uint32_t>(vars.size())};
      vars.push_back(std::move(function.vars[var.id]));
    }
    return renamed[var.id];
  });
  function.vars = std::move(vars);
}

}  // namespace irvet
