#pragma once

#include <cstdint>
#include <span>

#include "verifier/numerics/movement.h"
#include "verifier/ops/kernel_call.h"

// The parts that kernels share.
namespace irvet::ops {

/// An axis or index that may count from the end, counted from the front.
inline int64_t from_front(int64_t index, int64_t size) { return index < 0 ? index + size : index; }
Sizes from_front(Sizes axes, int64_t rank);

/// `begin`, `begin + 1` and so on, up to `end`.
Sizes counting(int64_t begin, int64_t end);

/// Room for the indices of a tensor of this shape. Throws OutOfMemory where that tensor would.
Sizes index_buffer(const Sizes& shape);

/// The shape of this rank that is 1 on every axis but one.
Sizes along_axis(int64_t rank, int64_t axis, int64_t size);

/// An operand of one element, as rank 0.
inline Array as_scalar(const Array& x) { return reshape(x, {}); }

/// x in that dtype, with no rounding if it has it already.
Array converted(const Arithmetic& math, const Array& x, DType dtype);

/// x in the dtype of the call's result, as its `saturate` attribute says.
Array saturated_result(KernelCall& call, const Array& x);

/// x in f32 if it is a 16-bit float, for an operator whose inner sums would overflow where its result does not.
Array widened(const Arithmetic& math, const Array& x);

/// A sum of `count` terms, as their mean.
Array divided_by_count(const Arithmetic& math, const Array& sum, int64_t count);
/// The reduced axes stay, with size 1.
Array mean_over(const Arithmetic& math, const Array& x, std::span<const int64_t> axes);

/// x as one of the results that the specification allows: everywhere, or where the bool `open` is true.
Array left_open(const Arithmetic& math, const Array& x);
Array left_open(const Arithmetic& math, const Array& x, const Array& open);

/// Picks along an axis by indices that `best_indices` gave. An element is undecided where its index is.
Array take_best(const Arithmetic& math, const Array& x, int64_t axis, const Array& indices);

/// For each element of `indices`, the flat position in `shape` of that same place with the index put in on one axis.
/// Throws RunError for an index out of range.
Sizes positions_along(const Sizes& shape, int64_t axis, const Tensor& indices);

/// The index counted from the front. Throws RunError if it is out of range.
int64_t checked_index(int64_t index, int64_t size);

}  // namespace irvet::ops
