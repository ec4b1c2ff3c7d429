#pragma once

#include <vector>

#include "properties/pair.h"
#include "properties/search/variations.h"

namespace irvet {

struct Crossings {
  /// On both sides of each.
  Candidates candidates;
  /// The values of single parameters at which some turn is passed.
  Pools centres;
  /// The same, with values beside them.
  Pools pools;
};

/// Pulls turns back to the inputs, through any operators: it sweeps one parameter, or all, over its range, and bisects
/// wherever an operand changes sides. A branch that this reaches is then swept from inside. It makes at most `runs`
/// runs of each program, with these limits.
Crossings find_crossings(const Pair& pair, const InputSpace& space, const Landmarks& landmarks, int64_t runs,
                         const EvalOptions& limits);

}  // namespace irvet
