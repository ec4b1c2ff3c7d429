#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "verifier/ir/module.h"

// Questions about a well-formed program.
namespace irvet {

/// Visits bindings in order, each before those of its nested blocks.
void for_each_binding(const Block& block, const std::function<void(const Binding&)>& visit);
void for_each_binding(const Module& module, const std::function<void(const Binding&)>& visit);
/// The same, for editing.
void edit_each_binding(Block& block, const std::function<void(Binding&)>& edit);

/// Visits every read of a variable, at any depth: operands and the results of blocks.
void for_each_use(const Block& block, const std::function<void(Var)>& visit);
void for_each_use(const Binding& binding, const std::function<void(Var)>& visit);

/// Visits every variable that the block binds, at any depth, its parameters first.
void for_each_definition(const Block& block, const std::function<void(Var)>& visit);

/// By variable id: how many times it is read. Being a block's result is a read.
std::vector<int> count_uses(const Function& function);

/// By variable id: the binding that makes it, or null for a parameter.
std::vector<const Binding*> find_definitions(const Function& function);

/// The variables that the block reads from outside itself, in order of first use.
Vars free_vars(const Block& block);

/// Whether it is a lambda whose block uses its own variable.
bool is_recursive_lambda(const Binding& binding);

/// The number of bindings at any depth, constants aside.
int count_ops(const Module& module);

bool has_op(const Module& module, OpKind kind);

/// The distribution, such as `normal`, of an operator that draws other numbers on each run. Empty for any other.
/// With an attribute `seed`, it draws the numbers that every operator of its distribution draws with that seed.
std::string_view distribution_of(const Binding& binding);

/// The functions that `from` can reach through calls and closures. It is among them only if it is recursive.
std::set<std::string> reachable_functions(const Module& module, const Function& from);

/// The named sizes of main's parameters.
std::set<std::string> size_names(const Module& module);

/// Tells which bindings may have an effect when they run, so that no pass may drop, merge, fold or reorder them.
class Effects {
 public:
  explicit Effects(const Module& module);
  bool of(const Binding& binding) const;
  bool of(const Block& block) const;

 private:
  std::set<std::string> effectful_functions_;
  bool any_effectful_function_value_ = false;
};

}  // namespace irvet
