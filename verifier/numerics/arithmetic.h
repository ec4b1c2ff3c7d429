#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include "verifier/numerics/array.h"
#include "verifier/numerics/numerics.h"

namespace irvet {

/// Round is to even.
enum class Unary : uint8_t {
  Abs,
  Ceil,
  Cos,
  Erf,
  Exp,
  Floor,
  IsInf,
  IsNaN,
  Log,
  Neg,
  Not,
  Relu,
  Round,
  Sigmoid,
  Sign,
  Sin,
  Softplus,
  Sqrt,
  Tanh,
};

/// Integers wrap. Div truncates integers; Mod has the sign of the divisor and Fmod that of the dividend.
/// Min and Max propagate NaN. The exponent of Pow may have another dtype.
enum class Binary : uint8_t { Add, Sub, Mul, Div, Mod, Fmod, Pow, Min, Max, And, Or, Xor };

enum class Comparison : uint8_t { Equal, Less, LessOrEqual };

/// Over no elements each gives its identity: 0, 1, or the dtype's highest or lowest value (infinite for floats).
enum class Reduction : uint8_t { Sum, Product, Min, Max };

/// One entry for each spatial axis. Padding is explicit and is zeros.
struct ConvGeometry {
  Sizes strides;
  Sizes dilations;
  Sizes pads_begin;
  Sizes output_sizes;
  int64_t groups = 1;
};

struct ArithmeticOptions {
  /// None for a concrete run, which rounds each primitive to its dtype. Otherwise a bounded run with this budget.
  std::optional<Numerics> bounds;
  /// The scalar path defines meaning; the Highway path does the work.
  bool simd = true;
  /// The run to be judged adds up 16-bit floats in f32, as ours and ONNX Runtime's do, so long sums get tighter bounds.
  bool wide_sums = false;
};

/// The primitives that operators are made of. Each carries its own rule for the error radius, so a kernel that is
/// written with them serves concrete and bounded runs alike.
///
/// Operands of one call have one dtype unless stated, and element-wise ones broadcast. Axes are not negative.
/// Where ONNX leaves a result open (an integer over 0, a float cast beyond an integer's range, overflow of i32, i64 or
/// an integer sum), a concrete run gives some value and a bounded run gives an undecided element.
class Arithmetic {
 public:
  explicit Arithmetic(ArithmeticOptions options = {}) : options_(options) {}

  bool is_bounded() const { return options_.bounds.has_value(); }

  /// An input or a constant of the program.
  Array leaf(const Tensor& tensor) const;
  /// A number from an operator's definition or attributes, as rank 0.
  Array scalar(DType dtype, double value) const;
  /// A result that the operator's specification leaves open.
  Array unspecified(DType dtype, Sizes shape) const;

  Array unary(Unary function, const Array& x) const;
  Array binary(Binary function, const Array& a, const Array& b) const;
  Array compare(Comparison comparison, const Array& a, const Array& b) const;
  Array where(const Array& condition, const Array& if_true, const Array& if_false) const;
  Array cast(const Array& x, DType to) const;

  /// A monotone float function, for operators outside the lists above. Runtimes may be `ulps` away from it.
  Array monotone(const Array& x, const std::function<double(double)>& function, double ulps) const;

  Array add(const Array& a, const Array& b) const { return binary(Binary::Add, a, b); }
  Array sub(const Array& a, const Array& b) const { return binary(Binary::Sub, a, b); }
  Array mul(const Array& a, const Array& b) const { return binary(Binary::Mul, a, b); }
  Array div(const Array& a, const Array& b) const { return binary(Binary::Div, a, b); }

  /// The reduced axes stay, with size 1.
  Array reduce(Reduction reduction, const Array& x, std::span<const int64_t> axes) const;
  /// The mean square distance from `mean`, with a radius that also covers runtimes that use E[x^2] - E[x]^2.
  Array variance(const Array& x, const Array& mean, std::span<const int64_t> axes) const;
  /// The i64 indices of the `count` largest or smallest elements along an axis, best first. Among equals the first
  /// wins, or the last. An index is undecided if rounding could change it.
  Array best_indices(const Array& x, int64_t axis, int64_t count, bool largest, bool last_wins) const;

  /// [..., m, k] by [..., k, n], with the leading axes broadcast.
  Array matmul(const Array& a, const Array& b) const;
  /// x is [n, c, spatial...] and the weights are [m, c / groups, kernel...].
  Array conv(const Array& x, const Array& weights, const ConvGeometry& geometry) const;

  /// Rounds floats to even, adds the integer zero point and saturates to its dtype. Unlike Round, an element that
  /// straddles a boundary stays decided, to within one step.
  Array quantize(const Array& scaled, const Array& zero_point) const;

  /// x as an exact number, for a shift that cancels, such as Softmax's maximum. Undecided elements stay so.
  Array as_exact(const Array& x) const;
  /// x, undecided wherever `other` is, which broadcasts to it.
  Array undecided_where(const Array& x, const Array& other) const;

 private:
  ArithmeticOptions options_;
};

}  // namespace irvet
