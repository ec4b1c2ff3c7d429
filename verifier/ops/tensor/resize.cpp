#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "verifier/ops/tensor/family.h"

namespace irvet::ops {
namespace {

constexpr size_t kRoi = 1;
constexpr size_t kScales = 2;
constexpr size_t kSizes = 3;

/// A positive scale as an exact fraction.
struct Ratio {
  Dim numerator;
  Dim denominator;
};

/// The simplest fraction that rounds to the f32 scale, so that 10 times 0.7 is 7, as it is for runtimes.
Ratio simplest_ratio(double scale) {
  if (scale < 0x1p-31) return {0, 1};
  if (scale > 0x1p31) return {Dim::unknown(), 1};
  std::pair<int64_t, int64_t> earlier{0, 1};
  std::pair<int64_t, int64_t> ratio{1, 0};
  double rest = scale;
  do {
    const auto whole = static_cast<int64_t>(rest);
    earlier = std::exchange(ratio, {whole * ratio.first + earlier.first, whole * ratio.second + earlier.second});
    rest = 1 / (rest - static_cast<double>(whole));
  } while (round_to(DType::F32, static_cast<double>(ratio.first) / static_cast<double>(ratio.second)) != scale);
  return {ratio.first, ratio.second};
}

/// Older opsets leave an operand out by making it empty.
bool is_given(const Checks& c, size_t operand) {
  return c.has(operand) && !(c.type(operand).has_rank() && element_count(c.type(operand).shape()).is(0));
}

void require_length(Checks& c, size_t operand, int64_t length) {
  c.require("resize.length", shape_of_rank(c, operand, 1)[0] == length, "operand {} is {}, but must have {} elements",
            operand, c.type(operand), length);
}

/// The one scale of all axes under a policy that keeps the aspect ratio.
Ratio common_ratio(std::string_view policy, const Shape& dims, const Shape& sizes) {
  Ratio common{sizes[0], dims[0]};
  for (size_t i = 1; i < dims.size(); ++i) {
    const Cond is_smaller = sizes[i] * common.denominator < common.numerator * dims[i];
    const Cond wins = policy == "not_larger" ? is_smaller : !is_smaller;
    common = {if_then_else(wins, sizes[i], common.numerator), if_then_else(wins, dims[i], common.denominator)};
  }
  return common;
}

Shape dims_for_sizes(Checks& c, const Shape& dims) {
  require_length(c, kSizes, std::ssize(dims));
  Shape sizes = list_operand(c, kSizes).value_or(unknown_dims(std::ssize(dims)));
  const std::string& policy = c.attr<std::string>("keep_aspect_ratio_policy");
  for (size_t i = 0; i < dims.size(); ++i) {
    c.require("resize.size", sizes[i] >= 0 && (dims[i] > 0 || (policy == "stretch" && sizes[i] == 0)),
              "a dim of {} cannot be resized to {}", dims[i], sizes[i]);
  }
  if (policy == "stretch" || dims.empty()) return sizes;
  const Ratio common = common_ratio(policy, dims, sizes);
  for (size_t i = 0; i < dims.size(); ++i) {
    sizes[i] = floor_div(2 * dims[i] * common.numerator + common.denominator, 2 * common.denominator);
  }
  return sizes;
}

Shape dims_for_scales(Checks& c, Shape dims) {
  require_length(c, kScales, std::ssize(dims));
  c.require("resize.policy", c.attr<std::string>("keep_aspect_ratio_policy") == "stretch",
            "keep_aspect_ratio_policy needs sizes, not scales");
  if (c.constant(kScales) == nullptr) return unknown_dims(std::ssize(dims));
  for (int64_t i = 0; i < std::ssize(dims); ++i) {
    const double scale = c.constant(kScales)->as_double(i);
    c.require("resize.scale", scale > 0 && std::isfinite(scale), "a scale is {}", scale);
    const Ratio ratio = simplest_ratio(scale);
    dims[i] = floor_div(dims[i] * ratio.numerator, ratio.denominator);
  }
  return dims;
}

bool crops(const Binding& binding) {
  return binding.attr<std::string>("coordinate_transformation_mode") == "tf_crop_and_resize";
}

Types infer_resize(Checks& c) {
  const Type x = c.type(0);
  c.require("resize.either", is_given(c, kScales) != is_given(c, kSizes),
            "exactly one of scales and sizes must be given");
  c.require("resize.roi", !crops(c.binding()) || c.has(kRoi), "tf_crop_and_resize needs roi");
  if (!x.has_rank()) return {x};
  const Sizes axes = checked_axes(c, c.binding().attr_or("axes", counting(0, x.rank())), x.rank());
  if (crops(c.binding())) require_length(c, kRoi, 2 * std::ssize(axes));
  Shape dims;
  for (const int64_t axis : axes) dims.push_back(x.dim(axis));
  dims = is_given(c, kSizes) ? dims_for_sizes(c, dims) : dims_for_scales(c, dims);
  Shape shape = x.shape();
  for (size_t i = 0; i < axes.size(); ++i) shape[axes[i]] = dims[i];
  return {Type(x.dtype(), std::move(shape))};
}

/// How one axis is resized.
struct Stretch {
  int64_t axis = 0;
  int64_t input = 0;
  int64_t output = 0;
  double scale = 1;
  double roi_start = 0;
  double roi_end = 1;
};

std::vector<Stretch> stretches(KernelCall& call) {
  const Sizes shape = call.result_shape();
  const Sizes axes = from_front(call.binding().attr_or("axes", counting(0, call[0].rank())), call[0].rank());
  const bool by_sizes = call.has(kSizes) && call[kSizes].size() > 0;
  const Tensor stated = decided_value(call[by_sizes ? kSizes : kScales]);
  const std::string& policy = call.attr<std::string>("keep_aspect_ratio_policy");
  std::vector<Stretch> all;
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    Stretch stretch{axes[i], call[0].shape()[axes[i]], shape[axes[i]], stated.as_double(i)};
    if (by_sizes) stretch.scale /= static_cast<double>(stretch.input);
    if (crops(call.binding())) {
      const Tensor roi = decided_value(call[kRoi]);
      stretch.roi_start = roi.as_double(i);
      stretch.roi_end = roi.as_double(std::ssize(axes) + i);
    }
    all.push_back(stretch);
  }
  if (by_sizes && policy != "stretch") {
    const auto [lowest, highest] = std::ranges::minmax(all, {}, &Stretch::scale);
    for (Stretch& stretch : all) stretch.scale = policy == "not_larger" ? lowest.scale : highest.scale;
  }
  return all;
}

/// Where in the input an index of the result lies, with each step rounded to T.
template <class T>
T source_coordinate(std::string_view mode, const Stretch& stretch, int64_t index) {
  const T half = 0.5;
  const auto x = static_cast<T>(index);
  const auto scale = static_cast<T>(stretch.scale);
  const auto input = static_cast<T>(stretch.input);
  const auto output = static_cast<T>(stretch.output);
  if (mode == "asymmetric") return x / scale;
  if (mode == "tf_crop_and_resize") {
    const auto start = static_cast<T>(stretch.roi_start);
    const auto end = static_cast<T>(stretch.roi_end);
    if (stretch.output == 1) return half * (start + end) * (input - 1);
    return start * (input - 1) + x * (end - start) * (input - 1) / (output - 1);
  }
  if (stretch.output == 1 && (mode == "align_corners" || mode == "pytorch_half_pixel")) return 0;
  if (mode == "align_corners") return x * (input - 1) / (output - 1);
  const T offset = mode == "half_pixel_symmetric" ? input / 2 * (1 - output / (scale * input)) : 0;
  return offset + (x + half) / scale - half;
}

/// The coordinates of one axis, and how far from each a runtime that works in f32 may land.
struct Coordinates {
  std::vector<double> at;
  std::vector<double> slack;
};

Coordinates source_coordinates(KernelCall& call, const Stretch& stretch) {
  const std::string& mode = call.attr<std::string>("coordinate_transformation_mode");
  Coordinates coordinates;
  for (const int64_t index : counting(0, stretch.output)) {
    const double at = source_coordinate<double>(mode, stretch, index);
    const bool is_exact = at == source_coordinate<float>(mode, stretch, index) &&
                          (mode == "align_corners" || stretch.scale == round_to(DType::F16, stretch.scale));
    if (std::isnan(at)) throw RunError("a coordinate of Resize is not a number");
    coordinates.at.push_back(at);
    coordinates.slack.push_back(is_exact ? 0 : 0x1p-21 * static_cast<double>(stretch.input + 1));
  }
  return coordinates;
}

/// A bool for each index of the axis.
Array axis_mask(KernelCall& call, const Stretch& stretch, const Sizes& mask) {
  return call.math.leaf(Tensor::from_ints(DType::Bool, along_axis(call[0].rank(), stretch.axis, stretch.output), mask));
}

/// Takes a step function of each coordinate. `unsure` tells where rounding could change it.
template <class Step>
Sizes steps_of(const Coordinates& coordinates, const Step& step, Sizes& unsure) {
  Sizes steps;
  for (size_t i = 0; i < coordinates.at.size(); ++i) {
    const double at = coordinates.at[i];
    steps.push_back(step(at));
    unsure.push_back(step(at - coordinates.slack[i]) != step(at + coordinates.slack[i]) ? 1 : 0);
  }
  return steps;
}

Array nearest(KernelCall& call, const Array& x, const Stretch& stretch) {
  const std::string& mode = call.attr<std::string>("nearest_mode");
  const auto rounded = [&](double at) {
    at = std::clamp(at, 0.0, static_cast<double>(stretch.input - 1));
    if (mode == "round_prefer_floor") return static_cast<int64_t>(std::ceil(at - 0.5));
    if (mode == "round_prefer_ceil") return static_cast<int64_t>(at + 0.5);
    return static_cast<int64_t>(mode == "ceil" ? std::ceil(at) : at);
  };
  Sizes unsure;
  const Array y = take(x, stretch.axis, steps_of(source_coordinates(call, stretch), rounded, unsure));
  return std::ranges::count(unsure, 1) == 0 ? y : left_open(call.math, y, axis_mask(call, stretch, unsure));
}

/// The interpolation filter at these distances, which are not negative.
Array filter_weights(KernelCall& call, const Array& distance) {
  const Arithmetic& math = call.math;
  const auto number = [&](double value) { return math.scalar(distance.dtype, value); };
  const auto short_of = [&](double limit) { return math.unary(Unary::Relu, math.sub(number(limit), distance)); };
  if (call.attr<std::string>("mode") == "linear") return short_of(1);
  // The two cubic pieces as one formula: the outer piece, and what the inner one adds to it.
  const double a = call.attr<double>("cubic_coeff_a");
  const Array near = short_of(1);
  const Array far = short_of(2);
  const Array outer = math.mul(math.mul(number(a), math.mul(far, far)), math.sub(distance, number(1)));
  const Array added = math.add(number(3 + 4 * a), math.mul(number(-2), near));
  return math.add(outer, math.mul(math.mul(near, near), added));
}

Array interpolated(KernelCall& call, const Array& x, const Stretch& stretch) {
  const Arithmetic& math = call.math;
  const double squeeze = is_set(call.binding(), "antialias") ? std::min(stretch.scale, 1.0) : 1;
  const double half_width = std::ceil((call.attr<std::string>("mode") == "linear" ? 1 : 2) / squeeze);
  const auto reach = static_cast<int64_t>(std::min(half_width, 0x1p40));
  const Coordinates coordinates = source_coordinates(call, stretch);
  Sizes taps = index_buffer({2 * reach, stretch.output});
  Sizes inside = taps;
  std::vector<double> places(taps.size());
  std::vector<double> centres(taps.size());
  for (size_t i = 0; i < taps.size(); ++i) {
    const double at = std::clamp(coordinates.at[i % stretch.output], -1.0, static_cast<double>(stretch.input));
    const int64_t tap = static_cast<int64_t>(std::floor(at)) - reach + 1 + static_cast<int64_t>(i) / stretch.output;
    taps[i] = std::clamp<int64_t>(tap, 0, stretch.input - 1);
    inside[i] = tap == taps[i] ? 1 : 0;
    // Runtimes work out coordinates in f32, from numbers that are at least 0.5.
    centres[i] = at + 1;
    places[i] = static_cast<double>(tap + 1);
  }
  Sizes shape = along_axis(x.rank() + 1, stretch.axis, 2 * reach);
  shape[stretch.axis + 1] = stretch.output;
  const auto table = [&](const std::vector<double>& values) {
    return converted(math, math.leaf(Tensor::from_doubles(DType::F32, shape, values)), x.dtype);
  };
  const Array distance = math.unary(Unary::Abs, math.sub(table(centres), table(places)));
  Array weights = filter_weights(call, math.mul(distance, math.scalar(x.dtype, squeeze)));
  const bool excludes = is_set(call.binding(), "exclude_outside");
  if (excludes)
    weights = math.where(math.leaf(Tensor::from_ints(DType::Bool, shape, inside)), weights, math.scalar(x.dtype, 0));
  if (excludes || squeeze < 1) weights = math.div(weights, math.reduce(Reduction::Sum, weights, Sizes{stretch.axis}));
  shape = x.shape();
  shape[stretch.axis] = stretch.output;
  Sizes unfolded = shape;
  unfolded.insert(unfolded.begin() + stretch.axis, 2 * reach);
  const Array terms = math.mul(reshape(take(x, stretch.axis, taps), unfolded), weights);
  return reshape(math.reduce(Reduction::Sum, terms, Sizes{stretch.axis}), shape);
}

/// Puts the extrapolation value where the region of interest leaves the input.
Array extrapolated(KernelCall& call, const Array& y, const Stretch& stretch) {
  const auto is_outside = [&](double at) { return at < 0 || at > static_cast<double>(stretch.input - 1); };
  Sizes unsure;
  const Sizes outside = steps_of(source_coordinates(call, stretch), is_outside, unsure);
  const Array fill = call.math.scalar(y.dtype, call.attr<double>("extrapolation_value"));
  return left_open(call.math, call.math.where(axis_mask(call, stretch, outside), fill, y),
                   axis_mask(call, stretch, unsure));
}

/// A runtime may weigh a neighbour by 0, which makes NaN of an infinity, and nothing says which are neighbours.
Array open_beside_specials(const Arithmetic& math, const Array& x) {
  if (!math.is_bounded()) return x;
  const Array doubled = math.add(x, x);
  return math.undecided_where(x, math.reduce(Reduction::Max, math.sub(doubled, doubled), counting(0, x.rank())));
}

Arrays resize(KernelCall& call) {
  const Arithmetic& math = call.math;
  const DType dtype = call[0].dtype;
  const bool picks = call.attr<std::string>("mode") == "nearest";
  std::vector<Stretch> changed = stretches(call);
  std::erase_if(changed, [](const Stretch& stretch) {
    return stretch.input == stretch.output && stretch.scale == 1 && stretch.roi_start == 0 && stretch.roi_end == 1;
  });
  if (changed.empty()) return {picks || !is_float(dtype) ? call[0] : open_beside_specials(math, call[0])};
  Array y = picks || dtype == DType::F64 ? call[0] : converted(math, call[0], DType::F32);
  if (!picks) y = open_beside_specials(math, y);
  for (const Stretch& stretch : changed) y = picks ? nearest(call, y, stretch) : interpolated(call, y, stretch);
  if (crops(call.binding())) {
    for (const Stretch& stretch : changed) y = extrapolated(call, y, stretch);
  }
  if (picks || is_float(dtype)) return {converted(math, y, dtype)};
  // Nothing says how an interpolated integer is rounded.
  return {left_open(math, math.cast(math.unary(Unary::Round, y), dtype))};
}

/// Sets the attributes that say how to sample, and returns whether a region is cropped.
bool propose_sampling(Proposal& p) {
  Random& random = p.random();
  const bool picks = !is_float(p.subject().dtype()) || random.chance(0.4);
  const std::string mode = picks ? "nearest" : random.pick({"linear", "linear", "cubic"});
  const bool antialiases = !picks && random.chance(0.15);
  p.set("mode", mode);
  p.set("antialias", antialiases ? 1 : 0);
  if (!picks) p.leave("nearest_mode");
  if (mode != "cubic") p.leave("cubic_coeff_a");
  if (mode != "cubic" && !antialiases) p.leave("exclude_outside");
  const std::string transformation =
      random.pick({"half_pixel", "half_pixel", "asymmetric", "asymmetric", "align_corners", "pytorch_half_pixel",
                   "half_pixel_symmetric", "tf_crop_and_resize"});
  p.set("coordinate_transformation_mode", transformation);
  return transformation == "tf_crop_and_resize";
}

void propose_resize(Proposal& p) {
  Random& random = p.random();
  const int64_t rank = p.subject().rank();
  const int64_t first_resized = std::max<int64_t>(rank - 2, 0);
  const bool has_axes = random.chance(0.25);
  const Sizes axes = counting(has_axes ? first_resized : 0, rank);
  const bool has_roi = propose_sampling(p);
  std::vector<double> scales;
  std::vector<double> roi;
  Shape sizes;
  for (const int64_t axis : axes) {
    const bool resized = axis >= first_resized;
    roi.insert(roi.begin() + std::ssize(scales), resized ? random.pick({0.0, 0.25, -0.25}) : 0);
    roi.push_back(resized ? random.pick({1.0, 0.75, 1.25}) : 1);
    scales.push_back(resized ? random.pick({1.0, 2.0, 2.0, 0.5, 1.5, 3.0, 0.75}) : 1);
    sizes.push_back(resized ? p.draw_size(1) : p.subject().dim(axis));
  }
  if (has_axes) p.set("axes", spelled_axes(p, axes, rank));
  p.add_subject();
  if (has_roi) {
    p.add_constant(Tensor::from_doubles(DType::F32, {std::ssize(roi)}, roi));
  } else {
    p.skip();
    p.leave("extrapolation_value");
  }
  // ONNX's text and its shape inference differ on scales with a region.
  const bool by_sizes = has_roi || random.chance(0.4);
  if (!by_sizes || !has_axes) p.leave("keep_aspect_ratio_policy");
  if (!by_sizes) return p.add_constant(Tensor::from_doubles(DType::F32, {std::ssize(scales)}, scales));
  p.skip();
  p.add_sizes(sizes);
}

}  // namespace

std::vector<Op> resize_ops() {
  return {{.name = "Resize",
           .summary = "Samples a tensor on a finer or coarser grid",
           .operands = {operand("X"), optional(steering("roi", kFloats - DTypeSet{DType::BF16})),
                        optional(steering("scales", {DType::F32})), optional(steering("sizes"))},
           .attrs = {flag("antialias"), optional_attr("axes", AttrKind::Ints),
                     string_attr("coordinate_transformation_mode",
                                 {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                  "asymmetric", "tf_crop_and_resize"}),
                     float_attr("cubic_coeff_a", {-0.75, -0.5}), flag("exclude_outside"),
                     float_attr("extrapolation_value", {0, 10}),
                     string_attr("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}),
                     string_attr("mode", {"nearest", "linear", "cubic"}),
                     string_attr("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})},
           .traits = {.open_dtypes = kInts},
           .infer = infer_resize,
           .kernel = resize,
           .propose = propose_resize,
           .min_subject_rank = 1,
           .max_subject_rank = 4}};
}

}  // namespace irvet::ops
