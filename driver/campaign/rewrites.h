#pragma once

#include <optional>
#include <set>
#include <vector>

#include "verifier/ir/module.h"

// Where a pass rewrote a program. A case often has several copies of a pattern, each perturbed on its own, and only
// some of them are worth keeping.
namespace irvet {

using Operators = std::set<const Binding*>;

/// The operators of one typed program that the other lacks or has altered, or else those that it has rewired. Unlike
/// `touched_bindings`, it tells like operators apart by their names, shapes and constants.
Operators rewritten_operators(const Module& program, const Module& other);

/// Those operators in connected groups, in the program's order. There is one if they are not all in main's own body.
std::vector<Operators> places_of(const Module& program, const Operators& operators);

/// The program cut down to a place and what a rewrite there may look at: what feeds it, what reads it, and its twins.
/// Nothing if that is no smaller, or cannot stand alone.
std::optional<Module> surroundings_of(const Module& program, const Operators& place);

}  // namespace irvet
