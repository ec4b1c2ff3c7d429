#include <algorithm>
#include <cmath>

#include "passes/builtin/common.h"
#include "passes/builtin/rules.h"

namespace irvet {
namespace {

/// `y = x * scale + shift`, for each channel.
struct ChannelMap {
  Floats scale;
  Floats shift;
};

std::optional<ChannelMap> channel_map(const Rewriter& rewriter, const Binding& norm) {
  if (norm.results.size() != 1 || norm.attr<int64_t>("training_mode") != 0) return std::nullopt;
  const Tensor* gamma = rewriter.constant_value(norm.operand(1));
  const Tensor* beta = rewriter.constant_value(norm.operand(2));
  const Tensor* mean = rewriter.constant_value(norm.operand(3));
  const Tensor* variance = rewriter.constant_value(norm.operand(4));
  if (gamma == nullptr || beta == nullptr || mean == nullptr || variance == nullptr) return std::nullopt;
  const int64_t channels = gamma->size();
  if (beta->size() != channels || mean->size() != channels || variance->size() != channels) return std::nullopt;

  ChannelMap map;
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double deviation = std::sqrt(variance->as_double(channel) + norm.attr<double>("epsilon"));
    map.scale.push_back(gamma->as_double(channel) / deviation);
    map.shift.push_back(beta->as_double(channel) - mean->as_double(channel) * map.scale.back());
  }
  return map;
}

/// The values as a tensor, unless rounding them would overflow, or would lose digits that the operands had.
std::optional<Tensor> rounded_safely(DType dtype, const Sizes& shape, const Floats& values) {
  const double smallest_normal = dtype == DType::F16 ? 0x1p-14 : (dtype == DType::F64 ? 0x1p-1022 : 0x1p-126);
  const auto is_safe = [&](double value) {
    return value == 0 || (std::abs(value) >= smallest_normal && std::abs(value) <= highest_value(dtype));
  };
  if (!std::ranges::all_of(values, is_safe)) return std::nullopt;
  return Tensor::from_doubles(dtype, shape, values);
}

/// The output channel to which a weight contributes, by its flat index.
int64_t channel_of(const Binding& conv, const Tensor& weights, int64_t index) {
  const int64_t row_size = weights.size() / weights.shape()[0];
  const int64_t row = index / row_size;
  if (conv.is("Conv")) return row;
  // ConvTranspose's weights are [inputs, outputs / groups, kernel...].
  const int64_t outputs_per_group = weights.shape()[1];
  const int64_t group = row / (weights.shape()[0] / conv.attr<int64_t>("group"));
  return group * outputs_per_group + index % row_size / (row_size / outputs_per_group);
}

std::optional<Vars> fold_into_conv(Rewriter& rewriter, const Binding& conv, const ChannelMap& map) {
  const Tensor* weights = rewriter.constant_value(conv.operand(1));
  const Tensor* bias = rewriter.constant_value(conv.operand(2));
  if (weights == nullptr || (conv.operand(2) && bias == nullptr)) return std::nullopt;
  const int64_t channels = conv.is("Conv") ? weights->shape()[0] : weights->shape()[1] * conv.attr<int64_t>("group");
  if (channels != std::ssize(map.scale) || (bias != nullptr && bias->size() != channels)) return std::nullopt;

  Floats scaled = weights->to_doubles();
  for (int64_t i = 0; i < weights->size(); ++i) scaled[i] *= map.scale[channel_of(conv, *weights, i)];
  Floats shifted = map.shift;
  for (int64_t i = 0; bias != nullptr && i < channels; ++i) shifted[i] += bias->as_double(i) * map.scale[i];
  std::optional<Tensor> new_weights = rounded_safely(weights->dtype(), weights->shape(), scaled);
  std::optional<Tensor> new_bias = rounded_safely(weights->dtype(), {channels}, shifted);
  if (!new_weights || !new_bias) return std::nullopt;
  const Vars operands{conv.operand(0), rewriter.constant(std::move(*new_weights)),
                      rewriter.constant(std::move(*new_bias))};
  return Vars{rewriter.emit(conv.name(), operands, conv.attrs)};
}

std::optional<Vars> spell_out(Rewriter& rewriter, Var x, const ChannelMap& map) {
  const Type type = rewriter.type(x);
  if (!type.has_rank() || type.rank() < 2) return std::nullopt;
  Sizes shape(type.rank() - 1, 1);
  shape.front() = std::ssize(map.scale);
  // Broadcasting would accept a channel count that BatchNormalization refuses, and then change the result's shape.
  if (!type.dim(1).is(shape.front())) return std::nullopt;
  std::optional<Tensor> scale = rounded_safely(type.dtype(), shape, map.scale);
  std::optional<Tensor> shift = rounded_safely(type.dtype(), shape, map.shift);
  if (!scale || !shift) return std::nullopt;
  const Var scaled = rewriter.emit("Mul", {x, rewriter.constant(std::move(*scale))});
  return Vars{rewriter.emit("Add", {scaled, rewriter.constant(std::move(*shift))})};
}

}  // namespace

std::optional<Vars> fold_batchnorm(Rewriter& rewriter, const Binding& norm) {
  if (!norm.is("BatchNormalization")) return std::nullopt;
  const std::optional<ChannelMap> map = channel_map(rewriter, norm);
  if (!map) return std::nullopt;
  const Var x = norm.operand(0);
  const Binding* conv = rewriter.definition(x);
  if (conv != nullptr && (conv->is("Conv") || conv->is("ConvTranspose")) && rewriter.uses(x) <= 1) {
    if (std::optional<Vars> folded = fold_into_conv(rewriter, *conv, *map)) return folded;
  }
  return spell_out(rewriter, x, *map);
}

PassPtr fold_batchnorm_pass() {
  return module_pass(
      {.name = "fold-batchnorm",
       .summary = "Fold a constant BatchNormalization into the convolution before it, or into Mul and Add",
       .contract = {.preserves = named_conditions()},
       .opt_level = 2},
      [](const Module& module, PassContext&) { return rewrite_and_sweep(module, fold_batchnorm); });
}

}  // namespace irvet
