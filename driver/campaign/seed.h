#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "families/spelling.h"

namespace irvet {

/// A small program on which a pipeline did something that it may not have done before, and held.
struct Seed {
  Strings pipeline;
  /// In the text form. Empty if it cannot be planted.
  std::string program;
  Spelling spelling;
  int ops = 0;
  /// If not, it only reached other code.
  bool fires = false;
  /// Of what was rewritten, and the branches of the pass's code that were taken.
  std::vector<uint64_t> features;
  std::vector<uint64_t> branches;
  /// Those that the code which ran mentions.
  std::vector<double> numbers;
};

/// What came of the cases of one kind.
struct Tally {
  double runs = 0;
  double changed = 0;
  double violated = 0;

  void add(bool has_changed, bool was_violated, double weight = 1);
  /// How often it is expected to fire, starting from a prior that counts as one run.
  double firing_rate(double prior) const { return (changed + prior) / (runs + 1); }
  /// The same, less what is spent on repeats of bugs.
  double yield(double prior) const;
};

}  // namespace irvet
