#pragma once

#include <optional>
#include <vector>

#include "verifier/ir/module.h"

namespace irvet {

/// The numbers that a quantizer with one scale can give.
struct Grid {
  double step = 0;
  double zero = 0;
  double low = 0;
  double high = 0;

  double nearest(double value) const;
  bool operator==(const Grid&) const = default;
};

/// A quantized program with its rounding taken out, so that what is left can be held to narrow bounds.
struct Unrounded {
  Module program;
  /// The values of its main that the real program rounds.
  std::vector<std::pair<Var, Grid>> sites;
  /// Whether all that is left is in floats, and each weight is again the original's.
  bool is_complete = true;
};

/// A weight becomes the original's constant that rounds to it. A quantizer whose range does the work of one of the
/// original's Relu or Clip operators becomes that. Nothing unless the result has gained quantized weights or fixed
/// ranges.
std::optional<Unrounded> unround(const Module& before, const Module& after);

}  // namespace irvet
