// The primitives of Arithmetic that work along axes.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>
#include <vector>

#include "verifier/numerics/arithmetic.h"
#include "verifier/numerics/balls.h"
#include "verifier/numerics/movement.h"
#include "verifier/numerics/simd.h"
#include "verifier/numerics/values.h"
#include "verifier/tensor/lanes.h"

namespace irvet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The flat indices of the elements that make one result.
struct Line {
  int64_t first;
  int64_t count;
  int64_t step;

  int64_t operator[](int64_t i) const { return first + i * step; }
};

/// An array seen as [outer, count, inner], to be reduced along the middle.
struct Lines {
  int64_t outer;
  int64_t count;
  int64_t inner;

  /// The axes from `first` up to `end` are the middle.
  static Lines of(std::span<const int64_t> shape, int64_t first, int64_t end) {
    return {element_count(shape.first(first)), element_count(shape.subspan(first, end - first)),
            element_count(shape.subspan(end))};
  }

  /// Calls `visit` with each result's index and its line.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for (int64_t block = 0; block < outer && inner > 0; ++block) {
      for (int64_t i = 0; i < inner; ++i) visit(block * inner + i, Line{block * count * inner + i, count, inner});
    }
  }
};

Binary step_of(Reduction reduction) {
  constexpr std::array kSteps{Binary::Add, Binary::Mul, Binary::Min, Binary::Max};
  return kSteps[static_cast<size_t>(reduction)];
}

double identity_of(Reduction reduction, DType dtype) {
  if (reduction == Reduction::Min) return is_float(dtype) ? kInfinity : highest_value(dtype);
  if (reduction == Reduction::Max) return is_float(dtype) ? -kInfinity : lowest_value(dtype);
  return reduction == Reduction::Sum ? 0 : 1;
}

/// Floats are accumulated in f64.
template <class T>
T fold(Binary step, DType dtype, std::span<const T> lanes, Line line) {
  std::conditional_t<std::is_integral_v<T>, int64_t, double> total = lanes[line[0]];
  for (int64_t i = 1; i < line.count; ++i) {
    if constexpr (std::is_integral_v<T>) {
      total = value_of(step, dtype, total, lanes[line[i]]);
    } else {
      total = step == Binary::Add ? total + lanes[line[i]] : value_of(step, total, lanes[line[i]]);
    }
  }
  return static_cast<T>(total);
}

Tensor reduced_values(Reduction reduction, const Tensor& x, const Lines& lines, Sizes shape, bool simd) {
  Tensor result = Tensor::uninitialized(x.dtype(), std::move(shape));
  with_lane(x.dtype(), [&]<class T>(T) {
    const std::span<T> out = result.mutable_lanes<T>();
    if constexpr (std::is_same_v<T, float>) {
      if (simd && simd::reduce(reduction, x.lanes<T>(), lines.count, lines.inner, out)) return;
    }
    lines.for_each([&](int64_t i, Line line) { out[i] = fold(step_of(reduction), x.dtype(), x.lanes<T>(), line); });
  });
  round_narrow_lanes(result);
  return result;
}

/// `exact` is cleared if the result may be rounded.
Ball sum_along(const Balls& balls, Line line, const Precision& precision, bool& exact) {
  SumTerms terms{.count = static_cast<double>(line.count)};
  double magnitude = 0;
  double drift = 0;
  double finite_magnitude = 0;
  double quantum = kInfinity;
  for (int64_t i = 0; i < line.count; ++i) {
    const Ball term = balls[line[i]];
    terms.sum += term.mid;
    terms.squares += term.mid * term.mid;
    terms.radius_squares += term.radius * term.radius;
    magnitude += std::abs(term.mid);
    drift += term.radius;
    if (!std::isinf(term.mid)) finite_magnitude += std::abs(term.mid) + term.reach();
    if (exact) quantum = std::min(quantum, quantum_of(term.mid));
  }
  if (std::isinf(terms.sum) && drift < kUndecided && finite_magnitude <= precision.largest) return {terms.sum, 0};
  terms.magnitude_squared = magnitude * magnitude;
  terms.drift_squared = drift * drift;
  const Ball sum = sum_ball(terms, precision);
  exact = exact && (!sum.is_decided() || precision.unit == 0 || is_exact_sum(terms, quantum, precision));
  return sum;
}

Ball product_along(const Balls& balls, Line line, const Precision& precision, bool& exact) {
  Ball product{1, 0};
  // A runtime may meet all the large factors first, or all the small ones.
  double largest_part = 1;
  double smallest_part = 1;
  for (int64_t i = 0; i < line.count; ++i) {
    const Ball factor = balls[line[i]];
    exact = exact && is_exact_result(Binary::Mul, product, factor, precision);
    product = binary_ball(Binary::Mul, product, factor, {.are_one = true}, precision);
    largest_part *= std::max(1.0, std::abs(factor.mid) + factor.reach());
    if (factor.mid != 0) smallest_part *= std::min(1.0, std::abs(factor.mid));
  }
  if (!(largest_part <= precision.largest)) return {product.mid, kUndecided};
  if (smallest_part * precision.unit >= precision.tiny) return product;
  exact = false;
  return {product.mid, product.radius + largest_part * precision.tiny};
}

Ball reduced_ball(Reduction reduction, const Balls& balls, Line line, const Precision& precision, bool& exact) {
  if (reduction == Reduction::Sum) return sum_along(balls, line, precision, exact);
  if (reduction == Reduction::Product) return product_along(balls, line, precision, exact);
  Ball extreme = balls[line[0]];
  for (int64_t i = 1; i < line.count; ++i)
    extreme = binary_ball(step_of(reduction), extreme, balls[line[i]], {}, precision);
  return extreme;
}

/// Runtimes accumulate integers in doubles or saturate, so a sum or product is open unless it is well in range.
double integer_radius(Reduction reduction, DType dtype, const Balls& balls, Line line) {
  bool exact = false;
  const Ball estimate = reduced_ball(reduction, balls, line, {}, exact);
  if (reduction == Reduction::Min || reduction == Reduction::Max) return estimate.radius;
  bool fits = fits_integer(dtype, estimate) && std::abs(estimate.mid) <= 0x1p53;
  for (int64_t i = 0; i < line.count; ++i) fits = fits && std::abs(balls[line[i]].mid) <= 0x1p53;
  return fits ? estimate.radius : kUndecided;
}

Array reduce_lines(Reduction reduction, const Array& x, const Lines& lines, Sizes shape,
                   const ArithmeticOptions& options) {
  if (!options.bounds) return {x.dtype, reduced_values(reduction, x.mid, lines, std::move(shape), options.simd)};
  const Precision precision = Precision::of(x.dtype, options);
  const Balls balls(x);
  bool exact = balls.are_exact();
  Array result;
  if (is_float(x.dtype)) {
    result = uninitialized_balls(x.dtype, std::move(shape), {});
    lines.for_each(
        [&](int64_t i, Line line) { set_ball(result, i, reduced_ball(reduction, balls, line, precision, exact)); });
  } else {
    result = {x.dtype, reduced_values(reduction, x.mid, lines, std::move(shape), false)};
    lines.for_each(
        [&](int64_t i, Line line) { set_radius(result, i, integer_radius(reduction, x.dtype, balls, line)); });
  }
  result.lineage = computed_lineage(x.lineage, exact, precision);
  return result;
}

/// Puts the best `count` positions of the line first in `order`. NaN is best, as in NumPy.
void rank_line(const Tensor& x, Line line, int64_t count, bool largest, bool last_wins, Sizes& order) {
  std::iota(order.begin(), order.end(), 0);
  with_lane(x.dtype(), [&]<class T>(T) {
    const auto is_better = [&](T a, T b) {
      if constexpr (std::is_integral_v<T>) {
        return a != b && value_of(largest ? Binary::Max : Binary::Min, x.dtype(), a, b) == a;
      } else {
        return !std::isnan(b) && (std::isnan(a) || (largest ? a > b : a < b));
      }
    };
    std::ranges::partial_sort(order, order.begin() + count, [&](int64_t i, int64_t j) {
      const T a = x.lanes<T>()[line[i]];
      const T b = x.lanes<T>()[line[j]];
      return is_better(a, b) || (!is_better(b, a) && (last_wins ? i > j : i < j));
    });
  });
}

/// Marks the places of `out` whose element could trade places with another.
void mark_close_ranks(const Balls& balls, Line line, const Sizes& order, bool largest, Line out, Array& result) {
  const auto ranked = [&](int64_t place) {
    const Ball ball = balls.settled(line[order[place]]);
    if (!ball.is_decided()) return Ball{0, kUndecided};
    return Ball{largest ? ball.mid : -ball.mid, ball.radius};
  };
  double highest_below = -kInfinity;
  for (int64_t place = line.count - 1; place >= 0; --place) {
    const Ball ball = ranked(place);
    const bool is_close = highest_below > ball.low() || highest_below == kInfinity || !ball.is_decided();
    if (place < out.count && is_close) set_radius(result, out[place], kUndecided);
    highest_below = std::max(highest_below, ball.high());
  }
  double lowest_above = kInfinity;
  for (int64_t place = 0; place < out.count; ++place) {
    const Ball ball = ranked(place);
    if (lowest_above < ball.high() || lowest_above == -kInfinity) set_radius(result, out[place], kUndecided);
    lowest_above = std::min(lowest_above, ball.low());
  }
}

}  // namespace

Array Arithmetic::reduce(Reduction reduction, const Array& x, std::span<const int64_t> axes) const {
  Sizes shape = x.shape();
  for (const int64_t axis : axes) shape[axis] = 1;
  if (x.size() == 0) return broadcast_to(scalar(x.dtype, identity_of(reduction, x.dtype)), shape);
  if (element_count(shape) == x.size()) {
    Array same = x;
    same.lineage.signed_zeros = false;
    return same;
  }

  const auto is_reduced = [&](int64_t axis) { return shape[axis] != x.shape()[axis]; };
  int64_t first = 0;
  int64_t end = x.rank();
  while (!is_reduced(first)) ++first;
  while (!is_reduced(end - 1)) --end;
  if (element_count(std::span(shape).subspan(first, end - first)) == 1) {
    return reduce_lines(reduction, x, Lines::of(x.shape(), first, end), std::move(shape), options_);
  }
  Sizes perm(x.rank());
  std::iota(perm.begin(), perm.end(), 0);
  std::stable_partition(perm.begin(), perm.end(), is_reduced);
  const Lines lines{1, x.size() / element_count(shape), element_count(shape)};
  return reduce_lines(reduction, transpose(x, perm), lines, std::move(shape), options_);
}

Array Arithmetic::variance(const Array& x, const Array& mean, std::span<const int64_t> axes) const {
  double count = 1;
  for (const int64_t axis : axes) count *= static_cast<double>(x.shape()[axis]);
  const Array distance = sub(x, mean);
  Array plain = div(reduce(Reduction::Sum, mul(distance, distance), axes), scalar(x.dtype, count));
  if (!is_bounded()) return plain;

  // Runtimes keep the statistics of 16-bit floats in f32.
  const Precision precision = Precision::of(x.dtype == DType::F64 ? DType::F64 : DType::F32, {});
  const Balls variances(plain);
  const Balls means(mean);
  ensure(mean.size() == plain.size(), "each variance has its mean");
  Array result = uninitialized_balls(x.dtype, plain.shape(), {.coarse = plain.lineage.coarse});
  for (int64_t i = 0; i < result.size(); ++i) {
    const double mean_square = means[i].mid * means[i].mid;
    const double cancellation = 2 * std::sqrt(count) * precision.unit * mean_square;
    const bool squares_fit = count * (variances[i].mid + mean_square) <= precision.largest / 2;
    set_ball(result, i, {variances[i].mid, squares_fit ? variances.radius(i) + cancellation : kUndecided});
  }
  return result;
}

Array Arithmetic::best_indices(const Array& x, int64_t axis, int64_t count, bool largest, bool last_wins) const {
  ensure(count >= 0 && count <= x.shape()[axis], "an axis has as many elements as are picked from it");
  Sizes shape = x.shape();
  shape[axis] = count;
  Array result{DType::I64, Tensor::uninitialized(DType::I64, std::move(shape)), std::nullopt, {.exact = true}};
  if (result.size() == 0) return result;

  const Lines lines = Lines::of(x.shape(), axis, axis + 1);
  Sizes order(lines.count);
  lines.for_each([&](int64_t i, Line line) {
    const Line out{i / lines.inner * count * lines.inner + i % lines.inner, count, lines.inner};
    rank_line(x.mid, line, count, largest, last_wins, order);
    for (int64_t place = 0; place < count; ++place) result.mid.mutable_lanes<int64_t>()[out[place]] = order[place];
    if (x.radius) mark_close_ranks(Balls(x), line, order, largest, out, result);
  });
  return result;
}

}  // namespace irvet
