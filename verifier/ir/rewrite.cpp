#include "verifier/ir/rewrite.h"

#include <unordered_map>
#include <utility>

#include "verifier/ir/edit.h"
#include "verifier/support/error.h"

namespace irvet {
namespace {

Function without_bindings(const Function& function) {
  return {function.name, function.vars, {.params = function.body.params}, function.result_types, function.result_names};
}

}  // namespace

Rewriter::Rewriter(const Module& module, const Function& function, const Rule& rule)
    : Builder(without_bindings(function), module), rule_(rule), facts_(function.vars.size()) {
  for_each_use(function.body, [&](Var var) { ++facts_[var.id].uses; });
}

Rewriter::Facts& Rewriter::facts(Var var) {
  if (var.id >= facts_.size()) facts_.resize(function().vars.size());
  return facts_[var.id];
}

const Binding* Rewriter::definition(Var var) const {
  return var.id < facts_.size() ? facts_[var.id].definition : nullptr;
}

const Binding* Rewriter::definition(Var var, std::string_view op) const {
  const Binding* found = definition(var);
  return found != nullptr && found->is(op) ? found : nullptr;
}

int Rewriter::uses(Var var) const { return var.id < facts_.size() ? facts_[var.id].uses : 0; }

bool Rewriter::in_scope(Var var) const { return var.id >= facts_.size() || !facts_[var.id].out_of_scope; }

Var Rewriter::replaced(Var var) const {
  return var.id < facts_.size() && facts_[var.id].replacement ? facts_[var.id].replacement : var;
}

void Rewriter::append(Binding binding) {
  definitions_.push_back({binding.op, binding.operands, binding.attrs, binding.results});
  for (const Var result : binding.results) facts(result).definition = &definitions_.back();
  Builder::append(std::move(binding));
}

Vars Rewriter::splice(const Function& owner, const Block& block, const Vars& arguments) {
  ensure(arguments.size() == block.params.size(), "a spliced block gets an argument for each parameter");
  std::unordered_map<uint32_t, Var> renamed;
  for (size_t i = 0; i < arguments.size(); ++i) renamed[block.params[i].id] = arguments[i];
  for_each_definition(block, [&](Var var) {
    if (!renamed.contains(var.id)) renamed[var.id] = new_var(owner.type(var));
  });

  Block copy = block;
  rename_vars(copy, [&](Var var) { return renamed.contains(var.id) ? renamed[var.id] : var; });
  for (Binding& binding : copy.bindings) emit(std::move(binding));
  return copy.results;
}

void Rewriter::rewrite_binding(const Binding& original) {
  Binding binding{original.op, original.operands, original.attrs, original.results};
  for (Var& operand : binding.operands) operand = replaced(operand);
  for (const Block& inner : original.blocks) {
    binding.blocks.push_back(block(inner.params, [&] { return rewrite_bindings(inner); }));
    for_each_definition(binding.blocks.back(), [&](Var var) { facts(var).out_of_scope = true; });
  }

  const std::optional<Vars> replacements = rule_(*this, binding);
  if (!replacements) return append(std::move(binding));

  ensure(replacements->size() == binding.results.size(), "a rule replaces each of a binding's results");
  changed_ = true;
  for (size_t i = 0; i < binding.results.size(); ++i) {
    const Var from = binding.results[i];
    const Var to = (*replacements)[i];
    if (from == to) continue;
    const int moved_uses = facts(from).uses;
    facts(from).replacement = to;
    if (to) facts(to).uses += moved_uses;
  }
}

Vars Rewriter::rewrite_bindings(const Block& block) {
  for (const Binding& binding : block.bindings) rewrite_binding(binding);
  Vars results = block.results;
  for (Var& result : results) result = replaced(result);
  return results;
}

std::optional<Function> rewrite(const Module& module, const Function& function, const Rewriter::Rule& rule) {
  Rewriter rewriter(module, function, rule);
  Vars results = rewriter.rewrite_bindings(function.body);
  if (!rewriter.changed_) return std::nullopt;
  return rewriter.finish(std::move(results));
}

Module rewrite(const Module& module, const Rewriter::Rule& rule) {
  std::vector<Module::FunctionPtr> functions = module.functions();
  for (auto& function : functions) {
    if (auto rewritten = rewrite(module, *function, rule)) {
      function = std::make_shared<const Function>(std::move(*rewritten));
    }
  }
  return functions == module.functions() ? module : module.with_functions(std::move(functions));
}

}  // namespace irvet
