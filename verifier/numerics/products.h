#pragma once

#include <cstdint>

#include "verifier/numerics/arithmetic.h"

// Matrix products and convolutions of concrete tensors.
namespace irvet {

/// The right factor of a matrix product: a dense matrix, or the patches of a convolution's input.
template <class T>
struct RightFactor {
  const T* data;
  /// The distance in `data` from one row to the next, or from one channel to the next.
  int64_t stride;
  /// Null for a dense matrix. Otherwise [taps, columns]: the place in a channel that each tap of the kernel reads for
  /// each output, or -1 in the padding. The rows are then the taps of each channel in turn.
  const int64_t* places = nullptr;
  int64_t taps = 1;
  int64_t columns = 0;

  /// `count` elements of a row from column `first` on, in place or in `scratch`.
  const T* row(int64_t index, int64_t first, int64_t count, T* scratch) const {
    if (places == nullptr) return data + index * stride + first;
    const T* channel = data + index / taps * stride;
    const int64_t* place = places + index % taps * columns + first;
    for (int64_t i = 0; i < count; ++i) scratch[i] = place[i] < 0 ? T{} : channel[place[i]];
    return scratch;
  }
};

/// out[rows, columns] = left[rows, depth] by right[depth, columns]. No size is 0.
template <class T>
struct MatrixProduct {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  const T* left;
  RightFactor<T> right;
  T* out;
};

/// Shapes are as for Arithmetic. Floats are rounded to their dtype, and integers wrap.
Tensor matmul_values(const Tensor& a, const Tensor& b, bool simd);
Tensor conv_values(const Tensor& x, const Tensor& weights, const ConvGeometry& geometry, bool simd);

}  // namespace irvet
