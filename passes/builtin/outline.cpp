#include "passes/builtin/outline.h"

#include <unordered_map>

#include "passes/builtin/common.h"
#include "verifier/ir/edit.h"

namespace irvet {

Outliner::Outlined Outliner::outline(const Function& owner, Block block, std::string_view stem, Var self) {
  Outlined outlined{unused_name(stem)};
  std::vector<Binding> prologue;
  bool calls_itself = false;
  for (const Var var : free_vars(block)) {
    if (var == self) {
      calls_itself = true;
    } else if (const Tensor* constant = owner.type(var).constant()) {
      prologue.push_back({.op = standard_op("const"), .attrs = {{"value", *constant}}, .results = {var}});
    } else {
      outlined.captured.push_back(var);
    }
  }
  if (calls_itself)
    prologue.push_back({standard_op("closure"), outlined.captured, {{"callee", outlined.callee}}, {self}});
  block.bindings.insert(block.bindings.begin(), prologue.begin(), prologue.end());
  block.params.insert(block.params.begin(), outlined.captured.begin(), outlined.captured.end());

  Function function{.name = outlined.callee};
  if (self) function.result_types = owner.type(self).results();
  std::unordered_map<uint32_t, Var> renamed;
  rename_vars(block, [&](Var var) {
    const auto [entry, is_new] = renamed.try_emplace(var.id);
    if (is_new) entry->second = function.new_var(owner.type(var).plain(), owner.vars[var.id].name);
    return entry->second;
  });
  function.body = std::move(block);
  added_.push_back(std::make_shared<const Function>(std::move(function)));
  return outlined;
}

Module Outliner::edit_functions(const std::function<void(Function&)>& edit) {
  std::vector<Module::FunctionPtr> functions;
  for (const Module::FunctionPtr& original : module_.functions()) {
    const size_t known = added_.size();
    Function function = *original;
    edit(function);
    functions.push_back(added_.size() == known ? original : std::make_shared<const Function>(std::move(function)));
  }
  if (added_.empty()) return module_;
  functions.insert(functions.begin(), added_.begin(), added_.end());
  return without_dead_code(module_.with_functions(std::move(functions)));
}

std::string Outliner::unused_name(std::string_view stem) {
  std::string name(stem);
  while (module_.find_function(name) != nullptr || !names_.insert(name).second) {
    name = fmt::format("{}_{}", stem, next_suffix_++);
  }
  return name;
}

}  // namespace irvet
