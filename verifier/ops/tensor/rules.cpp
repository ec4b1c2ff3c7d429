#include "verifier/ops/tensor/rules.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "verifier/ops/op.h"

namespace irvet::ops {
namespace {

/// A list that is not known gives a rank only up to this length, so that a stated size cannot exhaust memory.
constexpr int64_t kMaxUnknownList = 1024;

const std::string& name_of(const Checks& c, size_t operand) { return c.binding().op->operand_spec(operand)->name; }

}  // namespace

Shape unknown_dims(int64_t count) { return Shape(count, Dim::unknown()); }

Shape dims_between(const Shape& shape, int64_t begin, int64_t end) {
  return Shape(shape.begin() + begin, shape.begin() + end);
}

Shape dims_from(const Shape& shape, int64_t begin) { return dims_between(shape, begin, std::ssize(shape)); }

Shape joined(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Dim better_known(const Dim& a, const Dim& b) { return a.is_unknown() || b.is_constant() ? b : a; }

void require_no_overflow(Checks& c, const Dim& result, const Shape& inputs) {
  c.require("size.overflow", !result.is_unknown() || !to_sizes(inputs), "a size does not fit in 64 bits");
}

Shape shape_of_rank(Checks& c, size_t operand, int64_t rank) {
  const Type type = c.type(operand);
  if (!type.has_rank()) return unknown_dims(rank);
  c.require("operand.rank", type.rank() == rank, "{} is {}, but must have rank {}", name_of(c, operand), type, rank);
  return type.shape();
}

void require_min_rank(Checks& c, size_t operand, int64_t rank) {
  const Type type = c.type(operand);
  c.require("operand.min-rank", !type.has_rank() || type.rank() >= rank, "{} is {}, but must have rank {} or more",
            name_of(c, operand), type, rank);
}

void require_scalar(Checks& c, size_t operand) {
  if (!c.has(operand) || !c.type(operand).has_rank()) return;
  const Type type = c.type(operand);
  c.require("operand.scalar", type.rank() <= 1 && element_count(type.shape()) == 1, "{} is {}, but must be a scalar",
            name_of(c, operand), type);
}

DType checked_stash_type(Checks& c) {
  const DType dtype = c.attr<DType>("stash_type");
  c.require("stash-type.float", is_float(dtype), "stash_type is {}, but must be a float", dtype);
  return dtype;
}

int64_t checked_axis(Checks& c, int64_t axis, int64_t rank) {
  c.require("axis.range", axis >= -rank && axis < rank, "axis {} is out of range for rank {}", axis, rank);
  return axis < 0 ? axis + rank : axis;
}

Sizes checked_axes(Checks& c, Sizes axes, int64_t rank) {
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    *axis = checked_axis(c, *axis, rank);
    c.require("axis.repeated", std::find(axes.begin(), axis, *axis) == axis, "axis {} is named twice", *axis);
  }
  return axes;
}

std::optional<Shape> list_operand(Checks& c, size_t operand) {
  const Dim length = shape_of_rank(c, operand, 1)[0];
  if (const Tensor* constant = c.constant(operand)) return to_shape(constant->to_ints());
  if (std::optional<Shape> values = c.values(operand)) return values;
  if (!length.is_constant() || length.value() > kMaxUnknownList) return std::nullopt;
  return unknown_dims(length.value());
}

std::optional<Sizes> constant_list(Checks& c, size_t operand) {
  const std::optional<Shape> list = list_operand(c, operand);
  return list ? to_sizes(*list) : std::nullopt;
}

Dim broadcast_dims(Checks& c, const Dim& a, const Dim& b) {
  if (a.is(1)) return b;
  if (b.is(1) || (a == b).is_true()) return a;
  c.require("broadcast.dims", a == b || a == 1 || b == 1, "the dims {} and {} do not broadcast", a, b);
  if (a.is_constant()) return a;
  return b.is_constant() ? b : if_then_else(a == 1, b, a);
}

Shape broadcast_shapes(Checks& c, const Shape& a, const Shape& b) {
  Shape shape = a.size() < b.size() ? b : a;
  for (size_t back = 1; back <= std::min(a.size(), b.size()); ++back) {
    shape[shape.size() - back] = broadcast_dims(c, a[a.size() - back], b[b.size() - back]);
  }
  return shape;
}

void require_broadcasts_to(Checks& c, size_t operand, const Type& target) {
  if (!c.has(operand) || !c.type(operand).has_rank() || !target.has_rank()) return;
  const Type type = c.type(operand);
  Cond fits = type.rank() <= target.rank();
  for (int64_t axis = -1; axis >= -std::min(type.rank(), target.rank()); --axis) {
    fits = fits && (type.dim(axis) == 1 || type.dim(axis) == target.dim(axis));
  }
  c.require("broadcast.one-way", fits, "{} is {}, which does not broadcast to {}", name_of(c, operand), type, target);
}

std::optional<Shape> known_values(const Checks& c, size_t operand) {
  return can_carry_values(c.type(operand)) ? c.values(operand) : std::nullopt;
}

bool can_carry_values(const Type& type) {
  // The upper half of u64 does not fit a Dim.
  if (is_float(type.dtype()) || type.dtype() == DType::U64) return false;
  const std::optional<Sizes> sizes = type.sizes();
  return sizes && element_count(*sizes) <= Type::kMaxValues;
}

Type with_same_values(const Checks& c, const Type& result) {
  std::optional<Shape> values = known_values(c, 0);
  return values && can_carry_values(result) ? result.with_values(*std::move(values)) : result;
}

Type with_moved_values(const Checks& c, const Type& result, const std::function<Array(const Array&)>& move) {
  const std::optional<Shape> values = known_values(c, 0);
  if (!values || !can_carry_values(result)) return result;
  if (element_count(result.shape()).is(0)) return result.with_values({});
  return result.with_values(values_at(*values, move(positions_in(*c.type(0).sizes()))));
}

Shape values_at(const Shape& values, const Array& positions) {
  Shape picked;
  for (const int64_t position : positions.mid.lanes<int64_t>()) picked.push_back(values[position]);
  return picked;
}

Array positions_in(const Sizes& shape, int64_t first) {
  Tensor positions = Tensor::uninitialized(DType::I64, shape);
  const std::span<int64_t> lanes = positions.mutable_lanes<int64_t>();
  std::iota(lanes.begin(), lanes.end(), first);
  return {DType::I64, std::move(positions)};
}

Dim wrapped(DType dtype, const Dim& value) {
  if (value.is_constant()) return wrap_to(dtype, value.value());
  if (dtype == DType::Bool) return if_then_else(value == 0, 0, 1);
  if (dtype == DType::I64 || dtype == DType::I32) return value;
  const auto lowest = static_cast<int64_t>(lowest_value(dtype));
  return floor_mod(value - lowest, int64_t{1} << value_bits(dtype)) + lowest;
}

}  // namespace irvet::ops
