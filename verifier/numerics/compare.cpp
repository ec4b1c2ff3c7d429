#include "verifier/numerics/compare.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "verifier/numerics/balls.h"
#include "verifier/support/strings.h"
#include "verifier/tensor/lanes.h"

namespace irvet {
namespace {

std::string position_text(const Sizes& shape, int64_t index) {
  Sizes position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) position[axis] = index % shape[axis];
  return to_text(position);
}

/// How many values of the float dtype lie above 0 and up to the given one; negative below 0.
double ordinal_of(DType dtype, double value) {
  const Tensor magnitude = Tensor::scalar(dtype, std::abs(value));
  uint64_t bits = 0;
  std::ranges::copy(magnitude.to_bytes(), reinterpret_cast<char*>(&bits));
  return std::copysign(static_cast<double>(bits), value);
}

/// Such as `12 ulps apart; `, or nothing where that has no meaning or the values are far apart.
std::string distance_text(DType dtype, double expected, double actual) {
  if (!is_float(dtype) || !std::isfinite(expected) || !std::isfinite(actual)) return "";
  double ulps = std::abs(ordinal_of(dtype, expected) - ordinal_of(dtype, actual));
  // The ordinals of doubles are too large for their small differences.
  if (dtype == DType::F64 && ulps < 0x1p30) {
    const double smaller = std::min(std::abs(expected), std::abs(actual));
    ulps = std::round(std::abs(expected - actual) / (std::nextafter(smaller, INFINITY) - smaller));
  }
  if (ulps >= 1e6) return "";
  return fmt::format("{:.6g} {} apart; ", ulps, ulps == 1 ? "ulp" : "ulps");
}

std::string difference_text(DType dtype, const Tensor& expected, const Tensor& actual, int64_t index, double allowed) {
  const double value = expected.as_double(index);
  const std::string before =
      is_float(dtype) ? element_text(Tensor::scalar(dtype, value), 0) : element_text(expected, index);
  return fmt::format("{}: before {}, after {} ({}{})", position_text(actual.shape(), index), before,
                     element_text(actual, index), distance_text(dtype, value, actual.as_double(index)),
                     allowed > 0 ? fmt::format("allowed {:.2g}", allowed) : "compared exactly");
}

/// Integers are compared by their lanes too, since doubles cannot tell large ones apart.
bool are_equal(const Tensor& expected, const Tensor& actual, int64_t index) {
  if (expected.as_double(index) != actual.as_double(index)) return false;
  return is_float(expected.dtype()) || is_float(actual.dtype()) || expected.as_int(index) == actual.as_int(index);
}

bool have_same_bits(const Tensor& expected, const Tensor& actual, int64_t index) {
  const double before = expected.as_double(index);
  const double after = actual.as_double(index);
  if (std::isnan(before) && std::isnan(after)) return true;
  return are_equal(expected, actual, index) && std::signbit(before) == std::signbit(after);
}

/// The ball is the expected element's, and is decided.
double radii_from(Ball ball, const Tensor& expected, const Tensor& actual, int64_t index) {
  if (are_equal(expected, actual, index)) return 0;
  const double distance = std::abs(actual.as_double(index) - ball.mid);
  return ball.radius > 0 && !std::isnan(distance) ? distance / ball.radius : INFINITY;
}

double root_mean_square(const Balls& balls, int64_t size) {
  double squares = 0;
  double count = 0;
  for (int64_t i = 0; i < size; ++i) {
    if (!balls[i].is_decided() || !std::isfinite(balls[i].mid * balls[i].mid)) continue;
    squares += balls[i].mid * balls[i].mid;
    ++count;
  }
  return count > 0 ? std::sqrt(squares / count) : 0;
}

void count_difference(Agreement& agreement, DType dtype, const Tensor& expected, const Tensor& actual, int64_t index,
                      double allowed) {
  if (agreement.differing++ == 0) agreement.first_difference = difference_text(dtype, expected, actual, index, allowed);
  if (std::isinf(expected.as_double(index))) ++agreement.differing_specials;
}

}  // namespace

Agreement compare_within_bounds(const Array& expected, const Tensor& actual) {
  ensure(expected.shape() == actual.shape(), "compared tensors have one shape");
  const Balls balls(expected);
  // A bound says something if it is within this share of the element, or of its tensor's typical size.
  const double useful_share = expected.lineage.coarse ? 0.25 : 0.01;
  const double typical = root_mean_square(balls, expected.size());

  Agreement agreement{.elements = expected.size()};
  for (int64_t i = 0; i < expected.size(); ++i) {
    const Ball ball = balls[i];
    if (!ball.is_decided()) continue;
    const double radii = radii_from(ball, expected.mid, actual, i);
    agreement.worst_radii = std::max(agreement.worst_radii, radii);
    const bool differs = radii > kAllowedRadii;
    if (differs) count_difference(agreement, expected.dtype, expected.mid, actual, i, ball.reach());
    if (differs || ball.reach() <= useful_share * std::max(std::abs(ball.mid), typical)) ++agreement.decided;
  }
  return agreement;
}

Agreement compare_exactly(const Tensor& expected, const Tensor& actual, const Array* bounds) {
  ensure(expected.shape() == actual.shape(), "compared tensors have one shape");
  ensure(bounds == nullptr || bounds->shape() == actual.shape(), "the bounds have the shape of the tensors");
  Agreement agreement{.elements = expected.size()};
  for (int64_t i = 0; i < expected.size(); ++i) {
    if (bounds != nullptr && Balls(*bounds).radius(i) == kUndecided) continue;
    ++agreement.decided;
    if (have_same_bits(expected, actual, i)) continue;
    agreement.worst_radii = INFINITY;
    count_difference(agreement, expected.dtype(), expected, actual, i, 0);
  }
  return agreement;
}

std::vector<double> radii_apart(const Array& expected, const Tensor& actual, const Tensor* exact) {
  ensure(expected.shape() == actual.shape(), "compared tensors have one shape");
  const Balls balls(expected);
  std::vector<double> radii(actual.size());
  for (int64_t i = 0; i < actual.size(); ++i) {
    if (!balls[i].is_decided()) continue;
    if (exact == nullptr) {
      radii[i] = radii_from(balls[i], expected.mid, actual, i);
    } else if (!have_same_bits(*exact, actual, i)) {
      radii[i] = INFINITY;
    }
  }
  return radii;
}

}  // namespace irvet
