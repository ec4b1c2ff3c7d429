#pragma once

#include <functional>

#include "verifier/ir/analysis.h"
#include "verifier/ir/module.h"

// Edits of a function in place.
namespace irvet {

/// Replaces every read of a variable, at any depth.
void replace_uses(Block& block, const std::function<Var(Var)>& replacement);

/// Replaces every variable, where it is bound and where it is read.
void rename_vars(Block& block, const std::function<Var(Var)>& renamed);

/// Removes bindings that have no effect and whose results nothing reads, at any depth. Says whether there were any.
bool remove_dead_bindings(Function& function, const Effects& effects);

/// Forgets every type that can be inferred, for an edit that changes types on purpose. What stays is the types of
/// the parameters of functions and lambdas, of recursive lambdas and of opaque results, and the result types of
/// functions other than main.
void erase_inferred_types(Function& function);

/// Numbers the variables in order of definition, and drops unused entries of the table.
void compact(Function& function);

}  // namespace irvet
