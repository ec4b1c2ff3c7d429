#pragma once

#include <vector>

#include "verifier/ir/dim.h"
#include "verifier/support/random.h"

namespace irvet {

/// Draws expressions over the given leaves. One seed gives the same formula over names as over their values.
class RandomDims {
 public:
  RandomDims(uint64_t seed, std::vector<Dim> leaves) : random_(seed), leaves_(std::move(leaves)) {}

  Dim dim(int depth) {
    if (depth == 0) return random_.chance(0.7) ? random_.pick(leaves_) : Dim(random_.between(-2, 4));
    const Dim a = dim(depth - 1);
    const Dim b = dim(static_cast<int>(random_.index(depth)));
    switch (random_.index(10)) {
      case 0:
        return a + b;
      case 1:
        return a - b;
      case 2:
        return a * b;
      case 3:
        return floor_div(a, b);
      case 4:
        return ceil_div(a, random_.between(1, 4));
      case 5:
        return floor_mod(a, b);
      case 6:
        return min(a, b);
      case 7:
        return max(a, b);
      case 8:
        return if_then_else(a == 1, b, a);
      default:
        return if_then_else(cond(depth - 1), a, b);
    }
  }

  Cond cond(int depth) {
    if (depth > 0 && random_.chance(0.4)) {
      const Cond a = cond(depth - 1);
      const Cond b = cond(depth - 1);
      return random_.pick({a && b, a || b, !(a && b)});
    }
    const Dim a = dim(depth);
    const Dim b = dim(0);
    return random_.pick({a == b, a != b, (a < b), a <= b, (a > b), a >= b});
  }

 private:
  Random random_;
  std::vector<Dim> leaves_;
};

}  // namespace irvet
