#include <algorithm>
#include <cmath>
#include <utility>

#include "verifier/ops/tensor/family.h"
#include "verifier/ops/tensor/window.h"

namespace irvet::ops {
namespace {

Type pooled_type(Checks& c) {
  const Shape kernel = to_shape(c.attr<Sizes>("kernel_shape"));
  require_min_rank(c, 0, 3);
  const Shape input = shape_of_rank(c, 0, std::ssize(kernel) + 2);
  const Shape counts = window_counts(c, input, kernel, is_set(c.binding(), "ceil_mode"));
  return Type(c.type(0).dtype(), joined({input[0], input[1]}, counts));
}

/// What the windows of one axis read: [kernel, places] indices. A window's taps in the input come first, then -1.
struct Taps {
  int64_t kernel = 0;
  int64_t places = 0;
  Sizes indices;
  /// For each window, the number of its taps that are in the input, and that are in the input or its pads.
  Sizes inside;
  Sizes inside_pads;
};

std::vector<Taps> window_taps(KernelCall& call) {
  const Shape kernel = to_shape(call.attr<Sizes>("kernel_shape"));
  const Sizes shape = call.result_shape();
  std::vector<Taps> all;
  for (const WindowAxis& axis : padded_window(call.binding(), to_shape(call[0].shape()), kernel)) {
    Taps taps{axis.kernel.value(), shape[2 + all.size()]};
    taps.indices = index_buffer({taps.kernel, taps.places});
    std::ranges::fill(taps.indices, -1);
    taps.inside = taps.inside_pads = Sizes(taps.places);
    for (int64_t place = 0; place < taps.places; ++place) {
      for (int64_t tap = 0; tap < taps.kernel; ++tap) {
        const int64_t at = place * axis.stride + tap * axis.dilation - axis.pad_begin.value();
        if (at < axis.input.value() + axis.pad_end.value()) ++taps.inside_pads[place];
        if (at >= 0 && at < axis.input.value()) taps.indices[taps.inside[place]++ * taps.places + place] = at;
      }
    }
    all.push_back(std::move(taps));
  }
  return all;
}

/// x with one axis replaced by two: [kernel, places].
Array unfolded(const Array& x, int64_t axis, const Taps& taps, const Array& fill) {
  Sizes shape = x.shape();
  shape[axis] = taps.places;
  shape.insert(shape.begin() + axis, taps.kernel);
  return reshape(take(x, axis, taps.indices, &fill), shape);
}

/// [n, c, kernel, places, kernel, places...].
Array unfolded(Array x, const std::vector<Taps>& taps, const Array& fill) {
  for (int64_t i = std::ssize(taps) - 1; i >= 0; --i) x = unfolded(x, 2 + i, taps[i], fill);
  return x;
}

/// Every second axis of an unfolded array, from `first` on.
Sizes alternate_axes(int64_t first, int64_t rank) {
  Sizes axes;
  for (int64_t axis = first; axis < rank; axis += 2) axes.push_back(axis);
  return axes;
}

/// For each window, the product of its counts on each axis.
Array tap_counts(const Arithmetic& math, const std::vector<Taps>& taps, Sizes Taps::* counted) {
  Array counts = math.scalar(DType::I64, 1);
  for (int64_t i = 0; i < std::ssize(taps); ++i) {
    const Sizes shape = along_axis(std::ssize(taps), i, taps[i].places);
    counts = math.mul(counts, math.leaf(Tensor::from_ints(DType::I64, shape, taps[i].*counted)));
  }
  return counts;
}

Arrays average_pool(KernelCall& call) {
  const Arithmetic& math = call.math;
  const DType dtype = call[0].dtype;
  const std::vector<Taps> taps = window_taps(call);
  const Array windows = unfolded(call[0], taps, math.scalar(dtype, 0));
  const Array sums = math.reduce(Reduction::Sum, windows, alternate_axes(2, windows.rank()));
  const auto divided = [&](const Array& counts) {
    return math.div(reshape(sums, call.result_shape()), math.cast(counts, dtype));
  };
  if (!is_set(call.binding(), "count_include_pad")) return {divided(tap_counts(math, taps, &Taps::inside))};
  // ONNX's tests count the taps that ceil_mode puts beyond the pads, and runtimes do not.
  const Array all = math.scalar(DType::I64, static_cast<double>(windows.size()) / static_cast<double>(sums.size()));
  const Array overhangs = math.compare(Comparison::Less, tap_counts(math, taps, &Taps::inside_pads), all);
  return {left_open(math, divided(all), overhangs)};
}

/// The maximum is taken one axis at a time. A window that has only pads has no value.
Array window_maxima(const Arithmetic& math, Array x, std::vector<Taps> all_taps) {
  const Array nothing = math.unspecified(x.dtype, {});
  for (int64_t axis = 2; axis < x.rank(); ++axis) {
    Taps& taps = all_taps[axis - 2];
    for (size_t i = 0; i < taps.indices.size(); ++i) {
      if (taps.indices[i] < 0) taps.indices[i] = taps.indices[i % taps.places];
    }
    const Array* fill = std::ranges::count(taps.inside, 0) > 0 ? &nothing : nullptr;
    const auto tap = [&](int64_t i) {
      return take(x, axis, std::span(taps.indices).subspan(i * taps.places, taps.places), fill);
    };
    Array maxima = tap(0);
    for (int64_t i = 1; i < taps.kernel; ++i) maxima = math.binary(Binary::Max, maxima, tap(i));
    x = std::move(maxima);
  }
  return x;
}

/// What MaxPool's second result calls each element of the input.
Array element_numbers(KernelCall& call) {
  const Sizes& shape = call[0].shape();
  const Array numbers = call.math.leaf(positions_in(shape).mid);
  if (!is_set(call.binding(), "storage_order")) return numbers;
  Sizes strides = strides_of(shape);
  for (size_t axis = 2; axis < shape.size(); ++axis)
    strides[axis] = axis == 2 ? 1 : strides[axis - 1] * shape[axis - 1];
  return strided(numbers, shape, strides);
}

Array window_winners(KernelCall& call, const std::vector<Taps>& taps) {
  const Arithmetic& math = call.math;
  const Sizes shape = call.result_shape();
  const auto as_rows = [&](const Array& x, const Array& fill) {
    const Array windows = unfolded(x, taps, fill);
    Sizes perm{0, 1};
    for (const int64_t first : {3, 2}) {
      for (const int64_t axis : alternate_axes(first, windows.rank())) perm.push_back(axis);
    }
    return reshape(transpose(windows, perm), {element_count(shape), windows.size() / element_count(shape)});
  };
  const Array best = math.best_indices(as_rows(call[0], math.scalar(call[0].dtype, -INFINITY)), 1, 1, true, false);
  return reshape(take_best(math, as_rows(element_numbers(call), math.unspecified(DType::I64, {})), 1, best), shape);
}

Arrays max_pool(KernelCall& call) {
  const std::vector<Taps> taps = window_taps(call);
  Arrays results{window_maxima(call.math, call[0], taps)};
  if (call.result_count() > 1) results.push_back(window_winners(call, taps));
  return results;
}

void propose_pool(Proposal& p) {
  // With auto_pad, ONNX's text and its shape inference differ on ceil_mode.
  const bool ceil_mode = p.random().chance(0.25);
  if (ceil_mode) {
    p.set("ceil_mode", 1);
  } else {
    p.leave("ceil_mode");
  }
  p.set("kernel_shape", kernel_sizes(propose_window(p, WindowUse::Pool, !ceil_mode)));
  p.add_subject();
}

Op average_pool_op() {
  return {.name = "AveragePool",
          .summary = "The mean of each window",
          .operands = {operand("X", kFloats)},
          .attrs = window_attrs(
              {required_attr("kernel_shape", AttrKind::Ints), flag("ceil_mode"), flag("count_include_pad")}),
          .infer = [](Checks& c) { return Types{pooled_type(c)}; },
          .kernel = average_pool,
          .propose = propose_pool,
          .min_subject_rank = 3};
}

Op max_pool_op() {
  return {
      .name = "MaxPool",
      .summary = "The maximum of each window, and where it is",
      .operands = {operand("X", kFloats | kBytes)},
      .attrs = window_attrs({required_attr("kernel_shape", AttrKind::Ints), flag("ceil_mode"), flag("storage_order")}),
      .max_results = 2,
      .infer =
          [](Checks& c) {
            const Type result = pooled_type(c);
            return Types{result, result.with_dtype(DType::I64)};
          },
      .kernel = max_pool,
      .propose =
          [](Proposal& p) {
            propose_pool(p);
            if (p.random().chance(0.15)) return p.set_result_count(2);
            p.leave("storage_order");
          },
      .min_subject_rank = 3};
}

Types infer_global_pool(Checks& c) {
  const Type x = c.type(0);
  require_min_rank(c, 0, 2);
  if (!x.has_rank()) return {x};
  return {Type(x.dtype(), joined({x.dim(0), x.dim(1)}, Shape(x.rank() - 2, 1)))};
}

Op global_pool(const char* name, const char* summary, Arrays (*kernel)(KernelCall&)) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("X", kFloats)},
          .infer = infer_global_pool,
          .kernel = kernel,
          .min_subject_rank = 3};
}

Arrays global_average_pool(KernelCall& call) { return {mean_over(call.math, call[0], counting(2, call[0].rank()))}; }

Arrays global_max_pool(KernelCall& call) {
  if (call[0].size() == 0) return {call.math.unspecified(call[0].dtype, call.result_shape())};
  return {call.math.reduce(Reduction::Max, call[0], counting(2, call[0].rank()))};
}

}  // namespace

std::vector<Op> pooling_ops() {
  return {average_pool_op(), max_pool_op(),
          global_pool("GlobalAveragePool", "The mean over the spatial axes", global_average_pool),
          global_pool("GlobalMaxPool", "The maximum over the spatial axes", global_max_pool)};
}

}  // namespace irvet::ops
