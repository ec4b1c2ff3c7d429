#include "verifier/numerics/ball.h"

#include <algorithm>
#include <bit>

#include "verifier/numerics/values.h"

namespace irvet {
namespace {

constexpr double square(double x) { return x * x; }

Ball undecided(double mid) { return {mid, kUndecided}; }

Precision precision_of_format(DType dtype) {
  switch (dtype) {
    case DType::F16:
      return {0x1p-11, 0x1p-25, highest_value(dtype), 0x1p-24};
    case DType::BF16:
      return {0x1p-8, 0x1p-126, highest_value(dtype), 0x1p-24};
    case DType::F32:
      return {0x1p-24, 0x1p-126, highest_value(dtype), 0x1p-24};
    // The unit is doubled because the midpoint is rounded too. The range is one in which squares stay normal.
    case DType::F64:
      return {0x1p-52, 0x1p-500, 0x1p500, 0x1p-52};
    default:
      return {};
  }
}

/// A result with the squared error that its operands hand on and `roundings` roundings of its own.
Ball result_ball(double mid, double propagated_squared, double roundings, const Precision& precision) {
  const double tiny = std::abs(mid) + propagated_squared > 0 ? precision.tiny : 0;
  const double local = roundings * precision.unit * std::abs(mid) + tiny;
  return {mid, std::sqrt(propagated_squared + square(local))};
}

Ball ordinary_or_undecided(Ball ball, const Precision& precision) {
  return precision.is_ordinary(ball) ? ball : undecided(ball.mid);
}

/// The result of a maths library's function, which may be `ulps` units and `absolute` away from the truth.
Ball library_ball(double mid, double propagated, double ulps, double absolute, const Precision& precision) {
  const double relative = ulps * precision.library_unit + (precision.is_coarse() ? precision.unit : 0);
  const double local = relative * std::abs(mid) + absolute + precision.tiny;
  return ordinary_or_undecided({mid, std::sqrt(square(propagated) + square(local))}, precision);
}

/// The radius that reaches both ends. It is NaN if either is.
double radius_to_ends(double mid, double one_end, double other_end) {
  return value_of(Binary::Max, std::abs(one_end - mid), std::abs(other_end - mid)) / kAllowedRadii;
}

template <class Function>
Ball endpoint_ball(const Function& function, Ball x, double low, double ulps, double absolute,
                   const Precision& precision) {
  const double mid = function(x.mid);
  if (!x.is_decided()) return undecided(mid);
  if (std::isinf(x.mid) && std::isinf(mid)) return {mid, 0};
  return library_ball(mid, radius_to_ends(mid, function(low), function(x.high())), ulps, absolute, precision);
}

Ball extreme_ball(Binary function, Ball a, Ball b) {
  const double mid = value_of(function, a.mid, b.mid);
  if (!a.is_decided() || !b.is_decided()) return undecided(mid);
  const auto overlap = [&](Ball x) {
    return x.mid == mid ? x.radius : x.radius - std::abs(mid - x.mid) / kAllowedRadii;
  };
  return {mid, std::max(overlap(a), overlap(b))};
}

double combined_square(double first, double second, const Operands& operands) {
  return operands.are_one ? square(first + second) : square(first) + square(second);
}

/// The largest magnitude that a decided element can have in a correct run.
double magnitude_bound(Ball x, const Precision& precision) {
  return std::min(std::abs(x.mid) + x.reach(), precision.largest);
}

Ball add_ball(double mid, Ball a, Ball b, const Operands& operands, const Precision& precision) {
  const Ball sum = result_ball(mid, combined_square(a.radius, b.radius, operands), 1, precision);
  if (precision.is_ordinary(sum)) return sum;
  if (!a.is_decided() || !b.is_decided() || std::isnan(mid)) return undecided(mid);
  if (std::isinf(a.mid) || std::isinf(b.mid)) return {mid, 0};
  // Attention masks add the lowest finite value to a score, which it absorbs.
  const double smaller = std::min(magnitude_bound(a, precision), magnitude_bound(b, precision));
  const bool is_absorbed = smaller < precision.largest * precision.unit / 2 && precision.dtype != DType::F64;
  return is_absorbed ? sum : undecided(mid);
}

Ball mul_ball(Ball a, Ball b, const Operands& operands, const Precision& precision) {
  const double first_order = combined_square(std::abs(a.mid) * b.radius, std::abs(b.mid) * a.radius, operands);
  const Ball product = result_ball(a.mid * b.mid, first_order + square(a.reach() * b.radius), 1, precision);
  if (precision.is_ordinary(product)) return product;
  const bool is_exact_infinity = (std::isinf(a.mid) || std::isinf(b.mid)) && a.excludes_zero() && b.excludes_zero();
  return {product.mid, is_exact_infinity ? 0 : kUndecided};
}

Ball div_ball(Ball a, Ball b, const Operands& operands, const Precision& precision) {
  const double mid = a.mid / b.mid;
  if (!a.is_decided() || !b.is_decided() || std::isnan(mid)) return undecided(mid);
  if (!b.excludes_zero()) {
    const bool is_signed_zero = b.mid == 0 && b.radius == 0 && operands.second_has_signed_zeros;
    return {mid, is_signed_zero && a.excludes_zero() ? 0 : kUndecided};
  }
  if (std::isinf(a.mid) || std::isinf(b.mid)) return {mid, 0};
  // A runtime may multiply by the reciprocal, which then must not overflow, and may underflow.
  const double nearest = std::abs(b.mid) - b.reach();
  if (nearest * precision.largest < 1) return undecided(mid);
  const double propagated = square(a.radius / nearest) + square(mid * b.radius / nearest);
  return ordinary_or_undecided(result_ball(mid, propagated + square(a.mid * precision.tiny), 2, precision), precision);
}

Ball mod_ball(Binary function, Ball a, Ball b, const Operands& operands, const Precision& precision) {
  const double mid = value_of(function, a.mid, b.mid);
  if (!a.is_decided() || !b.excludes_zero() || std::isinf(b.mid)) return undecided(mid);
  const double times = std::abs(a.mid / b.mid) + 1;
  const Ball dividend = a.settled(operands.first_is_exact);
  const Ball divisor = b.settled(operands.second_is_exact);
  const double to_jump = std::abs(std::remainder(a.mid, b.mid));
  if (to_jump < dividend.reach() + times * divisor.reach()) return undecided(mid);
  return ordinary_or_undecided(result_ball(mid, square(a.radius) + square(times * b.radius), 1, precision), precision);
}

Ball pow_ball(Ball base, Ball exponent, const Operands& operands, const Precision& precision) {
  const double mid = std::pow(base.mid, exponent.mid);
  if (!base.is_decided() || !exponent.is_decided() || std::isinf(base.mid) || std::isinf(exponent.mid)) {
    return undecided(mid);
  }
  const bool is_whole =
      exponent.settled(operands.second_is_exact).radius == 0 && exponent.mid == std::trunc(exponent.mid);
  if (is_whole) exponent.radius = 0;
  if (base.mid == 0) base = base.settled(operands.first_is_exact);
  if (!is_whole && base.low() < 0) return undecided(mid);
  if (!base.excludes_zero() && exponent.low() < 0) return undecided(mid);

  const double by_base = radius_to_ends(mid, std::pow(base.low(), exponent.mid), std::pow(base.high(), exponent.mid));
  const double by_exponent =
      radius_to_ends(mid, std::pow(base.mid, exponent.low()), std::pow(base.mid, exponent.high()));
  // exp(b log a), as runtimes may compute it, magnifies the rounding of the product.
  const double ulps = 4 + (mid == 0 ? 0 : std::abs(std::log(std::abs(mid))));
  return library_ball(mid, by_base + by_exponent, ulps, 0, precision);
}

}  // namespace

Precision Precision::of(DType dtype, const ArithmeticOptions& options) {
  Precision precision = precision_of_format(dtype);
  if (!is_float(dtype)) return precision;
  precision.dtype = dtype;
  if (options.bounds == Numerics::F16 || options.bounds == Numerics::BF16) {
    precision.budget = options.bounds == Numerics::F16 ? DType::F16 : DType::BF16;
    const Precision budget = precision_of_format(precision.budget);
    precision.unit = std::max(precision.unit, budget.unit);
    precision.tiny = std::max(precision.tiny, budget.tiny);
    precision.largest = std::min(precision.largest, budget.largest);
    precision.library_unit = budget.library_unit;
  }
  precision.sum_unit = options.wide_sums ? precision.library_unit : precision.unit;
  return precision;
}

bool Precision::holds(double value) const {
  if (value == 0) return true;
  return std::abs(value) >= tiny && round_to(dtype, value) == value && round_to(budget, value) == value;
}

Ball rounded_ball(Ball x, const Precision& precision) {
  if (x.radius == 0 && std::abs(x.mid) <= precision.largest) {
    return {x.mid, x.mid == 0 ? 0 : precision.unit * std::abs(x.mid) + precision.tiny};
  }
  if (x.radius == 0 && precision.holds(x.mid)) return {x.mid, std::isinf(x.mid) ? 0 : precision.unit * std::abs(x.mid)};
  return ordinary_or_undecided(result_ball(x.mid, square(x.radius), 1, precision), precision);
}

Ball unary_ball(Unary function, Ball x, bool exact, const Precision& precision) {
  const auto apply = [&](double value) { return value_of(function, value); };
  const auto smooth = [&](double ulps, double absolute = 0) {
    return endpoint_ball(apply, x, x.low(), ulps, absolute, precision);
  };
  if (!x.is_decided()) return undecided(apply(x.mid));
  switch (function) {
    case Unary::Abs:
    case Unary::Neg:
      return {apply(x.mid), x.radius};
    case Unary::IsInf:
    case Unary::IsNaN:
    case Unary::Not:
      return {apply(x.mid), 0};
    case Unary::Relu:
      return extreme_ball(Binary::Max, x, {});
    case Unary::Ceil:
    case Unary::Floor:
    case Unary::Round:
    case Unary::Sign: {
      const Ball step = x.settled(exact);
      return rounded_ball({apply(x.mid), apply(step.low()) == apply(step.high()) ? 0 : kUndecided}, precision);
    }
    case Unary::Cos:
    case Unary::Sin: {
      const double mid = apply(x.mid);
      const double slope = std::min(1.0, std::sqrt(1 - square(mid)) + x.reach());
      return library_ball(mid, slope * x.radius, 4, 0, precision);
    }
    case Unary::Sqrt:
      if (x.mid == 0 && x.settled(exact).radius == 0) return {x.mid, 0};
      return endpoint_ball(apply, x, exact ? std::max(x.low(), 0.0) : x.low(), 2, 0, precision);
    case Unary::Erf:
    case Unary::Exp:
    case Unary::Log:
      return smooth(4);
    case Unary::Tanh:
      return smooth(6);
    case Unary::Sigmoid:
      // Runtimes approximate it with an absolute error, and 1 / (1 + exp(-x)) is 0 once exp overflows.
      return smooth(4, 3 * precision.library_unit + 1 / precision.largest);
    case Unary::Softplus:
      return smooth(4, precision.unit);
  }
  throw InternalError("unknown unary function");
}

Ball monotone_ball(const std::function<double(double)>& function, Ball x, double ulps, const Precision& precision) {
  return endpoint_ball(function, x, x.low(), ulps, 0, precision);
}

Ball binary_ball(Binary function, Ball a, Ball b, const Operands& operands, const Precision& precision) {
  switch (function) {
    case Binary::Add:
      return add_ball(a.mid + b.mid, a, b, operands, precision);
    case Binary::Sub:
      return add_ball(a.mid - b.mid, a, b, operands, precision);
    case Binary::Mul:
      return mul_ball(a, b, operands, precision);
    case Binary::Div:
      return div_ball(a, b, operands, precision);
    case Binary::Mod:
    case Binary::Fmod:
      return mod_ball(function, a, b, operands, precision);
    case Binary::Pow:
      return pow_ball(a, b, operands, precision);
    case Binary::Min:
    case Binary::Max:
      return extreme_ball(function, a, b);
    default:
      throw InternalError("a logical function has float operands");
  }
}

bool never_rounds(Unary function) {
  constexpr std::array kFunctions{Unary::Abs, Unary::Ceil, Unary::Floor, Unary::IsInf, Unary::IsNaN,
                                  Unary::Neg, Unary::Not,  Unary::Relu,  Unary::Round, Unary::Sign};
  return std::ranges::find(kFunctions, function) != kFunctions.end();
}

bool is_exact_result(Binary function, Ball a, Ball b, const Precision& precision) {
  if (function == Binary::Pow) return false;
  const double mid = value_of(function, a.mid, b.mid);
  if (!a.is_decided() || !b.is_decided() || !std::isfinite(mid) || std::isinf(a.mid) || std::isinf(b.mid)) return true;
  if (!precision.holds(mid)) return false;
  // The midpoint may have been rounded itself.
  switch (function) {
    case Binary::Add:
      return mid - a.mid == b.mid && mid - b.mid == a.mid;
    case Binary::Sub:
      return a.mid - mid == b.mid && mid + b.mid == a.mid;
    case Binary::Mul:
      return std::fma(a.mid, b.mid, -mid) == 0;
    case Binary::Div:
      return a.mid == 0 || quantum_of(b.mid) == std::abs(b.mid);
    default:
      return true;
  }
}

Ball exact_binary_ball(Binary function, Ball a, Ball b, const Operands& operands, const Precision& precision) {
  const Ball ball = binary_ball(function, a, b, operands, precision);
  if (!a.is_decided() || !b.is_decided() || !std::isfinite(ball.mid)) return ball;
  // An exact result keeps its radius for the sake of passes that merge it with an inexact neighbour. A mask, as in
  // (1 - m) * -10000, is the exception: no correct pass multiplies that out.
  constexpr double kMaskMagnitude = 4096;
  const bool is_mask = function == Binary::Mul && ball.mid == 0 && std::abs(a.mid + b.mid) >= kMaskMagnitude;
  const bool is_at_the_limit = !ball.is_decided() && std::abs(ball.mid) >= precision.largest / 2;
  return is_mask || is_at_the_limit ? rounded_ball({ball.mid, 0}, precision) : ball;
}

Ball either_ball(Ball a, Ball b) {
  const double radius = std::max(a.radius, b.radius);
  if (a.mid == b.mid) return {a.mid, radius};
  const double gap = std::abs(a.mid - b.mid);
  return gap <= a.reach() + b.reach() && radius < kUndecided ? Ball{(a.mid + b.mid) / 2, radius + gap / 2}
                                                             : undecided(a.mid);
}

double quantized_radius(Ball scaled, double lowest, double highest) {
  if (!scaled.is_decided()) return kUndecided;
  // Just under half a step, so that the allowed radii reach the next integer and not the one after it.
  constexpr double kStepRadius = 0.49;
  const auto level = [&](double value) { return std::clamp(std::nearbyint(value), lowest, highest); };
  const double steps = std::max(level(scaled.high()) - level(scaled.mid), level(scaled.mid) - level(scaled.low()));
  return std::min(kStepRadius * steps, std::sqrt(square(scaled.radius) + square(kStepRadius)));
}

Ball sum_ball(const SumTerms& terms, const Precision& precision) {
  // 1 if the terms are all equal, and about 1 / count if their signs are random.
  const double likeness = terms.squares > 0 ? square(terms.sum) / (terms.count * terms.squares) : 1;
  // Equal terms have equal errors, which do not average out. Unlike terms may still share a part of theirs.
  constexpr double kDriftShare = 0.4;
  const double propagated =
      std::max(terms.radius_squares, square(std::max(kDriftShare, likeness)) * terms.drift_squared);

  // Adding one number again and again rounds the same way each time.
  const double roundings_squared = terms.count / 4 + (likeness > 0.99 ? square(terms.count / 8) : 0);
  const double relative_squared = roundings_squared * square(precision.sum_unit) + square(precision.unit);
  const double size_squared = terms.squares + square(terms.sum);
  const bool is_zero = terms.sum == 0 && size_squared + propagated == 0;
  const double underflow = is_zero ? 0 : (1 + kDriftShare * terms.count) * precision.tiny;

  const Ball sum{terms.sum, std::sqrt(propagated + relative_squared * size_squared + square(underflow))};
  // A wide accumulator is f32, whose range is hardly more than bf16's.
  const double largest_sum = precision.sum_unit < precision.unit ? highest_value(DType::F32) : precision.largest;
  const bool partial_sums_fit = terms.magnitude_squared <= square(largest_sum - sum.reach());
  return partial_sums_fit ? ordinary_or_undecided(sum, precision) : undecided(sum.mid);
}

double quantum_of(double value) {
  if (value == 0 || !std::isfinite(value)) return std::numeric_limits<double>::infinity();
  constexpr uint64_t kFractionBits = (uint64_t{1} << 52) - 1;
  const double magnitude = std::abs(value);
  const auto bits = std::bit_cast<uint64_t>(magnitude);
  return (bits & kFractionBits) == 0 ? magnitude : magnitude - std::bit_cast<double>(bits & (bits - 1));
}

bool is_exact_sum(const SumTerms& terms, double quantum, const Precision& precision) {
  return quantum > precision.tiny && terms.magnitude_squared * square(precision.unit) <= square(quantum);
}

}  // namespace irvet
