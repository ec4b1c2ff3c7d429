#pragma once

#include <set>
#include <string>
#include <vector>

#include "properties/pair.h"

namespace irvet {

/// A branch or a loop body that can run, as far as irvet can tell, and that no compared run has entered.
struct UntakenBranch {
  /// Such as `the else branch of %y in the original`.
  std::string name;
  /// The other program has no such block, and no range or size that the user has fixed decides whether it runs.
  bool leaves_a_gap = false;
};

std::vector<UntakenBranch> untaken_branches(const Pair& pair, const Module& program,
                                            const std::set<const Block*>& taken);

}  // namespace irvet
