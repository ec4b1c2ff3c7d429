#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "verifier/numerics/array.h"

namespace irvet {

/// A correct run lies within this many radii of the midpoint.
inline constexpr double kAllowedRadii = 4;

/// How a concrete tensor compares with what was expected of it.
struct Agreement {
  int64_t elements = 0;
  /// Elements whose bound is tight enough to say something.
  int64_t decided = 0;
  /// Decided elements that are outside their bound, changed specials included.
  int64_t differing = 0;
  /// Those among them where an exact infinity was expected.
  int64_t differing_specials = 0;
  /// The largest distance, in radii. Infinite where an exact element differs.
  double worst_radii = 0;
  /// The first difference for a report, such as `[0,1]: before 1.5, after 0 (12 ulps apart; allowed 2.4e-07)`.
  std::string first_difference;
};

/// Judges a concrete run against a bounded run of the same shape. The dtypes may differ.
Agreement compare_within_bounds(const Array& expected, const Tensor& actual);

/// Judges two concrete runs of the same shape, for passes that claim to be exact: 0 and -0 differ, and NaNs are
/// alike. Elements that are undecided in `bounds`, if it is given, accept anything.
Agreement compare_exactly(const Tensor& expected, const Tensor& actual, const Array* bounds = nullptr);

/// For each element, how many radii it is from what was expected: 0 if it is undecided, and infinite if it must be
/// exact and is not. With `exact`, that is a concrete run whose very bits are expected.
std::vector<double> radii_apart(const Array& expected, const Tensor& actual, const Tensor* exact = nullptr);

}  // namespace irvet
