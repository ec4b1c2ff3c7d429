#include "verifier/ir/analysis.h"

#include <algorithm>
#include <unordered_set>

#include "verifier/ops/op.h"

namespace irvet {

void for_each_binding(const Block& block, const std::function<void(const Binding&)>& visit) {
  for (const Binding& binding : block.bindings) {
    visit(binding);
    for (const Block& inner : binding.blocks) for_each_binding(inner, visit);
  }
}

void for_each_binding(const Module& module, const std::function<void(const Binding&)>& visit) {
  for (const auto& function : module.functions()) for_each_binding(function->body, visit);
}

void edit_each_binding(Block& block, const std::function<void(Binding&)>& edit) {
  for (Binding& binding : block.bindings) {
    edit(binding);
    for (Block& inner : binding.blocks) edit_each_binding(inner, edit);
  }
}

void for_each_use(const Block& block, const std::function<void(Var)>& visit) {
  for (const Binding& binding : block.bindings) for_each_use(binding, visit);
  for (const Var result : block.results) visit(result);
}

void for_each_use(const Binding& binding, const std::function<void(Var)>& visit) {
  for (const Var operand : binding.operands) {
    if (operand) visit(operand);
  }
  for (const Block& inner : binding.blocks) for_each_use(inner, visit);
}

void for_each_definition(const Block& block, const std::function<void(Var)>& visit) {
  for (const Var param : block.params) visit(param);
  for (const Binding& binding : block.bindings) {
    for (const Var result : binding.results) visit(result);
    for (const Block& inner : binding.blocks) for_each_definition(inner, visit);
  }
}

std::vector<int> count_uses(const Function& function) {
  std::vector<int> uses(function.vars.size());
  for_each_use(function.body, [&](Var var) { ++uses[var.id]; });
  return uses;
}

std::vector<const Binding*> find_definitions(const Function& function) {
  std::vector<const Binding*> definitions(function.vars.size());
  for_each_binding(function.body, [&](const Binding& binding) {
    for (const Var result : binding.results) definitions[result.id] = &binding;
  });
  return definitions;
}

Vars free_vars(const Block& block) {
  std::unordered_set<uint32_t> seen;
  for_each_definition(block, [&](Var var) { seen.insert(var.id); });
  Vars free;
  for_each_use(block, [&](Var var) {
    if (seen.insert(var.id).second) free.push_back(var);
  });
  return free;
}

bool is_recursive_lambda(const Binding& binding) {
  if (binding.kind() != OpKind::Lambda || binding.results.empty()) return false;
  bool recursive = false;
  for_each_use(binding, [&](Var var) { recursive |= var == binding.result(); });
  return recursive;
}

int count_ops(const Module& module) {
  int count = 0;
  for_each_binding(module, [&](const Binding& binding) { count += binding.kind() == OpKind::Const ? 0 : 1; });
  return count;
}

bool has_op(const Module& module, OpKind kind) {
  bool found = false;
  for_each_binding(module, [&](const Binding& binding) { found |= binding.kind() == kind; });
  return found;
}

std::string_view distribution_of(const Binding& binding) {
  if (binding.op->traits.draws) return binding.operand(2) ? "dropout" : "";
  return binding.kind() == OpKind::Opaque ? std::string_view(binding.attr<std::string>("draws")) : "";
}

std::set<std::string> reachable_functions(const Module& module, const Function& from) {
  std::set<std::string> reached;
  std::vector<const Function*> pending{&from};
  while (!pending.empty()) {
    const Function* caller = pending.back();
    pending.pop_back();
    for_each_binding(caller->body, [&](const Binding& binding) {
      if (binding.kind() != OpKind::Call && binding.kind() != OpKind::Closure) return;
      const auto& callee = binding.attr<std::string>("callee");
      if (reached.insert(callee).second) pending.push_back(module.find_function(callee));
    });
  }
  return reached;
}

std::set<std::string> size_names(const Module& module) {
  std::set<std::string> names;
  const Function& main = module.main();
  for (const Var param : main.body.params) main.type(param).collect_size_names(names);
  return names;
}

Effects::Effects(const Module& module) {
  if (!has_op(module, OpKind::Debug)) return;
  // Function values are not traced, so once one of them has an effect, every `apply` may.
  for (bool grew = true; grew;) {
    const size_t known = effectful_functions_.size() + (any_effectful_function_value_ ? 1 : 0);
    for (const auto& function : module.functions()) {
      if (of(function->body)) effectful_functions_.insert(function->name);
    }
    for_each_binding(module, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Lambda) any_effectful_function_value_ |= of(binding.blocks.front());
      if (binding.kind() == OpKind::Closure) {
        any_effectful_function_value_ |= effectful_functions_.contains(binding.attr<std::string>("callee"));
      }
    });
    grew = effectful_functions_.size() + (any_effectful_function_value_ ? 1 : 0) > known;
  }
}

bool Effects::of(const Binding& binding) const {
  switch (binding.kind()) {
    case OpKind::Debug:
      return true;
    case OpKind::Lambda:
      return false;
    case OpKind::Call:
      return effectful_functions_.contains(binding.attr<std::string>("callee"));
    case OpKind::Apply:
      return any_effectful_function_value_;
    default:
      return std::ranges::any_of(binding.blocks, [&](const Block& block) { return of(block); });
  }
}

bool Effects::of(const Block& block) const {
  return std::ranges::any_of(block.bindings, [&](const Binding& binding) { return of(binding); });
}

}  // namespace irvet
