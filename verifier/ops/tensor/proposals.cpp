#include "verifier/ops/tensor/proposals.h"

#include <algorithm>

#include "verifier/ops/tensor/kernels.h"

namespace irvet::ops {

int64_t spelled_axis(Proposal& p, int64_t axis, int64_t rank) { return p.random().chance(0.3) ? axis - rank : axis; }

Sizes spelled_axes(Proposal& p, Sizes axes, int64_t rank) {
  for (int64_t& axis : axes) axis = spelled_axis(p, axis, rank);
  return axes;
}

int64_t propose_axis(Proposal& p) {
  const int64_t rank = p.subject().rank();
  const int64_t axis = p.random().between(0, rank - 1);
  p.set("axis", spelled_axis(p, axis, rank));
  return axis;
}

Sizes draw_axes(Proposal& p, int64_t rank) {
  Random& random = p.random();
  Sizes axes = counting(0, rank);
  if (rank == 0) return axes;
  random.shuffle(axes);
  axes.resize(random.chance(0.5) ? 1 : random.between(1, rank));
  if (random.chance(0.7)) std::ranges::sort(axes);
  return axes;
}

Sizes draw_numbers(Proposal& p, int64_t count, int64_t low, int64_t high) {
  Sizes numbers(count);
  for (int64_t& number : numbers) number = p.random().between(low, high);
  return numbers;
}

Shape draw_shape(Proposal& p, int64_t rank) {
  Shape shape(rank);
  for (Dim& dim : shape) dim = p.draw_size(0);
  return shape;
}

int64_t draw_divisor(Proposal& p, int64_t size) {
  constexpr int64_t kLargest = 16;
  Sizes divisors{1};
  for (int64_t divisor = 2; divisor <= std::min(size, kLargest); ++divisor) {
    if (size % divisor == 0) divisors.push_back(divisor);
  }
  return p.random().pick(divisors);
}

DType draw_index_dtype(Proposal& p) { return p.random().chance(0.2) ? DType::I32 : DType::I64; }

void add_list(Proposal& p, const Sizes& values, DType dtype) {
  p.add_constant(Tensor::from_ints(dtype, {std::ssize(values)}, values));
}

void set_unless_all(Proposal& p, std::string_view attr, const Sizes& values, int64_t default_element) {
  const bool is_default = std::ranges::count(values, default_element) == std::ssize(values);
  if (!is_default || p.random().chance(0.3)) p.set(attr, values);
}

}  // namespace irvet::ops
