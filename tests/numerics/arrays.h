#pragma once

#include <cmath>
#include <limits>
#include <vector>

#include "verifier/numerics/arithmetic.h"
#include "verifier/support/random.h"

namespace irvet {

inline constexpr double kInf = std::numeric_limits<double>::infinity();
inline constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

inline Tensor vector_of(const std::vector<double>& values, DType dtype = DType::F32) {
  return Tensor::from_doubles(dtype, {std::ssize(values)}, values);
}

/// 0, 1, 2 and so on.
inline Tensor counting(const Sizes& shape, DType dtype = DType::F32) {
  std::vector<double> values(element_count(shape));
  for (size_t i = 0; i < values.size(); ++i) values[i] = static_cast<double>(i);
  return Tensor::from_doubles(dtype, shape, values);
}

inline Tensor normal_tensor(Random& random, DType dtype, const Sizes& shape, double scale = 1, double offset = 0) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = offset + scale * random.normal();
  return Tensor::from_doubles(dtype, shape, values);
}

inline Arithmetic bounded(Numerics budget = Numerics::Rounding) { return Arithmetic({.bounds = budget}); }

inline std::vector<double> values(const Array& x) { return x.mid.to_doubles(); }

inline std::vector<double> radii(const Array& x) {
  return x.radius ? x.radius->to_doubles() : std::vector<double>(x.size(), 0);
}

}  // namespace irvet
