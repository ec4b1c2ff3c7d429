#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/support/bytes.h"
#include "verifier/tensor/dtype.h"

namespace irvet {

/// A concrete shape, or any other list of integers.
using Sizes = std::vector<int64_t>;

/// The product of the sizes. It saturates instead of overflowing.
int64_t element_count(std::span<const int64_t> shape);

/// Row-major strides, in elements.
Sizes strides_of(std::span<const int64_t> shape);

/// How a dtype's elements are held in memory, so that kernels come in three kinds and not one for each:
/// f64 as `double`; the other floats as `float`; bool and the integers as `int64_t` (u64 by its bits).
enum class Lane : uint8_t { Float, Double, Int };

constexpr Lane lane_of(DType dtype) {
  if (dtype == DType::F64) return Lane::Double;
  return is_float(dtype) ? Lane::Float : Lane::Int;
}

/// A dense row-major tensor. Copies share the elements, which never change once the tensor has been copied.
/// Every element is a value of the dtype. Elements live in the thread's workspace (workspace.h).
///
/// A large constant is stored instead: it shares its elements at their own width, often with a mapped file. Only
/// `lanes` widens them, for that copy of the tensor and while it lives. So code that computes with a program's constant
/// takes a copy first.
class Tensor {
 public:
  /// An f32 tensor of shape [0].
  Tensor();

  /// The maker fills `mutable_lanes` before the first copy.
  static Tensor uninitialized(DType dtype, Sizes shape);
  static Tensor filled(DType dtype, Sizes shape, double value);
  /// Values are rounded to a float dtype; for an integer dtype they are truncated and saturate.
  static Tensor from_doubles(DType dtype, Sizes shape, std::span<const double> values);
  /// Values are wrapped to an integer dtype, or rounded to a float one.
  static Tensor from_ints(DType dtype, Sizes shape, std::span<const int64_t> values);
  /// From little-endian elements of the dtype's own width. Throws InputError if the length is wrong.
  static Tensor from_bytes(DType dtype, Sizes shape, std::string_view bytes);
  /// The same, but stored if there are many.
  static Tensor constant(DType dtype, Sizes shape, std::string_view bytes);
  static Tensor stored(DType dtype, Sizes shape, const Bytes& bytes);
  static Tensor scalar(DType dtype, double value) { return filled(dtype, {}, value); }
  /// An i64 vector, such as axes or a shape.
  static Tensor list(const Sizes& values);

  DType dtype() const { return dtype_; }
  const Sizes& shape() const { return shape_; }
  int64_t rank() const { return static_cast<int64_t>(shape_.size()); }
  int64_t size() const { return size_; }

  /// T is the dtype's lane type.
  template <class T>
  std::span<const T> lanes() const {
    if (!data_ && stored_) [[unlikely]]
      data_ = widened().data_;
    return {static_cast<const T*>(data_.get()), static_cast<size_t>(size_)};
  }
  template <class T>
  std::span<T> mutable_lanes() {
    return {static_cast<T*>(data_.get()), static_cast<size_t>(size_)};
  }

  /// One element of any dtype, by its flat index.
  double as_double(int64_t index) const;
  int64_t as_int(int64_t index) const;
  std::vector<double> to_doubles() const;
  Sizes to_ints() const;
  std::string to_bytes() const;
  /// The same, but shared if the tensor is stored.
  Bytes bytes() const;

  bool is_stored() const { return stored_ != nullptr; }
  /// A copy that has lanes, and is not stored. Throws OutOfMemory.
  Tensor widened() const;

  /// The same elements under another shape with as many.
  Tensor reshaped(Sizes shape) const;

  /// Same dtype, shape and bits, except that all NaNs are alike. So 0 and -0 differ.
  bool operator==(const Tensor& other) const;
  /// Agrees with ==. A large tensor is sampled.
  uint64_t hash() const;
  /// A hash of every element's bits, which holds for this build only. A stored tensor remembers it.
  uint64_t digest() const;

 private:
  struct Stored;

  Tensor(DType dtype, Sizes shape);

  DType dtype_;
  Sizes shape_;
  int64_t size_;
  mutable std::shared_ptr<void> data_;
  std::shared_ptr<const Stored> stored_;
};

/// One element, in the fewest digits that read back to it: `1.5`, `-0`, `nan`, `-inf`, `true`.
std::string element_text(const Tensor& tensor, int64_t index);

}  // namespace irvet
