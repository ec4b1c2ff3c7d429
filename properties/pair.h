#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "properties/judge.h"
#include "properties/values/runner.h"

namespace irvet {

/// Two valid, typed programs, and what their checks hand on to one another.
struct Pair {
  const Module& before;
  const Module& after;
  const std::vector<Inputs>& inputs;
  const JudgeOptions& options;
  Coverage& covered;
  Runner runner{before, after, options};
  /// At sizes where a dim or a constraint changes its behaviour, at which values should be compared too.
  std::vector<Inputs> boundary_inputs;
  /// Inputs on which the original is known to be valid.
  std::optional<Inputs> runnable_inputs;

  void assume(std::string assumption) const {
    if (std::ranges::count(covered.assumed, assumption) == 0) covered.assumed.push_back(std::move(assumption));
  }
};

}  // namespace irvet
