#include "passes/builtin/common.h"

#include <algorithm>

#include "verifier/ir/edit.h"

namespace irvet {
namespace {

Module sweep_once(const Module& module) {
  const Effects effects(module);
  const std::set<std::string> reachable = reachable_functions(module, module.main());
  std::vector<Module::FunctionPtr> kept;
  for (const Module::FunctionPtr& original : module.functions()) {
    if (original->name != "main" && !reachable.contains(original->name)) continue;
    Function function = *original;
    const bool changed = remove_dead_bindings(function, effects);
    kept.push_back(changed ? std::make_shared<const Function>(std::move(function)) : original);
  }
  return kept == module.functions() ? module : module.with_functions(std::move(kept));
}

}  // namespace

Conditions named_conditions_except(std::initializer_list<std::string_view> broken) {
  const Conditions left_out = conditions(broken);
  Conditions kept = named_conditions();
  std::erase_if(kept, [&](const Condition& named) { return mentions(left_out, named.name); });
  return kept;
}

Module without_dead_code(const Module& module) {
  Module current = module;
  // A dead call may be the last of its function, and a dead function value the last that has an effect.
  while (true) {
    Module swept = sweep_once(current);
    if (swept.is_copy_of(current)) return current;
    current = std::move(swept);
  }
}

Module rewrite_and_sweep(const Module& module, const Rewriter::Rule& rule) {
  const Module rewritten = rewrite(module, rule);
  return rewritten.is_copy_of(module) ? module : without_dead_code(rewritten);
}

Module rewrite_each_and_sweep(const Module& module, const std::function<Rewriter::Rule(const Function&)>& rule_for) {
  std::vector<Module::FunctionPtr> functions = module.functions();
  for (Module::FunctionPtr& function : functions) {
    std::optional<Function> rewritten = rewrite(module, *function, rule_for(*function));
    if (rewritten) function = std::make_shared<const Function>(std::move(*rewritten));
  }
  return functions == module.functions() ? module : without_dead_code(module.with_functions(std::move(functions)));
}

Module refine_until_stable(const Module& module, const std::function<Module(const Module&)>& step) {
  Module current = module;
  try {
    while (true) {
      const Module refined = step(current);
      if (refined.is_copy_of(current)) return current;
      Inference typed = infer_types(refined);
      if (typed.error) return current;
      current = std::move(typed.module);
    }
  } catch (const TypeError&) {
    return current;
  }
}

}  // namespace irvet
