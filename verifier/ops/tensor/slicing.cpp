// Slice and Pad, which change the extent of some axes.
#include <algorithm>
#include <limits>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

/// The specification's way to say "to the end" of a dim that is not known.
constexpr int64_t kIntMax = std::numeric_limits<int32_t>::max();

/// A start or end, counted from the front and clamped. `high` wins over `low`, as it must for an empty dim.
Dim clamped(const Dim& index, const Dim& dim, const Dim& low, const Dim& high) {
  if (index.is_constant() && !dim.is_constant()) {
    if (index.value() >= kIntMax) return high;
    if (index.value() <= -kIntMax) return min(low, high);
  }
  return min(max(if_then_else(index < 0, index + dim, index), low), high);
}

struct Run {
  Dim start;
  Dim count;
};

Run sliced_run(const Dim& dim, const Dim& start, const Dim& end, int64_t step) {
  const Dim high = step > 0 ? dim : dim - 1;
  const Dim first = clamped(start, dim, 0, high);
  const Dim last = clamped(end, dim, step > 0 ? 0 : -1, high);
  const int64_t stride = std::abs(std::max(step, -std::numeric_limits<int64_t>::max()));
  const Dim distance = step > 0 ? last - first : first - last;
  return {first, max(floor_div(distance - 1, stride) + 1, 0)};
}

Array sliced(Array x, const Sizes& starts, const Sizes& ends, const Sizes& axes, const Sizes& steps) {
  for (size_t i = 0; i < axes.size(); ++i) {
    const Run run = sliced_run(x.shape()[axes[i]], starts[i], ends[i], steps[i]);
    x = slice(x, axes[i], run.start.value(), run.count.value(), steps[i]);
  }
  return x;
}

/// The common length of Slice's lists.
Dim slice_list_length(Checks& c) {
  Dim length = shape_of_rank(c, 1, 1)[0];
  for (size_t i = 2; i < c.operand_count(); ++i) {
    if (!c.has(i)) continue;
    const Dim other = shape_of_rank(c, i, 1)[0];
    c.require("slice.lengths", other == length, "one list has {} elements and another {}", length, other);
    length = better_known(length, other);
  }
  return length;
}

Types infer_slice(Checks& c) {
  const Type x = c.type(0);
  const Dim length = slice_list_length(c);
  if (!x.has_rank()) return {x};
  c.require("slice.too-many", length <= x.rank(), "{} axes of {} are sliced", length, x);
  if (!length.is_constant()) return {Type(x.dtype(), unknown_dims(x.rank()))};
  const int64_t count = length.value();
  const std::optional<Sizes> stated_axes = c.has(3) ? constant_list(c, 3) : counting(0, count);
  if (!stated_axes) return {Type(x.dtype(), unknown_dims(x.rank()))};
  const Sizes axes = checked_axes(c, *stated_axes, x.rank());
  const auto list = [&](size_t operand) { return list_operand(c, operand).value_or(unknown_dims(count)); };
  const Shape starts = list(1);
  const Shape ends = list(2);
  const Shape steps = c.has(4) ? list(4) : Shape(count, 1);
  Shape shape = x.shape();
  for (int64_t i = 0; i < count; ++i) {
    c.require("slice.step", steps[i] != 0, "a step is 0");
    Dim& dim = shape[axes[i]];
    dim = steps[i].is_constant() ? sliced_run(dim, starts[i], ends[i], steps[i].value()).count : Dim::unknown();
  }
  const Type result(x.dtype(), std::move(shape));
  if (!to_sizes(starts) || !to_sizes(ends) || !to_sizes(steps)) return {result};
  return {with_moved_values(c, result, [&](const Array& from) {
    return sliced(from, *to_sizes(starts), *to_sizes(ends), axes, *to_sizes(steps));
  })};
}

Arrays slice_kernel(KernelCall& call) {
  const int64_t count = call[1].size();
  const Sizes axes = call.has(3) ? from_front(call.ints(3), call[0].rank()) : counting(0, count);
  return {sliced(call[0], call.ints(1), call.ints(2), axes, call.has(4) ? call.ints(4) : Sizes(count, 1))};
}

/// A start and an end that mostly select something.
std::pair<int64_t, int64_t> draw_bounds(Random& random, int64_t size, int64_t step, int64_t limit) {
  if (random.chance(0.1)) return {random.between(-size - 2, size + 2), random.between(-size - 2, size + 2)};
  const int64_t low = random.chance(0.4) ? 0 : random.between(0, std::max<int64_t>(size - 1, 0));
  const int64_t high = random.chance(0.4) ? size : random.between(std::min(low + 1, size), size);
  const auto spelled = [&](int64_t index) {
    if (index < 0) return random.pick({-limit - 1, -limit, -size - 1});
    if (index >= size) return random.pick({size, size + 1, limit, limit});
    return random.chance(0.3) ? index - size : index;
  };
  if (step > 0) return {spelled(low), spelled(high)};
  return {spelled(high - 1), spelled(low - 1)};
}

void propose_slice(Proposal& p) {
  Random& random = p.random();
  const int64_t rank = p.subject().rank();
  const DType dtype = draw_index_dtype(p);
  const int64_t limit = dtype == DType::I32 ? kIntMax : std::numeric_limits<int64_t>::max();
  const bool has_axes = random.chance(0.8);
  const bool has_steps = random.chance(0.5);
  const Sizes axes = has_axes ? draw_axes(p, rank) : counting(0, random.between(1, rank));
  Sizes starts;
  Sizes ends;
  Sizes steps;
  for (const int64_t axis : axes) {
    steps.push_back(has_steps ? random.pick({1, 1, 1, 2, 2, 3, -1, -1, -2}) : 1);
    const auto [start, end] = draw_bounds(random, p.size(p.subject().dim(axis)), steps.back(), limit);
    starts.push_back(start);
    ends.push_back(end);
  }
  p.add_subject();
  add_list(p, starts, dtype);
  add_list(p, ends, dtype);
  if (has_axes) {
    add_list(p, spelled_axes(p, axes, rank), dtype);
  } else {
    p.skip();
  }
  if (has_steps) add_list(p, steps, dtype);
}

Op slice_op() {
  const auto list = [](const char* name) { return steering(name, kIndexInts, 'I'); };
  return {.name = "Slice",
          .summary = "Evenly spaced elements along some axes",
          .operands = {operand("data"), list("starts"), list("ends"), optional(list("axes")), optional(list("steps"))},
          .traits = {.moves_data = true},
          .infer = infer_slice,
          .kernel = slice_kernel,
          .propose = propose_slice,
          .min_subject_rank = 1};
}

Types infer_pad(Checks& c) {
  const Type x = c.type(0);
  const std::optional<Shape> stated_pads = list_operand(c, 1);
  require_scalar(c, 2);
  const std::optional<Sizes> stated_axes = c.has(3) ? constant_list(c, 3) : counting(0, x.rank());
  if (!x.has_rank()) return {x};
  if (!stated_axes) return {Type(x.dtype(), unknown_dims(x.rank()))};
  const Sizes axes = checked_axes(c, *stated_axes, x.rank());
  const int64_t count = std::ssize(axes);
  const Dim length = shape_of_rank(c, 1, 1)[0];
  c.require("pad.length", length == 2 * count, "there are {} pads for {} axes", length, count);
  const Shape pads = stated_pads.value_or(unknown_dims(2 * count));
  const bool copies = c.attr<std::string>("mode") != "constant";
  Shape shape = x.shape();
  for (int64_t i = 0; i < count; ++i) {
    const Dim& before = pads[i];
    const Dim& after = pads[count + i];
    Dim& dim = shape[axes[i]];
    if (copies) {
      c.require("pad.empty", (before <= 0 && after <= 0) || dim + min(before, 0) + min(after, 0) > 0,
                "axis {} of {} has no elements to pad with", axes[i], x);
    }
    require_no_overflow(c, dim + before + after, {dim, before, after});
    dim = dim + before + after;
    c.require("pad.crop", dim >= 0, "axis {} of {} is cropped to {}", axes[i], x, dim);
  }
  return {Type(x.dtype(), std::move(shape))};
}

/// The element of a run of `size` that stands at this offset from its start, for a mode that copies.
int64_t copied_offset(std::string_view mode, int64_t offset, int64_t size) {
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(offset, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : 2 * (size - 1);
  const int64_t phase = (offset % period + period) % period;
  return phase < size ? phase : period - phase;
}

/// For each index of the padded axis, the index that it copies, or -1. Negative pads crop first.
Sizes padded_indices(std::string_view mode, int64_t size, int64_t before, int64_t after) {
  Sizes indices = counting(0, size + before + after);
  const int64_t first = before < -size ? size : std::max<int64_t>(-before, 0);
  const int64_t kept = size - first + std::min<int64_t>(after, 0);
  for (int64_t& index : indices) {
    const int64_t offset = index - std::max<int64_t>(before, 0);
    if (offset >= 0 && offset < kept) {
      index = first + offset;
    } else {
      index = mode == "constant" ? -1 : first + copied_offset(mode, offset, kept);
    }
  }
  return indices;
}

Arrays pad(KernelCall& call) {
  Array y = call[0];
  const Sizes pads = call.ints(1);
  const Sizes axes = call.has(3) ? from_front(call.ints(3), y.rank()) : counting(0, y.rank());
  const std::string& mode = call.attr<std::string>("mode");
  const Array fill = call.has(2) ? as_scalar(call[2]) : call.math.scalar(y.dtype, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t after = pads[axes.size() + i];
    if (pads[i] == 0 && after == 0) continue;
    y = take(y, axes[i], padded_indices(mode, y.shape()[axes[i]], pads[i], after),
             mode == "constant" ? &fill : nullptr);
  }
  return {y};
}

void propose_pad(Proposal& p) {
  Random& random = p.random();
  const int64_t rank = p.subject().rank();
  const DType dtype = p.subject().dtype();
  const std::string mode = random.pick({"constant", "constant", "constant", "reflect", "edge", "wrap"});
  const bool has_axes = random.chance(0.2);
  const Sizes axes = has_axes ? draw_axes(p, rank) : counting(0, rank);
  Sizes pads(2 * axes.size());
  for (const int64_t i : draw_axes(p, std::ssize(axes))) {
    const int64_t size = p.size(p.subject().dim(axes[i]));
    const int64_t crop = size >= 2 && random.chance(0.2) ? 1 : 0;
    // Runtimes reflect only once.
    const int64_t most = mode == "reflect" ? std::clamp<int64_t>(size - crop - 1, 0, 2) : 2;
    pads[i] = random.between(0, most);
    pads[axes.size() + i] = random.between(0, most);
    if (crop > 0) pads[random.chance(0.5) ? i : axes.size() + i] = -crop;
  }
  p.set("mode", mode);
  p.add_subject();
  add_list(p, pads);
  if (random.chance(0.5)) {
    p.skip();
  } else if (random.chance(0.4)) {
    p.add_constant(Tensor::scalar(dtype, 0));
  } else {
    p.add_weight(dtype, {});
  }
  // ONNX's checker cannot read these axes as i32.
  if (has_axes) add_list(p, spelled_axes(p, axes, rank));
}

Op pad_op() {
  return {.name = "Pad",
          .summary = "Adds or removes elements at the ends of axes",
          .operands = {operand("data"), steering("pads"), optional(operand("constant_value")),
                       optional(steering("axes", kIndexInts))},
          .attrs = {string_attr("mode", {"constant", "reflect", "edge", "wrap"})},
          .traits = {.moves_data = true},
          .infer = infer_pad,
          .kernel = pad,
          .propose = propose_pad,
          .min_subject_rank = 1};
}

}  // namespace

std::vector<Op> slicing_ops() { return {slice_op(), pad_op()}; }

}  // namespace irvet::ops
