#pragma once

#include <cstdint>
#include <span>

#include "verifier/numerics/arithmetic.h"
#include "verifier/numerics/ball.h"
#include "verifier/numerics/products.h"

namespace irvet {

/// One operand along a row of results. The step is 1, or 0 where it is broadcast.
template <class T>
struct Row {
  const T* data;
  int64_t step;

  T operator[](int64_t index) const { return data[index * step]; }
};

/// The Highway kernels, for the best instruction set of the machine. Each leaves to the scalar path what it does not
/// cover. An element's result never depends on its position or its neighbours.
namespace simd {

enum class Coverage : uint8_t {
  None,
  AllButNaN,  ///< Results that are NaN may be outside the kernel's range, and must be computed again.
  All,
};

/// Bit-identical to the scalar path, except that Erf, Exp, Log, Sigmoid and Tanh in f32 are within kFunctionUlps.
Coverage unary(Unary function, std::span<const float> x, std::span<float> out);
Coverage unary(Unary function, std::span<const double> x, std::span<double> out);
inline constexpr int kFunctionUlps = 4;

/// Gives the number of leading results that it wrote, bit-identical to the scalar path's.
int64_t binary(Binary function, Row<float> a, Row<float> b, std::span<float> out);
int64_t binary(Binary function, Row<double> a, Row<double> b, std::span<double> out);

struct BallRow {
  Row<double> mids;
  Row<double> radii;

  Ball operator[](int64_t index) const { return {mids[index], radii[index]}; }
};

/// The same for binary_ball.
int64_t binary_balls(Binary function, BallRow a, BallRow b, const Operands& operands, const Precision& precision,
                     std::span<double> mids, double* radii);

/// rounded_ball of each number. It returns false, and its results mean nothing, unless all are 0 or normal.
bool leaf_balls(std::span<const float> x, const Precision& precision, double* mids, double* radii);

/// Reduces the middle of x, seen as [outer, count, inner], or returns false. Min and Max are bit-identical to the
/// scalar path; Sum accumulates in f64 as that does, but in another order.
bool reduce(Reduction reduction, std::span<const float> x, int64_t count, int64_t inner, std::span<float> out);

/// Accumulates in the lane type, with fused multiply-add where there is one, so it stays within the radius of a sum.
void multiply(const MatrixProduct<float>& product);
void multiply(const MatrixProduct<double>& product);

}  // namespace simd
}  // namespace irvet
