#pragma once

#include <cstdint>
#include <span>

#include "verifier/numerics/array.h"

// Data movement. These move radii along with values, so one kernel serves every dtype and both modes.
namespace irvet {

Array reshape(const Array& x, Sizes shape);

/// Element `i` of the result is element `offset + dot(i, strides)` of x. Strides may be 0 or negative.
Array strided(const Array& x, Sizes shape, std::span<const int64_t> strides, int64_t offset = 0);

Array transpose(const Array& x, std::span<const int64_t> perm);
Array broadcast_to(const Array& x, const Sizes& shape);

/// `count` indices of one axis, from `start` on.
Array slice(const Array& x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);

/// Flat element `i` of the result is flat element `indices[i]` of x, or the one-element `fill` where that is -1.
Array gather(const Array& x, Sizes shape, std::span<const int64_t> indices, const Array* fill = nullptr);

/// The same along one axis: whole slices are picked, and the axis gets the size of `indices`.
Array take(const Array& x, int64_t axis, std::span<const int64_t> indices, const Array* fill = nullptr);

Array concat(std::span<const Array> parts, int64_t axis);

/// The shape of a broadcast between two shapes that allow one.
Sizes broadcast_sizes(const Sizes& a, const Sizes& b);

}  // namespace irvet
