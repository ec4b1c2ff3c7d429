#pragma once

#include <cmath>
#include <limits>
#include <optional>

#include "verifier/numerics/arithmetic.h"
#include "verifier/numerics/compare.h"

// The radius rules, for one element at a time. docs/numerics.md gives their reasons.
namespace irvet {

/// The radius of an undecided element.
inline constexpr double kUndecided = std::numeric_limits<double>::infinity();

/// One element of a bounded run. An infinite midpoint with radius 0 is an exact infinity.
struct Ball {
  double mid = 0;
  double radius = 0;

  bool is_decided() const { return radius < kUndecided; }
  /// How far a correct run may stray.
  double reach() const { return kAllowedRadii * radius; }
  double low() const { return mid - reach(); }
  double high() const { return mid + reach(); }
  bool excludes_zero() const { return std::abs(mid) > reach(); }
  /// Without the radius, if nothing was rounded on the way here.
  Ball settled(bool exact) const { return exact && is_decided() ? Ball{mid, 0} : *this; }
};

/// How a correct run may round the results of a dtype under a budget. The default, for integers, rounds nothing.
struct Precision {
  /// The relative and the absolute error of one rounding.
  double unit = 0;
  double tiny = 0;
  /// Beyond this magnitude a result may overflow.
  double largest = std::numeric_limits<double>::max();
  /// The unit of a runtime's maths library, which computes 16-bit floats in f32.
  double library_unit = 0;
  /// The unit of the partial sums of a reduction.
  double sum_unit = 0;
  /// A run may hold a value in either of these.
  DType dtype = DType::F64;
  DType budget = DType::F64;

  static Precision of(DType dtype, const ArithmeticOptions& options);

  bool is_coarse() const { return unit > library_unit; }
  /// Whether every correct run holds the value without rounding it.
  bool holds(double value) const;
  /// Whether the ball is finite and clear of overflow.
  bool is_ordinary(Ball ball) const { return std::abs(ball.mid) + ball.reach() <= largest; }
};

/// What the lineages say of the operands of an element-wise function.
struct Operands {
  bool first_is_exact = false;
  bool second_is_exact = false;
  bool second_has_signed_zeros = false;
  /// They are one value, so their errors add up instead of averaging out.
  bool are_one = false;
};

/// An input, a constant or the result of a cast, which a pass may round once more.
Ball rounded_ball(Ball x, const Precision& precision);

Ball unary_ball(Unary function, Ball x, bool exact, const Precision& precision);
Ball monotone_ball(const std::function<double(double)>& function, Ball x, double ulps, const Precision& precision);
Ball binary_ball(Binary function, Ball a, Ball b, const Operands& operands, const Precision& precision);

/// Whether the function keeps exact operands exact, whatever they are.
bool never_rounds(Unary function);
/// Whether every correct run gets the same result from these exact operands, unless it is undecided.
bool is_exact_result(Binary function, Ball a, Ball b, const Precision& precision);
/// The ball of such a result.
Ball exact_binary_ball(Binary function, Ball a, Ball b, const Operands& operands, const Precision& precision);

/// What is known of a value that is one of the two.
Ball either_ball(Ball a, Ball b);

/// The radius of `scaled` once it is rounded to an integer in [lowest, highest].
double quantized_radius(Ball scaled, double lowest, double highest);

/// What the rule for sums needs to know of the terms.
struct SumTerms {
  double count = 0;
  double sum = 0;
  double squares = 0;
  /// At least the sum of their magnitudes, squared.
  double magnitude_squared = 0;
  double radius_squares = 0;
  /// The square of the error of the sum if every term errs by one radius in the same way.
  double drift_squared = 0;
};

Ball sum_ball(const SumTerms& terms, const Precision& precision);

/// The largest power of two that divides the value. It is infinite for 0 and for values that are not finite.
double quantum_of(double value);
/// Whether terms that are multiples of `quantum` add up without rounding, in any order.
bool is_exact_sum(const SumTerms& terms, double quantum, const Precision& precision);

}  // namespace irvet
