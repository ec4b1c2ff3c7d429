#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <utility>

#include "verifier/support/hash.h"

namespace irvet {

/// A small seeded generator (SplitMix64). Unlike <random>'s distributions, its draws are the same with every
/// standard library, so a seed means one run everywhere.
class Random {
 public:
  explicit Random(uint64_t seed) : state_(mix_bits(seed)) {}

  uint64_t next() { return mix_bits(state_ += 0x9e3779b97f4a7c15); }

  /// In [0, count). The count is positive.
  size_t index(size_t count) { return next() % count; }
  /// In [low, high], both included.
  int64_t between(int64_t low, int64_t high) { return low + static_cast<int64_t>(index(high - low + 1)); }
  /// In [0, 1).
  double unit() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }

  double normal() {
    const double length = std::sqrt(-2 * std::log(1 - unit()));
    return length * std::cos(2 * M_PI * unit());
  }

  template <class Range>
  const auto& pick(const Range& choices) {
    return choices[index(std::size(choices))];
  }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[index(choices.size())];
  }

  /// An index, drawn in proportion to its weight. Some weight is positive.
  template <class Range>
  size_t weighted(const Range& weights) {
    double total = 0;
    for (const double weight : weights) total += weight;
    double left = unit() * total;
    size_t chosen = 0;
    for (size_t i = 0; i < std::size(weights) && left >= 0; ++i) {
      if (weights[i] > 0) chosen = i;
      left -= weights[i];
    }
    return chosen;
  }

  template <class Range>
  void shuffle(Range& items) {
    for (size_t count = std::size(items); count > 1; --count) std::swap(items[count - 1], items[index(count)]);
  }

 private:
  uint64_t state_;
};

}  // namespace irvet
