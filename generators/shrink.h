#pragma once

#include <cstdint>
#include <functional>

#include "generators/case.h"

namespace irvet {

struct ShrinkOptions {
  /// How many candidates the predicate may be asked about.
  int64_t max_attempts = 5000;
  /// Asked before each attempt. Shrinking stops when it says so, and keeps its best.
  std::function<bool()> should_stop;
  /// Called with each new best case.
  std::function<void(const Case&)> on_progress;
  /// Whether the spelling matters to the predicate.
  bool spelling = true;
  /// Stop once no pass and no operator can go, which is enough to recognise a repeat.
  bool structure_only = false;
  /// How many operators those candidates may have in all. Unlike a clock, it stops at the same place in every run.
  int64_t max_operators = INT64_MAX;
};

struct Shrunk {
  Case smallest;
  int64_t attempts = 0;
  /// False if a budget ended it while there were candidates left.
  bool finished = true;
};

/// The smallest case found that still fails, under one total order: passes, runs, operators, dims, attributes,
/// spelling, values. It edits the IR, so the case need not be a generated one. The predicate sees only valid, typed
/// programs whose inputs fit, and holds for `failing`. The outcome depends only on the case and the predicate's
/// answers.
Shrunk shrink(const Case& failing, const std::function<bool(const Case&)>& still_fails,
              const ShrinkOptions& options = {});

}  // namespace irvet
