#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "verifier/numerics/array.h"
#include "verifier/numerics/ball.h"

// The arrays of a bounded run, seen as balls.
namespace irvet {

/// Reads the elements of an array of any dtype, which must outlive it.
class Balls {
 public:
  explicit Balls(const Array& array)
      : tensor_(array.mid),
        mids_(array.mid.dtype() == DType::F64 ? array.mid.lanes<double>().data() : nullptr),
        radii_(array.radius ? array.radius->lanes<double>().data() : nullptr),
        exact_(array.lineage.exact || !array.radius) {}

  Ball operator[](int64_t index) const {
    return {mids_ != nullptr ? mids_[index] : tensor_.as_double(index), radius(index)};
  }
  double radius(int64_t index) const { return radii_ != nullptr ? radii_[index] : 0; }
  /// The element as steps and comparisons see it.
  Ball settled(int64_t index) const { return (*this)[index].settled(exact_); }
  bool are_exact() const { return exact_; }

 private:
  const Tensor& tensor_;
  const double* mids_;
  const double* radii_;
  bool exact_;
};

/// A float array of a bounded run, for its maker to fill with `set_ball`.
inline Array uninitialized_balls(DType dtype, Sizes shape, Lineage lineage) {
  Tensor radius = Tensor::uninitialized(DType::F64, shape);
  return {dtype, Tensor::uninitialized(DType::F64, std::move(shape)), std::move(radius), lineage};
}

inline void set_ball(Array& array, int64_t index, Ball ball) {
  array.mid.mutable_lanes<double>()[index] = ball.mid;
  array.radius->mutable_lanes<double>()[index] = ball.radius;
}

/// Sets one radius of a fresh array. The radii are only stored once one of them is not 0.
inline void set_radius(Array& array, int64_t index, double radius) {
  if (radius == 0 && !array.radius) return;
  if (!array.radius) array.radius = Tensor::filled(DType::F64, array.shape(), 0);
  array.radius->mutable_lanes<double>()[index] = radius;
}

/// The lineage of a result that was computed from arrays of the given lineage.
inline Lineage computed_lineage(Lineage operands, bool exact, const Precision& precision) {
  return {.exact = exact, .coarse = operands.coarse || precision.is_coarse()};
}

/// Whether an integer result, estimated in f64, surely fits the dtype.
inline bool fits_integer(DType dtype, Ball estimate) {
  const double margin = bit_width(dtype) == 64 ? 1 - 0x1p-40 : 1;
  return estimate.low() >= margin * lowest_value(dtype) && estimate.high() <= margin * highest_value(dtype);
}

}  // namespace irvet
