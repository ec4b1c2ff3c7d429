#pragma once

#include <cstdint>

#include "verifier/ir/module.h"

namespace irvet {

/// Whether two bindings have one operator and the same attributes, counting a default as stated.
bool same_operation(const Binding& a, const Binding& b);
/// Agrees with same_operation.
uint64_t hash_operation(const Binding& binding);

/// Whether the programs are the same up to the names of variables. The types of parameters count, and other
/// stated types do not. It is safe on ill-formed programs.
bool structurally_equal(const Module& a, const Module& b);

/// A hash of what a well-formed program computes and how. Unlike structural equality it ignores the order of
/// independent bindings, so it tells a real rewrite from a reshuffle. It is the same on every machine.
uint64_t hash_dataflow(const Module& module);

}  // namespace irvet
