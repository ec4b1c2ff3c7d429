#pragma once

#include <cstdint>

#include "verifier/numerics/arithmetic.h"

// What the element-wise primitives give on concrete values.
namespace irvet {

/// On one number, in f64. Predicates give 0 or 1.
double value_of(Unary function, double x);
double value_of(Binary function, double a, double b);

/// On one lane of an integer dtype or bool.
int64_t value_of(Unary function, DType dtype, int64_t x);
int64_t value_of(Binary function, DType dtype, int64_t a, int64_t b);

/// On tensors, rounded to the dtype.
Tensor values_of(Unary function, const Tensor& x, bool simd);
Tensor values_of(Binary function, const Tensor& a, const Tensor& b, bool simd);
Tensor values_of(Comparison comparison, const Tensor& a, const Tensor& b);
Tensor select_values(const Tensor& condition, const Tensor& if_true, const Tensor& if_false);
Tensor cast_values(const Tensor& x, DType to);

/// Rounds the lanes of a fresh f16 or bf16 tensor, which kernels fill with f32 results. Other dtypes need nothing.
void round_narrow_lanes(Tensor& tensor);

}  // namespace irvet
