#pragma once

#include <cstdint>

#include "verifier/tensor/tensor.h"

namespace irvet {

/// Calls `visit` with a zero of the dtype's lane type, so that a generic lambda can name the type.
template <class Visit>
decltype(auto) with_lane(DType dtype, const Visit& visit) {
  if (lane_of(dtype) == Lane::Float) return visit(float{});
  if (lane_of(dtype) == Lane::Double) return visit(double{});
  return visit(int64_t{});
}

/// The lane of an integer dtype or bool for a number: truncated and saturated, and 0 for NaN.
int64_t saturate_to(DType dtype, double value);

/// The number in a lane of an integer dtype or bool.
inline double int_value(DType dtype, int64_t lane) {
  return dtype == DType::U64 ? static_cast<double>(static_cast<uint64_t>(lane)) : static_cast<double>(lane);
}

}  // namespace irvet
