#include "verifier/ops/tensor/kernels.h"

#include <numeric>

#include "verifier/numerics/walk.h"
#include "verifier/tensor/workspace.h"

namespace irvet::ops {

Sizes from_front(Sizes axes, int64_t rank) {
  for (int64_t& axis : axes) axis = from_front(axis, rank);
  return axes;
}

Sizes counting(int64_t begin, int64_t end) {
  Sizes numbers = index_buffer({end - begin});
  std::iota(numbers.begin(), numbers.end(), begin);
  return numbers;
}

Sizes index_buffer(const Sizes& shape) {
  const auto count = static_cast<size_t>(element_count(shape));
  if (count > current_workspace().max_tensor_bytes / sizeof(int64_t)) {
    throw OutOfMemory("{} indices would pass the memory limit", count);
  }
  return Sizes(count);
}

Sizes along_axis(int64_t rank, int64_t axis, int64_t size) {
  Sizes shape(rank, 1);
  shape[axis] = size;
  return shape;
}

Array converted(const Arithmetic& math, const Array& x, DType dtype) {
  return x.dtype == dtype ? x : math.cast(x, dtype);
}

Array saturated_result(KernelCall& call, const Array& x) {
  const Arithmetic& math = call.math;
  const DType to = call.result_dtype();
  if (!kPackedFloat8s.contains(to) || call.binding().attr_or("saturate", int64_t{1}) == 0)
    return converted(math, x, to);
  const Array wide = widened(math, x);
  const Array raised = math.binary(Binary::Max, wide, math.scalar(wide.dtype, lowest_value(to)));
  const Array y = math.cast(math.binary(Binary::Min, raised, math.scalar(wide.dtype, highest_value(to))), to);
  // Before opset 24, an infinity became NaN in two of these dtypes.
  return left_open(math, y, math.unary(Unary::IsInf, wide));
}

Array widened(const Arithmetic& math, const Array& x) {
  return x.dtype == DType::F64 ? x : converted(math, x, DType::F32);
}

Array divided_by_count(const Arithmetic& math, const Array& sum, int64_t count) {
  const auto divisor = static_cast<double>(count);
  const DType dtype = divisor > highest_value(sum.dtype) ? DType::F64 : sum.dtype;
  return converted(math, math.div(converted(math, sum, dtype), math.scalar(dtype, divisor)), sum.dtype);
}

Array mean_over(const Arithmetic& math, const Array& x, std::span<const int64_t> axes) {
  Sizes reduced;
  for (const int64_t axis : axes) reduced.push_back(x.shape()[axis]);
  return divided_by_count(math, math.reduce(Reduction::Sum, x, axes), element_count(reduced));
}

Array left_open(const Arithmetic& math, const Array& x) {
  return math.undecided_where(x, math.unspecified(x.dtype, {}));
}

Array left_open(const Arithmetic& math, const Array& x, const Array& open) {
  if (!math.is_bounded()) return x;
  return math.undecided_where(x, math.where(open, math.unspecified(DType::I64, {}), math.scalar(DType::I64, 0)));
}

Array take_best(const Arithmetic& math, const Array& x, int64_t axis, const Array& indices) {
  return math.undecided_where(gather(x, indices.shape(), positions_along(x.shape(), axis, indices.mid)), indices);
}

Sizes positions_along(const Sizes& shape, int64_t axis, const Tensor& indices) {
  const Sizes strides = strides_of(shape);
  Walk<1> walk;
  for (int64_t other = indices.rank() - 1; other >= 0; --other) {
    walk.add_outer_axis(indices.shape()[other], {other == axis ? 0 : strides[other]});
  }
  Sizes positions = indices.to_ints();
  walk.for_each([&](int64_t i, const Walk<1>::Offsets& at) {
    positions[i] = at[0] + checked_index(positions[i], shape[axis]) * strides[axis];
  });
  return positions;
}

int64_t checked_index(int64_t index, int64_t size) {
  if (index < -size || index >= size) throw RunError("index {} is out of range for a dim of {}", index, size);
  return from_front(index, size);
}

}  // namespace irvet::ops
