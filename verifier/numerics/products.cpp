#include "verifier/numerics/products.h"

#include <algorithm>
#include <array>
#include <type_traits>
#include <vector>

#include "verifier/numerics/movement.h"
#include "verifier/numerics/simd.h"
#include "verifier/numerics/values.h"
#include "verifier/numerics/walk.h"
#include "verifier/tensor/lanes.h"

namespace irvet {
namespace {

/// Floats are accumulated in f64.
template <class T>
void multiply_plainly(const MatrixProduct<T>& product) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  constexpr int64_t kBlock = 64;
  std::array<T, kBlock> scratch;
  std::vector<Sum> sums;
  for (int64_t first = 0; first < product.columns; first += kBlock) {
    const int64_t width = std::min(kBlock, product.columns - first);
    sums.assign(product.rows * width, 0);
    for (int64_t k = 0; k < product.depth; ++k) {
      const T* right = product.right.row(k, first, width, scratch.data());
      for (int64_t i = 0; i < product.rows; ++i) {
        const auto left = static_cast<Sum>(product.left[i * product.depth + k]);
        for (int64_t j = 0; j < width; ++j) sums[i * width + j] += left * static_cast<Sum>(right[j]);
      }
    }
    for (int64_t i = 0; i < product.rows; ++i)
      std::copy_n(&sums[i * width], width, product.out + i * product.columns + first);
  }
}

template <class T>
void multiply(const MatrixProduct<T>& product, bool simd) {
  if constexpr (std::is_floating_point_v<T>) {
    if (simd) return simd::multiply(product);
  }
  multiply_plainly(product);
}

Tensor finished(Tensor sums) {
  round_narrow_lanes(sums);
  if (is_int(sums.dtype())) {
    for (int64_t& lane : sums.mutable_lanes<int64_t>()) lane = wrap_to(sums.dtype(), lane);
  }
  return sums;
}

/// RightFactor's `places`.
Tensor patch_places(std::span<const int64_t> input, std::span<const int64_t> kernel, const ConvGeometry& geometry) {
  Tensor places = Tensor::filled(DType::I64, {1, 1}, 0);
  for (size_t axis = 0; axis < input.size(); ++axis) {
    const int64_t taps = places.shape()[0];
    const int64_t outputs = places.shape()[1];
    Tensor wider = Tensor::uninitialized(DType::I64, {taps * kernel[axis], outputs * geometry.output_sizes[axis]});
    int64_t* out = wider.mutable_lanes<int64_t>().data();
    for (int64_t tap = 0; tap < taps * kernel[axis]; ++tap) {
      const int64_t start = tap % kernel[axis] * geometry.dilations[axis] - geometry.pads_begin[axis];
      for (const int64_t outer : places.lanes<int64_t>().subspan(tap / kernel[axis] * outputs, outputs)) {
        for (int64_t i = 0; i < geometry.output_sizes[axis]; ++i) {
          const int64_t place = start + i * geometry.strides[axis];
          *out++ = outer < 0 || place < 0 || place >= input[axis] ? -1 : outer * input[axis] + place;
        }
      }
    }
    places = std::move(wider);
  }
  return places;
}

bool reads_in_order(const Tensor& places, int64_t channel_size) {
  bool in_order = places.shape()[0] == 1 && places.size() == channel_size;
  for (int64_t i = 0; in_order && i < places.size(); ++i) in_order = places.lanes<int64_t>()[i] == i;
  return in_order;
}

}  // namespace

Tensor matmul_values(const Tensor& a, const Tensor& b, bool simd) {
  ensure(a.rank() >= 2 && b.rank() >= 2 && a.dtype() == b.dtype(), "a product has two matrices of one dtype");
  const int64_t rows = a.shape()[a.rank() - 2];
  const int64_t depth = a.shape().back();
  const int64_t columns = b.shape().back();
  ensure(b.shape()[b.rank() - 2] == depth, "the inner sizes of a product agree");
  const Sizes left_batch(a.shape().begin(), a.shape().end() - 2);
  const Sizes right_batch(b.shape().begin(), b.shape().end() - 2);
  const Sizes batch = broadcast_sizes(left_batch, right_batch);
  Sizes shape = batch;
  shape.insert(shape.end(), {rows, columns});
  if (a.size() == 0 || b.size() == 0) return Tensor::filled(a.dtype(), std::move(shape), 0);

  Tensor result = Tensor::uninitialized(a.dtype(), std::move(shape));
  with_lane(a.dtype(), [&]<class T>(T) {
    const T* left = a.lanes<T>().data();
    const T* right = b.lanes<T>().data();
    T* out = result.mutable_lanes<T>().data();
    if (element_count(right_batch) == 1)
      return multiply<T>({a.size() / depth, depth, columns, left, {right, columns}, out}, simd);
    Walk<2>::broadcasting(batch, {left_batch, right_batch}).for_each([&](int64_t i, const auto& at) {
      const RightFactor<T> matrix{right + at[1] * depth * columns, columns};
      multiply<T>({rows, depth, columns, left + at[0] * rows * depth, matrix, out + i * rows * columns}, simd);
    });
  });
  return finished(std::move(result));
}

Tensor conv_values(const Tensor& x, const Tensor& weights, const ConvGeometry& geometry, bool simd) {
  const int64_t groups = geometry.groups;
  ensure(
      x.dtype() == weights.dtype() && x.shape()[1] == weights.shape()[1] * groups && weights.shape()[0] % groups == 0,
      "the weights of a convolution fit its input");
  Sizes shape{x.shape()[0], weights.shape()[0]};
  shape.insert(shape.end(), geometry.output_sizes.begin(), geometry.output_sizes.end());
  if (weights.size() == 0 || element_count(shape) == 0) return Tensor::filled(x.dtype(), std::move(shape), 0);

  Tensor result = Tensor::uninitialized(x.dtype(), std::move(shape));
  const auto input = std::span(x.shape()).subspan(2);
  const int64_t channel_size = element_count(input);
  const Tensor places = patch_places(input, std::span(weights.shape()).subspan(2), geometry);
  const int64_t* patches = reads_in_order(places, channel_size) ? nullptr : places.lanes<int64_t>().data();
  const int64_t rows = weights.shape()[0] / groups;
  const int64_t depth = weights.size() / weights.shape()[0];
  const int64_t columns = places.shape()[1];
  with_lane(x.dtype(), [&]<class T>(T) {
    for (int64_t part = 0; part < x.shape()[0] * groups; ++part) {
      const T* filters = &weights.lanes<T>()[part % groups * rows * depth];
      const T* channels = x.lanes<T>().data() + part * weights.shape()[1] * channel_size;
      const RightFactor<T> right{channels, channel_size, patches, places.shape()[0], columns};
      multiply<T>({rows, depth, columns, filters, right, &result.mutable_lanes<T>()[part * rows * columns]}, simd);
    }
  });
  return finished(std::move(result));
}

}  // namespace irvet
