// Operators that read a shape, change one without moving elements, or make a tensor from one.
#include <algorithm>
#include <cmath>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

Arrays reshaped(KernelCall& call) { return {reshape(call[0], call.result_shape())}; }

/// The dims that Shape's `start` and `end` select.
Shape selected_dims(const Binding& binding, const Shape& shape) {
  const int64_t rank = std::ssize(shape);
  const int64_t start = std::clamp<int64_t>(from_front(binding.attr<int64_t>("start"), rank), 0, rank);
  const int64_t end = std::clamp(from_front(binding.attr_or("end", rank), rank), start, rank);
  return dims_between(shape, start, end);
}

Types infer_shape(Checks& c) {
  if (!c.type(0).has_rank()) return {Type(DType::I64, unknown_dims(1))};
  Shape dims = selected_dims(c.binding(), c.type(0).shape());
  const Type result(DType::I64, {std::ssize(dims)});
  return {can_carry_values(result) ? result.with_values(std::move(dims)) : result};
}

Op shape_op() {
  return {.name = "Shape",
          .summary = "The dims of a tensor",
          .operands = {operand("data", kAnyOrPacked)},
          .attrs = {int_attr("start", 0), optional_attr("end", AttrKind::Int)},
          .infer = infer_shape,
          .kernel =
              [](KernelCall& call) {
                const Shape dims = selected_dims(call.binding(), to_shape(call[0].shape()));
                return Arrays{call.math.leaf(Tensor::list(*to_sizes(dims)))};
              },
          .propose =
              [](Proposal& p) {
                const int64_t beyond = p.subject().rank() + 1;
                p.add_subject();
                if (p.random().chance(0.3)) p.set("start", p.random().between(-beyond, beyond));
                if (p.random().chance(0.3)) p.set("end", p.random().between(-beyond, beyond));
              }};
}

Op size_op() {
  return {.name = "Size",
          .summary = "The number of elements of a tensor",
          .operands = {operand("data", kAnyOrPacked)},
          .infer =
              [](Checks& c) {
                const Dim count = c.type(0).has_rank() ? element_count(c.type(0).shape()) : Dim::unknown();
                return Types{Type(DType::I64, {}).with_values({count})};
              },
          .kernel = [](KernelCall& call) { return Arrays{as_scalar(call.math.leaf(Tensor::list({call[0].size()})))}; }};
}

/// The quotient of two products, of which the second is not 0. Shared factors cancel, which keeps symbols simple.
std::pair<Dim, Dim> cancelled(Shape dividend, const Shape& divisor) {
  Dim rest = 1;
  for (const Dim& factor : divisor) {
    const auto same = std::ranges::find_if(dividend, [&](const Dim& dim) { return (dim == factor).is_true(); });
    if (same == dividend.end()) {
      rest = rest * factor;
    } else {
      dividend.erase(same);
    }
  }
  return {element_count(dividend), rest};
}

/// Reshape's target with each 0 resolved, and 1 for each -1.
Shape stated_dims(Checks& c, const Shape& target) {
  const Type x = c.type(0);
  const bool copies_zeros = !is_set(c.binding(), "allowzero");
  Shape dims;
  for (int64_t axis = 0; axis < std::ssize(target); ++axis) {
    Dim dim = target[axis];
    c.require("reshape.negative", dim >= -1, "the shape holds {}", dim);
    if (copies_zeros && x.has_rank() && axis >= x.rank()) {
      c.require("reshape.zero", dim != 0, "the 0 at axis {} has no dim of {} to copy", axis, x);
    } else if (copies_zeros && !c.is_never_zero(dim)) {
      dim = if_then_else(dim == 0, x.has_rank() ? x.dim(axis) : Dim::unknown(), dim);
    }
    dims.push_back(if_then_else(target[axis] == -1, 1, dim));
  }
  return dims;
}

Types infer_reshape(Checks& c) {
  const Type x = c.type(0);
  const std::optional<Shape> target = list_operand(c, 1);
  if (!target) return {Type::unranked(x.dtype())};
  Shape dims = stated_dims(c, *target);
  Cond infers = false;
  for (const Dim& dim : *target) {
    c.require("reshape.inferred-twice", !(infers && dim == -1), "the shape holds -1 twice");
    infers = infers || dim == -1;
  }
  const Shape input = x.has_rank() ? x.shape() : unknown_dims(1);
  const Dim stated = element_count(dims);
  require_no_overflow(c, stated, dims);
  c.require("reshape.count", infers || element_count(input) == stated, "{} does not have {} elements", x, stated);
  if (!infers.is_false()) {
    c.require("reshape.ambiguous", !infers || stated != 0, "-1 cannot be inferred beside a dim of 0");
    const auto [dividend, rest] = cancelled(input, dims);
    const Dim divisor = infers.is_true() ? rest : max(rest, 1);
    c.require("reshape.divides", !infers || floor_mod(dividend, divisor) == 0, "the elements of {} do not divide by {}",
              x, stated);
    for (size_t axis = 0; axis < dims.size(); ++axis) {
      dims[axis] = if_then_else((*target)[axis] == -1, floor_div(dividend, divisor), dims[axis]);
    }
  }
  return {with_same_values(c, Type(x.dtype(), std::move(dims)))};
}

/// A shape with as many elements: neighbours merged, dims split or swapped, and ones put in or dropped.
Shape draw_regrouping(Proposal& p, Shape shape) {
  Random& random = p.random();
  for (int edits = random.pick({0, 1, 1, 1, 2, 2, 3}); edits > 0; --edits) {
    const auto at = shape.begin() + random.between(0, std::ssize(shape));
    const int64_t following = shape.end() - at;
    if (following >= 2 && random.chance(0.6)) {
      at[1] = at[0] * at[1];
      shape.erase(at);
    } else if (following >= 2 && random.chance(0.5)) {
      std::swap(at[0], at[1]);
    } else if (following >= 1 && at->is(1)) {
      shape.erase(at);
    } else if (following >= 1 && at->is_constant()) {
      const int64_t factor = draw_divisor(p, at->value());
      *at = at->value() / factor;
      shape.insert(at, factor);
    } else {
      shape.insert(at, 1);
    }
  }
  return shape;
}

void propose_reshape(Proposal& p) {
  Random& random = p.random();
  const Shape input = p.subject().shape();
  Shape target = draw_regrouping(p, input);
  const bool is_empty = p.size(element_count(input)) == 0;
  const bool allows_zero = random.chance(is_empty ? 0.7 : 0.15);
  if (allows_zero) {
    p.set("allowzero", 1);
  } else {
    p.leave("allowzero");
    for (size_t axis = 0; axis < std::min(input.size(), target.size()); ++axis) {
      if (identical(input[axis], target[axis]) && random.chance(0.3)) target[axis] = 0;
    }
  }
  if (!target.empty() && random.chance(0.4)) target[random.index(target.size())] = -1;
  p.add_subject();
  p.add_sizes(target);
}

Op reshape_op() {
  return {.name = "Reshape",
          .summary = "The same elements under another shape",
          .operands = {operand("data", kAnyOrPacked), steering("shape")},
          .attrs = {flag("allowzero")},
          .traits = {.moves_data = true},
          .infer = infer_reshape,
          .kernel = reshaped,
          .propose = propose_reshape};
}

Types infer_flatten(Checks& c) {
  const Type x = c.type(0);
  if (!x.has_rank()) return {Type(x.dtype(), unknown_dims(2))};
  const int64_t stated = c.attr<int64_t>("axis");
  const int64_t axis = stated == x.rank() ? stated : checked_axis(c, stated, x.rank());
  const Shape shape{element_count(dims_between(x.shape(), 0, axis)), element_count(dims_from(x.shape(), axis))};
  return {with_same_values(c, Type(x.dtype(), shape))};
}

Op flatten_op() {
  return {.name = "Flatten",
          .summary = "A matrix of the axes before and from one axis",
          .operands = {operand("input", kAnyOrPacked)},
          .attrs = {int_attr("axis", 1)},
          .traits = {.moves_data = true},
          .infer = infer_flatten,
          .kernel = reshaped,
          .propose = [](Proposal& p) {
            p.add_subject();
            p.set("axis", p.random().between(-p.subject().rank(), p.subject().rank()));
          }};
}

/// The axes whose dim is 1. None if that depends on the sizes.
std::optional<Sizes> unit_axes(const Shape& shape) {
  Sizes axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    const Cond is_unit = shape[axis] == 1;
    if (!is_unit.is_true() && !is_unit.is_false()) return std::nullopt;
    if (is_unit.is_true()) axes.push_back(axis);
  }
  return axes;
}

Types infer_squeeze(Checks& c) {
  const Type x = c.type(0);
  std::optional<Sizes> axes = c.has(1) ? constant_list(c, 1) : std::nullopt;
  if (!x.has_rank()) return {x};
  if (!c.has(1)) axes = unit_axes(x.shape());
  // Runtimes differ on whether an empty list removes the dims of 1.
  const bool is_open = c.has(1) && axes == Sizes() && unit_axes(x.shape()) != Sizes();
  if (!axes || is_open) return {Type::unranked(x.dtype())};
  for (int64_t& axis : *axes) {
    axis = checked_axis(c, axis, x.rank());
    c.require("squeeze.unit", x.dim(axis) == 1, "axis {} of {} is not 1", axis, x);
  }
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(*axes, axis) == 0) shape.push_back(x.dim(axis));
  }
  return {with_same_values(c, Type(x.dtype(), std::move(shape)))};
}

Arrays squeeze(KernelCall& call) {
  if (!call.has(1) || call[1].size() > 0) return reshaped(call);
  if (call.math.is_bounded() && std::ranges::count(call[0].shape(), 1) > 0)
    throw Undecided("ONNX does not say whether Squeeze with an empty list of axes removes the dims of 1");
  return {call[0]};
}

void propose_squeeze(Proposal& p) {
  const int64_t rank = p.subject().rank();
  Sizes axes;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (p.subject().dim(axis).is(1)) axes.push_back(axis);
  }
  if (axes.empty() && p.random().chance(0.8)) return p.give_up();
  p.add_subject();
  if (axes.empty() || p.random().chance(0.2)) return;
  p.random().shuffle(axes);
  axes.resize(p.random().between(1, std::ssize(axes)));
  add_list(p, spelled_axes(p, axes, rank));
}

Op squeeze_op() {
  return {.name = "Squeeze",
          .summary = "Removes dims of 1",
          .operands = {operand("data", kAnyOrPacked), optional(steering("axes"))},
          .traits = {.moves_data = true},
          .infer = infer_squeeze,
          .kernel = squeeze,
          .propose = propose_squeeze};
}

Types infer_unsqueeze(Checks& c) {
  const Type x = c.type(0);
  // ONNX's own function bodies give one axis as a scalar.
  const bool is_scalar = c.type(1).has_rank() && c.type(1).rank() == 0;
  const std::optional<Shape> list = is_scalar ? c.values(1).value_or(unknown_dims(1)) : list_operand(c, 1);
  if (!x.has_rank() || !list) return {Type::unranked(x.dtype())};
  const int64_t rank = x.rank() + std::ssize(*list);
  const std::optional<Sizes> stated = to_sizes(*list);
  if (!stated) return {Type(x.dtype(), unknown_dims(rank))};
  Sizes axes = checked_axes(c, *stated, rank);
  std::ranges::sort(axes);
  Shape shape = x.shape();
  for (const int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  return {with_same_values(c, Type(x.dtype(), std::move(shape)))};
}

void propose_unsqueeze(Proposal& p) {
  const int64_t added = p.random().pick({1, 1, 2});
  const int64_t rank = p.subject().rank() + added;
  Sizes axes = counting(0, rank);
  p.random().shuffle(axes);
  axes.resize(added);
  p.add_subject();
  add_list(p, spelled_axes(p, axes, rank));
}

Op unsqueeze_op() {
  return {.name = "Unsqueeze",
          .summary = "Inserts dims of 1",
          .operands = {operand("data", kAnyOrPacked), steering("axes")},
          .traits = {.moves_data = true},
          .infer = infer_unsqueeze,
          .kernel = reshaped,
          .propose = propose_unsqueeze,
          .max_subject_rank = 4};
}

std::optional<Shape> shape_operand(Checks& c, size_t operand) {
  std::optional<Shape> shape = list_operand(c, operand);
  if (!shape) return shape;
  for (const Dim& dim : *shape) c.require("shape.negative", dim >= 0, "the shape holds {}", dim);
  return shape;
}

Types infer_expand(Checks& c) {
  const Type x = c.type(0);
  const std::optional<Shape> target = shape_operand(c, 1);
  if (!x.has_rank() || !target) return {Type::unranked(x.dtype())};
  const Type result(x.dtype(), broadcast_shapes(c, x.shape(), *target));
  return {with_moved_values(c, result, [&](const Array& from) { return broadcast_to(from, *result.sizes()); })};
}

void propose_expand(Proposal& p) {
  Random& random = p.random();
  Shape target = p.subject().shape();
  for (Dim& dim : target) {
    if (random.chance(dim.is(1) ? 0.7 : 0.25)) dim = dim.is(1) ? p.draw_size(0) : 1;
  }
  if (random.chance(0.3)) {
    target = joined(draw_shape(p, 1), target);
  } else if (random.chance(0.3)) {
    target = dims_from(target, random.between(0, std::ssize(target)));
  }
  p.add_subject();
  p.add_sizes(target);
}

Op expand_op() {
  return {.name = "Expand",
          .summary = "Broadcasts a tensor with a shape",
          .operands = {operand("input"), steering("shape")},
          .traits = {.moves_data = true},
          .infer = infer_expand,
          .kernel = [](KernelCall& call) { return Arrays{broadcast_to(call[0], call.result_shape())}; },
          .propose = propose_expand,
          .max_subject_rank = 4};
}

Tensor fill_value(const Binding& binding) { return binding.attr_or("value", Tensor::filled(DType::F32, {1}, 0)); }

Types infer_constant_of_shape(Checks& c) {
  const Tensor value = fill_value(c.binding());
  c.require("constant-of-shape.value", value.size() == 1, "the value has {} elements, not 1", value.size());
  const std::optional<Shape> shape = shape_operand(c, 0);
  if (!shape) return {Type::unranked(value.dtype())};
  const Type result(value.dtype(), *shape);
  if (!can_carry_values(result)) return {result};
  return {result.with_values(Shape(element_count(*result.sizes()), value.as_int(0)))};
}

Op constant_of_shape_op() {
  return {.name = "ConstantOfShape",
          .summary = "A tensor that is filled with one value",
          .operands = {steering("input")},
          .attrs = {optional_attr("value", AttrKind::Tensor)},
          .infer = infer_constant_of_shape,
          .kernel =
              [](KernelCall& call) {
                return Arrays{broadcast_to(as_scalar(call.math.leaf(fill_value(call.binding()))), call.result_shape())};
              },
          .propose =
              [](Proposal& p) {
                p.add_sizes(p.subject().shape());
                if (p.random().chance(0.15)) return;
                const DType dtype = p.draw_dtype(kAnyDType);
                p.set("value", Tensor::filled(dtype, {1}, p.random().pick({0.0, 1.0, 1.0, -1.0, 2.5})));
              }};
}

Dim float_range_length(Checks& c) {
  if (c.constant(2) == nullptr) return Dim::unknown();
  const double delta = c.constant(2)->as_double(0);
  c.require("range.delta", delta != 0, "delta is 0");
  if (c.constant(0) == nullptr || c.constant(1) == nullptr) return Dim::unknown();
  const double length = std::ceil((c.constant(1)->as_double(0) - c.constant(0)->as_double(0)) / delta);
  c.require("range.finite", length < 0x1p62, "the range does not end");
  return static_cast<int64_t>(std::max(length, 0.0));
}

Types infer_range(Checks& c) {
  const DType dtype = c.type(0).dtype();
  for (size_t i = 0; i < 3; ++i) require_scalar(c, i);
  checked_stash_type(c);
  if (is_float(dtype)) return {Type(dtype, {float_range_length(c)})};
  const auto number = [&](size_t operand) { return c.values(operand).value_or(unknown_dims(1))[0]; };
  const Dim start = number(0);
  const Dim delta = number(2);
  c.require("range.delta", delta != 0, "delta is 0");
  const Type result(dtype, {max(ceil_div(number(1) - start, delta), 0)});
  if (!can_carry_values(result)) return {result};
  Shape values;
  for (int64_t i = 0; i < result.dim(0).value(); ++i) values.push_back(start + i * delta);
  return {result.with_values(std::move(values))};
}

Arrays range(KernelCall& call) {
  const Arithmetic& math = call.math;
  const DType dtype = call.result_dtype();
  const DType work = is_float(dtype) && bit_width(dtype) == 16 ? call.attr<DType>("stash_type") : dtype;
  const Array steps = converted(math, math.leaf(positions_in(call.result_shape()).mid), work);
  const Array offsets = math.mul(steps, converted(math, call[2], work));
  return {converted(math, math.add(converted(math, call[0], work), offsets), dtype)};
}

void propose_range(Proposal& p) {
  Random& random = p.random();
  const DType dtype = p.subject().dtype();
  const double delta = random.pick({1, 1, 1, 2, 3, -1, -2}) * (is_float(dtype) && random.chance(0.5) ? 0.25 : 1);
  const double start = random.pick({0, 0, 1, -2, 5});
  const double length = static_cast<double>(p.draw_size(0)) - random.pick({0.0, 0.0, 0.5, 2.0});
  for (const double number : {start, start + length * delta, delta}) p.add_constant(Tensor::scalar(dtype, number));
}

Op range_op() {
  constexpr DTypeSet kDTypes = kFloats | kIndexInts | DTypeSet{DType::I16};
  return {
      .name = "Range",
      .summary = "Numbers from a start up to a limit, in equal steps",
      .operands = {steering("start", kDTypes, 'T'), steering("limit", kDTypes, 'T'), steering("delta", kDTypes, 'T')},
      .attrs = {stash_type_attr()},
      .infer = infer_range,
      .kernel = range,
      .propose = propose_range};
}

}  // namespace

std::vector<Op> shape_ops() {
  return {shape_op(),     size_op(),   reshape_op(),           flatten_op(), squeeze_op(),
          unsqueeze_op(), expand_op(), constant_of_shape_op(), range_op()};
}

}  // namespace irvet::ops
