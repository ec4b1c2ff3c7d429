#pragma once

#include <cstddef>
#include <vector>

#include "verifier/support/random.h"

namespace irvet {

/// Lets code that picks among options be run once for every way of picking, or at random.
///
///     Choices choices;
///     do visit(choices.pick(2), choices.pick(3));
///     while (choices.advance());
class Choices {
 public:
  Choices() = default;
  explicit Choices(Random& random) : random_(&random) {}

  /// In [0, count). The count is positive.
  size_t pick(size_t count) {
    if (random_ != nullptr) return random_->index(count);
    if (used_ == made_.size()) made_.push_back({0, count});
    return made_[used_++].picked;
  }

  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(pick(high - low + 1)); }

  /// Moves on to the next way. False after the last.
  bool advance() {
    used_ = 0;
    while (!made_.empty() && ++made_.back().picked == made_.back().count) made_.pop_back();
    return !made_.empty();
  }

 private:
  struct Choice {
    size_t picked = 0;
    size_t count = 0;
  };

  Random* random_ = nullptr;
  std::vector<Choice> made_;
  size_t used_ = 0;
};

}  // namespace irvet
