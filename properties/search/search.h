#pragma once

#include <functional>
#include <optional>

#include "properties/pair.h"

// Inputs that look for the difference between two programs.
namespace irvet {

/// Compares the programs on one set of inputs, within the limits that the options set. Says whether to go on.
using Visit = std::function<bool(const Inputs&, const EvalOptions& limits)>;

/// Varies inputs on which the original runs. The sources take turns, so that even the few runs that a large model
/// gets are of every kind. Work is counted in elements, so the same inputs are tried on every machine.
void search_inputs(const Pair& pair, const Inputs& base, const Visit& visit);

/// One variation, at the constants against which just one of the programs compares, if there are any.
void try_decisive_values(const Pair& pair, const Inputs& base, const Visit& visit);

}  // namespace irvet
