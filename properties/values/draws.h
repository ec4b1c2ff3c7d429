#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>

#include "verifier/eval/value.h"

namespace irvet {

/// Pairs the random operators of two programs, so that each pair draws the same numbers and is, in effect, an input.
class Draws {
 public:
  /// What one run has drawn so far.
  struct Tally {
    std::map<std::string, uint64_t> counts;
    /// The distribution and the shape of each draw that a result needs.
    std::multiset<std::pair<std::string, Sizes>> drawn;
  };

  Draws(const Module& before, const Module& after);

  /// For the next draw of a random operator.
  uint16_t next_seed(const Function& function, const Binding& binding, Tally& tally) const;
  void note_shape(const Binding& binding, const Sizes& shape, Tally& tally) const;

  /// Whether each draw of the result is surely one of the original's. It may have fewer.
  bool are_paired(const Tally& before, const Tally& after) const;

 private:
  std::set<const Binding*> live_;
  /// Otherwise they are paired in the order in which they run, which a pass may change.
  bool names_tell_ = true;
  bool has_twins_ = false;
};

}  // namespace irvet
