// The element-wise part of Arithmetic. reductions.cpp and contractions.cpp have the rest.
#include "verifier/numerics/arithmetic.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "verifier/numerics/balls.h"
#include "verifier/numerics/integers.h"
#include "verifier/numerics/movement.h"
#include "verifier/numerics/simd.h"
#include "verifier/numerics/values.h"
#include "verifier/numerics/walk.h"
#include "verifier/tensor/lanes.h"

namespace irvet {
namespace {

Array concrete(Tensor values) {
  const DType dtype = values.dtype();
  return {dtype, std::move(values)};
}

template <class Rule>
Array map_balls(const Array& x, Lineage lineage, const Rule& rule) {
  const Balls balls(x);
  Array result = uninitialized_balls(x.dtype, x.shape(), lineage);
  for (int64_t i = 0; i < x.size(); ++i) set_ball(result, i, rule(balls[i]));
  return result;
}

/// x, of any dtype, rounded to a float one.
Array rounded_balls(const Array& x, const Precision& precision) {
  const Balls balls(x);
  Array result{precision.dtype, cast_values(x.mid, DType::F64), Tensor::uninitialized(DType::F64, x.shape()),
               computed_lineage(x.lineage, balls.are_exact(), precision)};
  result.lineage.signed_zeros = x.lineage.signed_zeros;
  const std::span<const double> mids = result.mid.lanes<double>();
  const std::span<double> radii = result.radius->mutable_lanes<double>();
  for (int64_t i = 0; i < x.size(); ++i) {
    radii[i] = rounded_ball({mids[i], balls.radius(i)}, precision).radius;
    // A mask's lowest value has a radius that reaches past the range, though no run's value does.
    if (radii[i] == kUndecided && balls.settled(i).radius == 0) radii[i] = rounded_ball({mids[i], 0}, precision).radius;
  }
  const bool keeps_values = precision.budget == DType::F64 && is_lossless_cast(x.mid.dtype(), precision.dtype);
  const auto is_held = [&](double mid) {
    if (std::isnan(mid) || mid == 0) return true;
    if (keeps_values) return std::abs(mid) >= precision.tiny;
    // Every float dtype holds the levels of an 8-bit quantizer.
    if (!is_float(x.dtype) && std::abs(mid) <= 256) return true;
    return precision.holds(mid) && (is_float(x.dtype) || std::abs(mid) < 0x1p53);
  };
  result.lineage.exact = result.lineage.exact && std::ranges::all_of(mids, is_held);
  return result;
}

/// A packed float has so few values that it is a quantizer: an element is exact unless it could round either way.
Array packed_balls(const Array& x, DType to) {
  const Balls balls(x);
  Array result = uninitialized_balls(to, x.shape(), {.exact = true, .coarse = true});
  for (int64_t i = 0; i < x.size(); ++i) {
    const Ball ball = balls.settled(i);
    const double mid = round_to(to, ball.mid);
    const auto distance = [&](double end) { return round_to(to, end) == mid ? 0 : std::abs(round_to(to, end) - mid); };
    const double radius = (distance(ball.low()) + distance(ball.high())) / 2;
    const bool is_decided = ball.is_decided() && !std::isnan(ball.mid) && radius < kUndecided;
    set_ball(result, i, {mid, is_decided ? radius : kUndecided});
    result.lineage.exact &= !is_decided || radius == 0;
  }
  return result;
}

bool are_one_value(const Array& a, const Array& b) {
  return a.mid.lanes<double>().data() == b.mid.lanes<double>().data() && a.shape() == b.shape();
}

simd::BallRow ball_row(const Array& x, int64_t offset, int64_t step) {
  static constexpr double kNoRadius = 0;
  return {{&x.mid.lanes<double>()[offset], step},
          x.radius ? Row<double>{&x.radius->lanes<double>()[offset], step} : Row<double>{&kNoRadius, 0}};
}

Array bounded_floats(Binary function, const Array& a, const Array& b, const ArithmeticOptions& options) {
  ensure(a.mid.dtype() == DType::F64 && b.mid.dtype() == DType::F64, "the floats of a bounded run come from leaves");
  const Precision precision = Precision::of(a.dtype, options);
  const Balls left(a);
  const Balls right(b);
  const Operands operands{left.are_exact(), right.are_exact(), b.lineage.signed_zeros, are_one_value(a, b)};
  Array result = uninitialized_balls(a.dtype, broadcast_sizes(a.shape(), b.shape()), {});
  const auto walk = Walk<2>::broadcasting(result.shape(), {a.shape(), b.shape()});

  bool exact = left.are_exact() && right.are_exact();
  const bool selects = function == Binary::Min || function == Binary::Max;
  if (exact && !selects) {
    walk.for_each([&](int64_t, const auto& at) {
      exact = exact && is_exact_result(function, left[at[0]], right[at[1]], precision);
    });
  }
  result.lineage = computed_lineage(a.lineage & b.lineage, exact, precision);

  const auto rule = exact && !selects ? exact_binary_ball : binary_ball;
  walk.for_each_row([&](int64_t first, const auto& at) {
    const simd::BallRow x = ball_row(a, at[0], walk.steps()[0]);
    const simd::BallRow y = ball_row(b, at[1], walk.steps()[1]);
    const std::span<double> mids = result.mid.mutable_lanes<double>().subspan(first, walk.row_length());
    double* radii = &result.radius->mutable_lanes<double>()[first];
    int64_t i =
        options.simd && rule == binary_ball ? simd::binary_balls(function, x, y, operands, precision, mids, radii) : 0;
    for (; i < walk.row_length(); ++i) set_ball(result, first + i, rule(function, x[i], y[i], operands, precision));
  });
  return result;
}

bool is_square(const Array& base, const Array& exponent) {
  return is_float(base.dtype) && exponent.size() == 1 && exponent.rank() <= base.rank() &&
         exponent.mid.as_double(0) == 2 && Balls(exponent).settled(0).radius == 0;
}

/// An attribute holds an f32, such as the nearest to 1e-5. In f64, a pass may as well use the decimal that it stands
/// for.
double distance_to_decimal(double value) {
  if (!std::isfinite(value) || round_to(DType::F32, value) != value) return 0;
  return std::abs(std::stod(fmt::format("{}", static_cast<float>(value))) - value);
}

}  // namespace

Array Arithmetic::leaf(const Tensor& tensor) const {
  const Array given{tensor.dtype(), tensor, std::nullopt, {.exact = true, .signed_zeros = true}};
  if (!is_bounded() || !is_float(tensor.dtype())) return given;
  if (kPacked.contains(tensor.dtype())) return packed_balls(given, tensor.dtype());
  const Precision precision = Precision::of(tensor.dtype(), options_);
  if (options_.simd && lane_of(tensor.dtype()) == Lane::Float && precision.budget == DType::F64) {
    Array balls = uninitialized_balls(tensor.dtype(), tensor.shape(), given.lineage);
    balls.lineage.coarse = precision.is_coarse();
    double* radii = balls.radius->mutable_lanes<double>().data();
    if (simd::leaf_balls(tensor.lanes<float>(), precision, balls.mid.mutable_lanes<double>().data(), radii))
      return balls;
  }
  return rounded_balls(given, precision);
}

Array Arithmetic::scalar(DType dtype, double value) const {
  if (!is_bounded() || !kFloats.contains(dtype)) return leaf(Tensor::scalar(dtype, value));
  // The value is not rounded first, since a runtime may hold it in a wider dtype.
  const Precision precision = Precision::of(dtype, options_);
  Array result = uninitialized_balls(dtype, {}, computed_lineage({}, precision.holds(value), precision));
  result.lineage.signed_zeros = true;
  set_ball(result, 0, rounded_ball({value, dtype == DType::F64 ? distance_to_decimal(value) : 0}, precision));
  return result;
}

Array Arithmetic::unspecified(DType dtype, Sizes shape) const {
  Array result = leaf(Tensor::filled(dtype, std::move(shape), 0));
  if (is_bounded()) result.radius = Tensor::filled(DType::F64, result.shape(), kUndecided);
  return result;
}

Array Arithmetic::unary(Unary function, const Array& x) const {
  if (!is_bounded()) return concrete(values_of(function, x.mid, options_.simd));
  if (!is_float(x.dtype) || function == Unary::IsInf || function == Unary::IsNaN) return bounded_integers(function, x);
  if (function == Unary::Relu) return binary(Binary::Max, x, scalar(x.dtype, 0));

  const Precision precision = Precision::of(x.dtype, options_);
  const bool exact = Balls(x).are_exact();
  const bool is_step =
      function == Unary::Ceil || function == Unary::Floor || function == Unary::Round || function == Unary::Sign;
  Lineage lineage = computed_lineage(x.lineage, is_step || (exact && never_rounds(function)), precision);
  lineage.signed_zeros = x.lineage.signed_zeros && (function == Unary::Abs || function == Unary::Neg);
  return map_balls(x, lineage, [&](Ball ball) { return unary_ball(function, ball, exact, precision); });
}

Array Arithmetic::binary(Binary function, const Array& a, const Array& b) const {
  if (function == Binary::Pow && is_square(a, b)) return mul(a, a);
  if (!is_bounded()) return concrete(values_of(function, a.mid, b.mid, options_.simd));
  ensure(function == Binary::Pow || a.dtype == b.dtype, "the operands have one dtype");
  if (!is_float(a.dtype)) return bounded_integers(function, a, b);
  if (!is_float(b.dtype)) return bounded_floats(function, a, cast(b, DType::F64), options_);
  return bounded_floats(function, a, b, options_);
}

Array Arithmetic::compare(Comparison comparison, const Array& a, const Array& b) const {
  return is_bounded() ? bounded_integers(comparison, a, b) : concrete(values_of(comparison, a.mid, b.mid));
}

Array Arithmetic::where(const Array& condition, const Array& if_true, const Array& if_false) const {
  Array result{if_true.dtype, select_values(condition.mid, if_true.mid, if_false.mid), std::nullopt,
               if_true.lineage & if_false.lineage};
  if (!condition.radius && !if_true.radius && !if_false.radius) return result;

  const Balls holds(condition);
  const Balls first(if_true);
  const Balls second(if_false);
  const auto walk = Walk<3>::broadcasting(result.shape(), {condition.shape(), if_true.shape(), if_false.shape()});
  walk.for_each([&](int64_t i, const auto& at) {
    if (holds.radius(at[0]) == 0) {
      set_radius(result, i, holds[at[0]].mid != 0 ? first.radius(at[1]) : second.radius(at[2]));
    } else if (is_float(result.dtype)) {
      const Ball either = either_ball(first[at[1]], second[at[2]]);
      result.mid.mutable_lanes<double>()[i] = either.mid;
      set_radius(result, i, either.radius);
      result.lineage.exact = result.lineage.exact && (!either.is_decided() || either.mid == first[at[1]].mid);
      result.lineage.signed_zeros = false;
    } else {
      const bool are_equal = if_true.mid.as_int(at[1]) == if_false.mid.as_int(at[2]);
      set_radius(result, i, are_equal ? std::max(first.radius(at[1]), second.radius(at[2])) : kUndecided);
    }
  });
  return result;
}

Array Arithmetic::cast(const Array& x, DType to) const {
  if (x.dtype == to) return x;
  if (!is_bounded()) return concrete(cast_values(x.mid, to));
  if (!is_float(to)) return bounded_integer_cast(x, to);
  if (kPacked.contains(to)) return packed_balls(x, to);
  if (kPacked.contains(x.dtype)) return rounded_balls(x, Precision::of(to, options_));
  const Precision precision = Precision::of(to, options_);
  // The operand's own radius already covers a rounding that is no coarser than its last one.
  if (is_float(x.dtype) && is_lossless_cast(x.dtype, to) && x.radius) return {to, x.mid, x.radius, x.lineage};
  return rounded_balls(x, precision);
}

Array Arithmetic::monotone(const Array& x, const std::function<double(double)>& function, double ulps) const {
  if (!is_bounded()) {
    std::vector<double> values = x.mid.to_doubles();
    std::ranges::transform(values, values.begin(), function);
    return concrete(Tensor::from_doubles(x.dtype, x.shape(), values));
  }
  const Precision precision = Precision::of(x.dtype, options_);
  return map_balls(x, computed_lineage(x.lineage, false, precision),
                   [&](Ball ball) { return monotone_ball(function, ball, ulps, precision); });
}

Array Arithmetic::quantize(const Array& scaled, const Array& zero_point) const {
  const DType dtype = zero_point.dtype;
  const double lowest = lowest_value(dtype);
  const double highest = highest_value(dtype);
  const Balls values(scaled);
  const Balls zeros(zero_point);
  Array result{dtype,
               Tensor::uninitialized(dtype, broadcast_sizes(scaled.shape(), zero_point.shape())),
               std::nullopt,
               {.exact = true, .coarse = true}};
  Walk<2>::broadcasting(result.shape(), {scaled.shape(), zero_point.shape()}).for_each([&](int64_t i, const auto& at) {
    const Ball value = values.settled(at[0]);
    const Ball zero = zeros[at[1]];
    result.mid.mutable_lanes<int64_t>()[i] = saturate_to(dtype, std::nearbyint(value.mid) + zero.mid);
    if (value.radius + zero.radius == 0) return;
    const double margin = std::floor(zero.reach());
    const double own = quantized_radius(value, lowest - zero.mid - margin, highest - zero.mid + margin);
    const double radius = zero.is_decided() ? own + zero.radius : kUndecided;
    set_radius(result, i, radius);
    result.lineage.exact = result.lineage.exact && (radius == 0 || radius == kUndecided);
  });
  return result;
}

Array Arithmetic::as_exact(const Array& x) const {
  return undecided_where({x.dtype, x.mid, std::nullopt, x.lineage}, x);
}

Array Arithmetic::undecided_where(const Array& x, const Array& other) const {
  if (!other.radius || std::ranges::count(other.radius->lanes<double>(), kUndecided) == 0) return x;
  const Balls own(x);
  const Balls others(other);
  Array result{x.dtype, x.mid, std::nullopt, x.lineage};
  Walk<1>::broadcasting(x.shape(), {other.shape()}).for_each([&](int64_t i, const auto& at) {
    set_radius(result, i, others.radius(at[0]) == kUndecided ? kUndecided : own.radius(i));
  });
  return result;
}

}  // namespace irvet
