#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "verifier/support/error.h"
#include "verifier/tensor/tensor.h"

namespace irvet {

/// Visits the elements of a shape in row-major order, a row at a time, and tracks where each of N operands keeps them.
/// Axes that every operand stores in order are merged, so rows are as long as they can be.
template <size_t N>
class Walk {
 public:
  using Offsets = std::array<int64_t, N>;

  /// Axes are added from the innermost outwards, each with the operands' strides.
  void add_outer_axis(int64_t size, const Offsets& strides) {
    empty_ = empty_ || size == 0;
    if (size == 1 || empty_) return;
    if (axes_[0].size == 1) {
      axes_[0] = {size, strides};
    } else if (continues(axes_[rank_ - 1], strides)) {
      axes_[rank_ - 1].size *= size;
    } else {
      ensure(rank_ < kMaxAxes, "a tensor that fits in memory has few axes longer than 1");
      axes_[rank_++] = {size, strides};
    }
  }

  /// The walk over `shape` of dense operands that broadcast to it.
  static Walk broadcasting(std::span<const int64_t> shape, const std::array<std::span<const int64_t>, N>& operands) {
    Walk walk;
    // Strides could overflow in a shape that is empty, or is too large for its result to be allocated.
    const int64_t count = element_count(shape);
    walk.empty_ = count == 0 || count == std::numeric_limits<int64_t>::max();
    Offsets dense;
    dense.fill(1);
    for (size_t back = 1; back <= shape.size() && !walk.empty_; ++back) {
      Offsets strides{};
      for (size_t i = 0; i < N; ++i) {
        if (back > operands[i].size() || operands[i][operands[i].size() - back] == 1) continue;
        ensure(operands[i][operands[i].size() - back] == shape[shape.size() - back], "the operands broadcast");
        strides[i] = dense[i];
        dense[i] *= shape[shape.size() - back];
      }
      walk.add_outer_axis(shape[shape.size() - back], strides);
    }
    return walk;
  }

  int64_t row_length() const { return axes_[0].size; }
  /// The operands' strides within a row.
  const Offsets& steps() const { return axes_[0].strides; }

  /// Calls `visit(index, offsets)` with the flat index of each row's first element and its place in each operand.
  template <class Visit>
  void for_each_row(const Visit& visit) const {
    if (empty_) return;
    std::array<int64_t, kMaxAxes> position;
    for (size_t axis = 0; axis < rank_; ++axis) position[axis] = 0;
    Offsets offsets{};
    for (int64_t index = 0;; index += row_length()) {
      visit(index, offsets);
      size_t axis = 1;
      for (; axis < rank_ && ++position[axis] == axes_[axis].size; ++axis) {
        position[axis] = 0;
        for (size_t i = 0; i < N; ++i) offsets[i] -= (axes_[axis].size - 1) * axes_[axis].strides[i];
      }
      if (axis == rank_) return;
      for (size_t i = 0; i < N; ++i) offsets[i] += axes_[axis].strides[i];
    }
  }

  /// The same for each element.
  template <class Visit>
  void for_each(const Visit& visit) const {
    for_each_row([&](int64_t first, Offsets offsets) {
      for (int64_t index = first; index < first + row_length(); ++index) {
        visit(index, offsets);
        for (size_t i = 0; i < N; ++i) offsets[i] += steps()[i];
      }
    });
  }

  Walk() { axes_[0] = {1, {}}; }

 private:
  static constexpr size_t kMaxAxes = 40;

  struct Axis {
    int64_t size;
    Offsets strides;
  };

  static bool continues(const Axis& inner, const Offsets& strides) {
    for (size_t i = 0; i < N; ++i) {
      if (strides[i] != inner.size * inner.strides[i]) return false;
    }
    return true;
  }

  std::array<Axis, kMaxAxes> axes_;
  size_t rank_ = 1;
  bool empty_ = false;
};

}  // namespace irvet
