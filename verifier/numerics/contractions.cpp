// The primitives of Arithmetic that sum products. Their radii are sums of products too, so the same kernels give them.
#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "verifier/numerics/arithmetic.h"
#include "verifier/numerics/balls.h"
#include "verifier/numerics/products.h"
#include "verifier/numerics/values.h"

namespace irvet {
namespace {

/// MatMul or Conv, as a function that is linear in each operand.
struct Contraction {
  /// Null for MatMul.
  const ConvGeometry* geometry;
  int64_t terms;
  bool simd;

  Tensor operator()(const Tensor& a, const Tensor& b) const {
    return geometry != nullptr ? conv_values(a, b, *geometry, simd) : matmul_values(a, b, simd);
  }
};

double largest_magnitude(const Tensor& x) {
  double largest = 0;
  for (const double value : x.lanes<double>()) largest = std::max(largest, std::abs(value));
  return largest;
}

/// Integers take the f64 kernels when no partial sum can be rounded.
Tensor contracted_values(const Contraction& contract, const Tensor& a, const Tensor& b) {
  if (is_float(a.dtype()) || !contract.simd) return contract(a, b);
  const Tensor left = cast_values(a, DType::F64);
  const Tensor right = cast_values(b, DType::F64);
  const double bound = largest_magnitude(left) * largest_magnitude(right) * static_cast<double>(contract.terms);
  return bound < 0x1p53 ? cast_values(cast_values(contract(left, right), DType::I64), a.dtype()) : contract(a, b);
}

/// `mid^2 + reach^2` for each element. The second term stands for the product of two operands' errors.
Tensor widened_squares(const Array& x) {
  const Balls balls(x);
  Tensor squares = Tensor::uninitialized(DType::F64, x.shape());
  const std::span<double> out = squares.mutable_lanes<double>();
  for (int64_t i = 0; i < x.size(); ++i) {
    const Ball ball = balls[i];
    out[i] = ball.mid * ball.mid + ball.reach() * ball.reach();
  }
  return squares;
}

/// Whether no radius is more than `share` of its element, as with weights that come straight from a constant.
bool has_relative_radii(const Array& x, double share) {
  const Balls balls(x);
  for (int64_t i = 0; i < x.size(); ++i) {
    if (!(balls.radius(i) <= share * std::abs(balls[i].mid))) return false;
  }
  return true;
}

/// The largest power of two that divides every element.
double common_quantum(const Array& x) {
  double quantum = std::numeric_limits<double>::infinity();
  for (const double mid : x.mid.lanes<double>()) quantum = std::min(quantum, quantum_of(mid));
  return quantum;
}

/// Of symmetric per-tensor int8. It is infinite if some element is, or is undecided.
double int8_step(const Array& x) {
  const Balls balls(x);
  double largest = 0;
  for (int64_t i = 0; i < x.size(); ++i) {
    largest = std::max(largest, balls[i].is_decided() ? std::abs(balls[i].mid) + balls[i].reach() : kUndecided);
  }
  return largest / 127;
}

/// Quantizers work in f32, where the span of all levels must not overflow, nor the step lose its digits.
bool is_usable_step(double step) {
  return step == 0 || (step >= std::numeric_limits<float>::min() && 255 * step <= std::numeric_limits<float>::max());
}

/// x after a trip through int8.
Array with_int8_error(const Array& x, double step) {
  const Balls balls(x);
  // An error that is uniform within half a step has a deviation of 0.29 steps, so this allows 5.5 deviations of a sum.
  const double radius = 0.4 * step;
  Array result{x.dtype, x.mid, std::nullopt, {.coarse = true}};
  for (int64_t i = 0; i < x.size(); ++i) {
    const bool stays_zero = balls[i].mid == 0 && balls.radius(i) == 0 && radius < kUndecided;
    set_radius(result, i, stays_zero ? 0 : std::hypot(balls.radius(i), radius));
  }
  return result;
}

/// For each result, what the rule for sums needs.
class ContractedTerms {
 public:
  ContractedTerms(const Contraction& contract, const Array& a, const Array& b, const Precision& precision)
      : count_(static_cast<double>(contract.terms)) {
    const auto squared = [&](const Tensor& x) { return values_of(Binary::Mul, x, x, contract.simd); };
    const Tensor left = cast_values(a.mid, DType::F64);
    Tensor right = cast_values(b.mid, DType::F64);
    sums_ = contract(left, right);
    right = squared(right);
    squares_ = contract(squared(left), right);
    if (a.radius) from_left_ = contract(squared(*a.radius), right);
    if (!b.radius) return;
    right = Tensor();
    const double share = precision.unit * (1 + 0x1p-20);
    if (has_relative_radii(b, share)) {
      right_share_squared_ = share * share;
    } else {
      from_right_ = contract(widened_squares(a), squared(*b.radius));
    }
  }

  const Tensor& sums() const { return sums_; }

  SumTerms operator[](int64_t i) const {
    const double sum = sums_.lanes<double>()[i];
    const double squares = squares_.lanes<double>()[i];
    const double left = from_left_ ? from_left_->lanes<double>()[i] : 0;
    const double right = from_right_ ? from_right_->lanes<double>()[i] : right_share_squared_ * squares;
    const double radius_squares = left + right;
    // If the terms all err by the same share of their size, so does the sum.
    const double drift_squared = radius_squares * (squares > 0 ? sum * sum / squares : count_);
    return {count_, sum, squares, count_ * squares, radius_squares, drift_squared};
  }

 private:
  double count_;
  Tensor sums_;
  Tensor squares_;
  std::optional<Tensor> from_left_;
  std::optional<Tensor> from_right_;
  /// Stands for `from_right_` where that would only be a multiple of `squares_`.
  double right_share_squared_ = 0;
};

Array bounded_contraction(const Contraction& contract, const Array& a, const Array& b, const Precision& precision) {
  const ContractedTerms terms(contract, a, b, precision);
  bool exact = Balls(a).are_exact() && Balls(b).are_exact();
  Array result{a.dtype, terms.sums()};
  if (is_float(a.dtype)) {
    const double quantum = exact ? common_quantum(a) * common_quantum(b) : 0;
    result.radius = Tensor::uninitialized(DType::F64, result.shape());
    for (int64_t i = 0; i < result.size(); ++i) {
      const Ball sum = sum_ball(terms[i], precision);
      result.radius->mutable_lanes<double>()[i] = sum.radius;
      exact = exact && (!sum.is_decided() || is_exact_sum(terms[i], quantum, precision));
    }
  } else {
    result.mid = cast_values(result.mid, a.dtype);
    for (int64_t i = 0; i < result.size(); ++i) {
      const Ball sum = sum_ball(terms[i], precision);
      const bool fits = terms[i].magnitude_squared < 0x1p106 && fits_integer(a.dtype, sum);
      set_radius(result, i, fits ? sum.radius : kUndecided);
    }
  }
  result.lineage = computed_lineage(a.lineage & b.lineage, exact, precision);
  return result;
}

Array contracted(const Contraction& contract, const Array& a, const Array& b, const ArithmeticOptions& options) {
  ensure(a.dtype == b.dtype, "the operands have one dtype");
  if (!options.bounds) return {a.dtype, contracted_values(contract, a.mid, b.mid)};
  const Precision precision = Precision::of(a.dtype, options);
  if (options.bounds != Numerics::Int8 || !is_float(a.dtype)) return bounded_contraction(contract, a, b, precision);
  const double a_step = int8_step(a);
  const double b_step = int8_step(b);
  Array result = bounded_contraction(contract, with_int8_error(a, a_step), with_int8_error(b, b_step), precision);
  // Every sum of levels is multiplied by both steps, even one that reads only padding.
  if (!is_usable_step(a_step) || !is_usable_step(b_step) || !is_usable_step(a_step * b_step)) {
    for (int64_t i = 0; i < result.size(); ++i) set_radius(result, i, kUndecided);
  }
  return result;
}

}  // namespace

Array Arithmetic::matmul(const Array& a, const Array& b) const {
  ensure(a.rank() >= 2, "a product has two matrices");
  return contracted({nullptr, a.shape().back(), options_.simd}, a, b, options_);
}

Array Arithmetic::conv(const Array& x, const Array& weights, const ConvGeometry& geometry) const {
  const int64_t terms = element_count(std::span(weights.shape()).subspan(1));
  return contracted({&geometry, terms, options_.simd}, x, weights, options_);
}

}  // namespace irvet
