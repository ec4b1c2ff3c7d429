#include "verifier/numerics/integers.h"

#include <algorithm>
#include <cmath>

#include "verifier/numerics/balls.h"
#include "verifier/numerics/values.h"
#include "verifier/numerics/walk.h"

namespace irvet {
namespace {

/// Compilers assume that these never overflow, as C does. The other integers wrap everywhere.
constexpr DTypeSet kOverflowIsOpen{DType::I32, DType::I64};

Array integers_of(Tensor values, Lineage operands, bool exact) {
  const DType dtype = values.dtype();
  return {dtype, std::move(values), std::nullopt, computed_lineage(operands, exact, {})};
}

/// Whether the lane of a result, which is `estimate` in real numbers, has wrapped.
bool has_wrapped(double lane, double estimate) { return std::abs(lane - estimate) > 0x1p12 + std::abs(lane) * 0x1p-40; }

double power_radius(DType dtype, Ball base, Ball exponent) {
  if (base.radius + exponent.radius > 0) return kUndecided;
  // Runtimes compute it in floats and truncate.
  const double power = std::pow(base.mid, exponent.mid);
  const bool is_clear = exponent.mid == std::trunc(exponent.mid)
                            ? power == std::trunc(power)
                            : std::abs(power - std::round(power)) > 0x1p-20 * power;
  return is_clear && std::abs(power) <= 0x1p53 && fits_integer(dtype, {power, 0}) ? 0 : kUndecided;
}

double binary_radius(Binary function, DType dtype, Ball a, Ball b, double result) {
  const bool is_certain = a.radius + b.radius == 0;
  switch (function) {
    case Binary::Add:
    case Binary::Sub:
    case Binary::Mul: {
      if (is_certain && !kOverflowIsOpen.contains(dtype)) return 0;
      const Ball estimate = binary_ball(function, a, b, {}, {});
      if (is_certain) return has_wrapped(result, estimate.mid) ? kUndecided : 0;
      return fits_integer(dtype, estimate) ? estimate.radius : kUndecided;
    }
    case Binary::Div:
    case Binary::Mod:
    case Binary::Fmod:
      return is_certain && b.mid != 0 && (b.mid != -1 || a.mid != lowest_value(dtype)) ? 0 : kUndecided;
    case Binary::Pow:
      return power_radius(dtype, a, b);
    case Binary::Min:
    case Binary::Max:
      return std::max(a.radius, b.radius);
    default:
      return is_certain ? 0 : kUndecided;
  }
}

/// Whether every element is certain, and too small for a sum or product of two to overflow i32.
bool is_small_and_certain(const Array& x) {
  return !x.radius &&
         std::ranges::all_of(x.mid.lanes<int64_t>(), [](int64_t lane) { return lane > -32768 && lane < 32768; });
}

double cast_radius(DType from, DType to, Ball x) {
  if (to == DType::Bool) return x.radius == 0 || x.excludes_zero() ? 0 : kUndecided;
  if (is_float(from)) {
    const double whole = std::trunc(x.mid);
    // ONNX Runtime rounds to the nearest here, and ONNX's reference truncates.
    if (kPackedInts.contains(to) && std::abs(x.mid - whole) + x.reach() >= 0.5) return kUndecided;
    return std::trunc(x.low()) == std::trunc(x.high()) && fits_integer(to, {whole, 0}) ? 0 : kUndecided;
  }
  return x.radius == 0 || is_lossless_cast(from, to) || fits_integer(to, x) ? x.radius : kUndecided;
}

}  // namespace

Array bounded_integers(Unary function, const Array& x) {
  const Balls balls(x);
  const bool is_predicate = function == Unary::IsInf || function == Unary::IsNaN;
  Array result = integers_of(values_of(function, x.mid, false), x.lineage, is_predicate || balls.are_exact());
  const bool negates = function == Unary::Abs || function == Unary::Neg;
  for (int64_t i = 0; i < x.size(); ++i) {
    const Ball ball = balls[i];
    // A NaN that was given, and not computed, is one in every correct run.
    if (is_predicate && x.lineage.signed_zeros && std::isnan(ball.mid)) continue;
    if (!ball.is_decided() || (negates && kOverflowIsOpen.contains(x.dtype) && ball.mid == lowest_value(x.dtype))) {
      set_radius(result, i, kUndecided);
    } else if (ball.radius > 0 && !is_predicate) {
      const bool is_continuous =
          function == Unary::Relu || (negates && fits_integer(x.dtype, {-ball.mid, ball.radius}));
      set_radius(result, i, is_continuous ? ball.radius : kUndecided);
    }
  }
  return result;
}

Array bounded_integers(Binary function, const Array& a, const Array& b) {
  const Balls left(a);
  const Balls right(b);
  Array result = integers_of(values_of(function, a.mid, b.mid, false), a.lineage & b.lineage,
                             left.are_exact() && right.are_exact());
  const bool is_total = function == Binary::Add || function == Binary::Sub || function == Binary::Mul;
  if (is_total && is_small_and_certain(a) && is_small_and_certain(b)) return result;
  Walk<2>::broadcasting(result.shape(), {a.shape(), b.shape()}).for_each([&](int64_t i, const auto& at) {
    set_radius(result, i, binary_radius(function, a.dtype, left[at[0]], right.settled(at[1]), result.mid.as_double(i)));
  });
  return result;
}

Array bounded_integers(Comparison comparison, const Array& a, const Array& b) {
  Array result = integers_of(values_of(comparison, a.mid, b.mid), {}, true);
  if (!a.radius && !b.radius) return result;
  const Balls left(a);
  const Balls right(b);
  Walk<2>::broadcasting(result.shape(), {a.shape(), b.shape()}).for_each([&](int64_t i, const auto& at) {
    const Ball x = left.settled(at[0]);
    const Ball y = right.settled(at[1]);
    const double reach = x.reach() + y.reach();
    if (reach > 0 && !(std::abs(x.mid - y.mid) > reach)) set_radius(result, i, kUndecided);
  });
  return result;
}

Array bounded_integer_cast(const Array& x, DType to) {
  const Balls balls(x);
  const bool is_step = is_float(x.dtype) || to == DType::Bool;
  Array result = integers_of(cast_values(x.mid, to), is_step ? Lineage{} : x.lineage, is_step || balls.are_exact());
  if (!is_float(x.dtype) && !x.radius) return result;
  for (int64_t i = 0; i < x.size(); ++i) set_radius(result, i, cast_radius(x.dtype, to, balls.settled(i)));
  return result;
}

}  // namespace irvet
