#include <algorithm>
#include <utility>

#include "verifier/ops/tensor/family.h"
#include "verifier/ops/tensor/window.h"

namespace irvet::ops {
namespace {

/// The shapes of a convolution's operands, with the kernel as the weights and `kernel_shape` state it together.
struct ConvShapes {
  Shape input;
  Shape weights;
  Shape kernel;
  int64_t groups = 1;
};

/// None if neither operand has a rank.
std::optional<ConvShapes> checked_shapes(Checks& c) {
  require_min_rank(c, 0, 3);
  require_min_rank(c, 1, 3);
  const int64_t groups = c.attr<int64_t>("group");
  c.require("conv.group", groups >= 1, "group is {}", groups);
  const Type ranked = c.type(c.type(0).has_rank() ? 0 : 1);
  if (!ranked.has_rank()) return std::nullopt;
  ConvShapes shapes{shape_of_rank(c, 0, ranked.rank()), shape_of_rank(c, 1, ranked.rank()), {}, groups};
  shapes.kernel = dims_from(shapes.weights, 2);
  check_window_list(c, "kernel_shape", shapes.kernel.size(), 1);
  const Sizes stated = c.binding().attr_or("kernel_shape", Sizes{});
  for (size_t i = 0; i < stated.size(); ++i) {
    c.require("conv.kernel-shape", shapes.kernel[i] == stated[i], "kernel_shape holds {}, but the weights are {}",
              stated[i], c.type(1));
    shapes.kernel[i] = stated[i];
  }
  return shapes;
}

/// Checks the channels, given those that the weights expect of the input and give to the result.
void check_channels(Checks& c, const ConvShapes& shapes, const Dim& expected, const Dim& given) {
  require_no_overflow(c, expected, shapes.weights);
  c.require("conv.channels", shapes.input[1] == expected, "the input has {} channels, but the weights expect {}",
            shapes.input[1], expected);
  c.require("conv.group-divides", floor_mod(shapes.weights[0], shapes.groups) == 0,
            "{} channels do not divide into {} groups", shapes.weights[0], shapes.groups);
  if (!c.has(2) || !is_float(c.type(2).dtype())) return;
  c.require("conv.bias", shape_of_rank(c, 2, 1)[0] == given, "the bias is {}, but the result has {} channels",
            c.type(2), given);
}

Types infer_conv(Checks& c) {
  const std::optional<ConvShapes> shapes = checked_shapes(c);
  if (!shapes) return {c.type(0)};
  check_channels(c, *shapes, shapes->weights[1] * shapes->groups, shapes->weights[0]);
  const Shape counts = window_counts(c, shapes->input, shapes->kernel, false);
  return {Type(c.type(0).dtype(), joined({shapes->input[0], shapes->weights[0]}, counts))};
}

Shape kernel_of(KernelCall& call) { return dims_from(to_shape(call[1].shape()), 2); }

Array convolved(KernelCall& call, const Array& x, const Array& weights, const Window& window) {
  const Sizes shape = call.result_shape();
  ConvGeometry geometry{.output_sizes = Sizes(shape.begin() + 2, shape.end()), .groups = call.attr<int64_t>("group")};
  for (const WindowAxis& axis : window) {
    geometry.strides.push_back(axis.stride);
    geometry.dilations.push_back(axis.dilation);
    geometry.pads_begin.push_back(axis.pad_begin.value());
  }
  return call.math.conv(x, weights, geometry);
}

Array with_bias(KernelCall& call, const Array& y) {
  return call.has(2) ? call.math.add(y, reshape(call[2], along_axis(y.rank(), 1, call[2].size()))) : y;
}

Window window_of(KernelCall& call) { return padded_window(call.binding(), to_shape(call[0].shape()), kernel_of(call)); }

Arrays conv(KernelCall& call) { return {with_bias(call, convolved(call, call[0], call[1], window_of(call)))}; }

Types infer_conv_integer(Checks& c) {
  const Type result = infer_conv(c)[0].with_dtype(DType::I32);
  require_scalar(c, 2);
  require_broadcasts_to(c, 3, Type(c.type(1).dtype(), {result.has_rank() ? result.dim(1) : Dim::unknown()}));
  return {result};
}

Arrays conv_integer(KernelCall& call) {
  const auto centred = [&](size_t operand) {
    const Array x = call.math.cast(call[operand], DType::I32);
    if (!call.has(operand + 2)) return x;
    const Array zero = call.math.cast(call[operand + 2], DType::I32);
    return call.math.sub(x, reshape(zero, along_axis(x.rank(), 0, zero.size())));
  };
  return {convolved(call, centred(0), centred(1), window_of(call))};
}

/// Adds the operands and returns the window. The weights' first two dims are swapped for a transposed convolution.
Window propose_convolution(Proposal& p, WindowUse use) {
  Random& random = p.random();
  const DType dtype = p.subject().dtype();
  const Dim channels = p.subject().dim(1);
  const int64_t groups = channels.is_constant() && random.chance(0.4) ? draw_divisor(p, channels.value()) : 1;
  const int64_t per_group = groups > 1 ? random.between(1, 2) : p.draw_size(1);
  const Window window = propose_window(p, use);
  const Shape front =
      use == WindowUse::Conv ? Shape{groups * per_group, floor_div(channels, groups)} : Shape{channels, per_group};
  if (groups > 1 || random.chance(0.3)) p.set("group", groups);
  if (random.chance(0.5)) p.set("kernel_shape", kernel_sizes(window));
  p.add_subject();
  p.add_weight(dtype, joined(front, to_shape(kernel_sizes(window))));
  if (is_float(dtype) && random.chance(0.5)) p.add_weight(dtype, {groups * per_group});
  return window;
}

void propose_conv_integer(Proposal& p) {
  propose_convolution(p, WindowUse::Conv);
  for (int zero_points = p.random().pick({0, 1, 2, 2}); zero_points > 0; --zero_points)
    p.add_weight(p.subject().dtype(), {});
}

/// The length of a transposed convolution's result on one axis, before its pads are cropped.
Dim uncropped_length(const Binding& binding, const Window& window, size_t i) {
  const int64_t extra = binding.attr_or("output_padding", Sizes(window.size(), 0))[i];
  return (window[i].input - 1) * window[i].stride + window[i].extent() + extra;
}

Types infer_conv_transpose(Checks& c) {
  const std::optional<ConvShapes> shapes = checked_shapes(c);
  if (!shapes) return {c.type(0)};
  const size_t count = shapes->kernel.size();
  Shape shape{shapes->input[0], shapes->weights[1] * shapes->groups};
  check_channels(c, *shapes, shapes->weights[0], shape[1]);
  check_window(c, shapes->kernel);
  check_window_list(c, "output_padding", count, 0);
  check_window_list(c, "output_shape", count, 0);
  const Window window = stated_window(c.binding(), shapes->input, shapes->kernel);
  const Sizes extras = c.binding().attr_or("output_padding", Sizes(count, 0));
  const Sizes stated = c.binding().attr_or("output_shape", Sizes{});
  for (size_t i = 0; i < count; ++i) {
    const WindowAxis& axis = window[i];
    c.require("conv-transpose.output-padding", extras[i] < std::max(axis.stride, axis.dilation),
              "output_padding holds {}, which is not below the stride or the dilation", extras[i]);
    if (!stated.empty()) {
      shape.emplace_back(stated[i]);
    } else if (pads_to_same(c.binding())) {
      // The text asks for input * stride, but ONNX's shape inference and its runtimes never pad a result up to that.
      shape.push_back(axis.input * axis.stride + min(axis.extent() + extras[i] - axis.stride, 0));
    } else {
      shape.push_back(uncropped_length(c.binding(), window, i) - axis.pad_begin - axis.pad_end);
    }
    c.require("conv-transpose.crop", shape.back() >= 0, "the pads leave a dim of {}", shape.back());
  }
  return {Type(c.type(0).dtype(), std::move(shape))};
}

/// How much of a transposed convolution's result is cropped at the start of an axis.
int64_t cropped_start(const Binding& binding, const Window& window, size_t i, int64_t length) {
  if (binding.find_attr("output_shape") == nullptr && !pads_to_same(binding)) return window[i].pad_begin.value();
  const int64_t total = std::max<int64_t>(uncropped_length(binding, window, i).value() - length, 0);
  return binding.attr<std::string>("auto_pad") == "SAME_UPPER" ? total / 2 : total - total / 2;
}

/// Transposed weights as those of a plain convolution: channels swapped within each group, and the kernel flipped.
Array flipped_weights(const Array& weights, int64_t groups) {
  Sizes shape = weights.shape();
  const int64_t inputs = shape[0] / groups;
  const int64_t outputs = shape[1];
  const int64_t taps = element_count(std::span(shape).subspan(2));
  const Sizes strides{inputs * outputs * taps, taps, outputs * taps, -1};
  shape[0] = groups * outputs;
  shape[1] = inputs;
  return reshape(strided(weights, {groups, outputs, inputs, taps}, strides, taps - 1), shape);
}

/// A plain convolution over the input with zeros spread between its elements.
Arrays conv_transpose(KernelCall& call) {
  const Sizes shape = call.result_shape();
  const Array zero = call.math.scalar(call[0].dtype, 0);
  Window window = stated_window(call.binding(), to_shape(call[0].shape()), kernel_of(call));
  Array spread = call[0];
  for (size_t i = 0; i < window.size(); ++i) {
    WindowAxis& axis = window[i];
    const int64_t reach = axis.extent().value() - 1;
    const int64_t first = cropped_start(call.binding(), window, i, shape[2 + i]) - reach;
    Sizes sources = counting(first, first + shape[2 + i] + reach);
    for (int64_t& at : sources) {
      at = at >= 0 && at % axis.stride == 0 && at / axis.stride < axis.input.value() ? at / axis.stride : -1;
    }
    spread = take(spread, static_cast<int64_t>(2 + i), sources, &zero);
    axis.stride = 1;
    axis.pad_begin = 0;
  }
  return {with_bias(call, convolved(call, spread, flipped_weights(call[1], call.attr<int64_t>("group")), window))};
}

void propose_conv_transpose(Proposal& p) {
  const Window window = propose_convolution(p, WindowUse::Transposed);
  Sizes extras;
  Sizes lengths;
  bool is_padded = false;
  for (const WindowAxis& axis : window) {
    extras.push_back(p.random().between(0, axis.stride - 1));
    const int64_t length = ((axis.input - 1) * axis.stride + axis.extent()).value() - p.random().between(0, 1);
    // ONNX's shape inference gives a wrong rank for a result that is shorter than its input.
    lengths.push_back(std::max(length, axis.input.value()));
    is_padded = is_padded || !axis.pad_begin.is(0) || !axis.pad_end.is(0);
  }
  // With derived pads, ONNX's text and its shape inference differ on output_padding.
  if (is_padded && p.random().chance(0.6)) p.set("output_padding", extras);
  if (!is_padded && p.random().chance(0.2)) p.set("output_shape", lengths);
}

Op convolution(const char* name, const char* summary) {
  return {.name = name,
          .summary = summary,
          .operands = {operand("X", kFloats), operand("W", kFloats), optional(operand("B", kFloats))},
          .attrs = window_attrs({int_attr("group", 1), optional_attr("kernel_shape", AttrKind::Ints)}),
          .min_subject_rank = 3};
}

}  // namespace

std::vector<Op> convolution_ops() {
  Op plain = convolution("Conv", "Convolution over any number of spatial axes");
  plain.infer = infer_conv;
  plain.kernel = conv;
  plain.propose = [](Proposal& p) { propose_convolution(p, WindowUse::Conv); };

  Op transposed = convolution("ConvTranspose", "The transpose of a convolution");
  transposed.attrs.push_back(optional_attr("output_padding", AttrKind::Ints));
  transposed.attrs.push_back(optional_attr("output_shape", AttrKind::Ints));
  transposed.infer = infer_conv_transpose;
  transposed.kernel = conv_transpose;
  transposed.propose = propose_conv_transpose;

  Op integer = convolution("ConvInteger", "The i32 convolution of bytes, less their zero points");
  integer.operands = {operand("x", kBytes, 'X'), operand("w", kBytes, 'W'),
                      optional(operand("x_zero_point", kBytes, 'X')), optional(operand("w_zero_point", kBytes, 'W'))};
  integer.infer = infer_conv_integer;
  integer.kernel = conv_integer;
  integer.propose = propose_conv_integer;
  return {plain, transposed, integer};
}

}  // namespace irvet::ops
