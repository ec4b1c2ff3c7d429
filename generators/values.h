#pragma once

#include <cstdint>

#include "verifier/ops/proposal.h"
#include "verifier/support/random.h"
#include "verifier/tensor/tensor.h"

// Drawing the elements of constants and inputs.
namespace irvet {

enum class Profile : uint8_t {
  Normal,   ///< Both signs, around 1 in size.
  Dyadic,   ///< Few distinct halves, so that ties occur and nothing is rounded.
  Special,  ///< Zeros, limits and infinities among ordinary values.
  Large,    ///< Up to beyond the range of f16.
  Tiny,     ///< Small enough for an epsilon to matter.
  Positive,
  Negative,
};

Tensor draw_tensor(Random& random, DType dtype, Sizes shape, Profile profile, Domain domain = Domain::Any);

/// Integers in [low, high].
Tensor draw_between(Random& random, DType dtype, Sizes shape, int64_t low, int64_t high);

/// One value throughout, of the kind that rewrites test for: 0, 1, -1, 2, a half. With `extreme`, rather a limit of
/// some dtype, an infinity, or a value too small or too large for f16.
Tensor draw_uniform(Random& random, DType dtype, Sizes shape, bool extreme, Domain domain = Domain::Any);

/// The tensor's elements in another dtype and shape, repeated or cut short.
Tensor refill(const Tensor& tensor, DType dtype, Sizes shape);

/// The tensor with one element taken from a scalar of its dtype.
Tensor with_element(const Tensor& tensor, int64_t index, const Tensor& scalar);

/// Whether it has elements, and they are all alike.
bool is_uniform(const Tensor& tensor);

bool is_in_domain(const Tensor& tensor, Domain domain);

/// Holds an element of any dtype exactly.
using Number = long double;

Number number_at(const Tensor& tensor, int64_t index);
std::vector<Number> numbers_of(const Tensor& tensor);
/// The nearest value of a float dtype. For any other, the number is truncated and saturates, and a NaN is 0.
Number nearest_in(DType dtype, Number value);
/// Of the values that `nearest_in` gives.
Tensor tensor_of(DType dtype, Sizes shape, std::span<const Number> values);

}  // namespace irvet
