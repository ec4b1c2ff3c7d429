#include <algorithm>
#include <cmath>
#include <map>

#include "passes/builtin/common.h"

namespace irvet {
namespace {

constexpr double kLargestStep = 127;
/// The smallest normal f32. It keeps the scale of a tensor of zeros above 0.
constexpr double kSmallestScale = 0x1p-126;
/// Just under the largest f32 over 127. With that quotient rounded up, the largest step would come back infinite.
constexpr double kLargestScale = 0x1.0204p121;

/// Sends the operands of one function's contractions through symmetric per-tensor int8, each once.
class Quantizer {
 public:
  std::optional<Vars> operator()(Rewriter& rewriter, const Binding& binding) {
    if (!binding.is("MatMul") && !binding.is("Gemm") && !binding.is("Conv")) return std::nullopt;
    const Type result = rewriter.type(binding.result());
    if (!result.is_tensor() || result.dtype() != DType::F32) return std::nullopt;
    Vars operands = binding.operands;
    for (size_t i = 0; i < 2; ++i) operands[i] = through_int8(rewriter, operands[i]);
    if (operands == binding.operands) return std::nullopt;
    return Vars{rewriter.emit(binding.name(), std::move(operands), binding.attrs)};
  }

 private:
  Var through_int8(Rewriter& rewriter, Var x) {
    if (rewriter.definition(x, "DequantizeLinear") != nullptr) return x;
    Var& restored = restored_[x];
    if (!restored || !rewriter.in_scope(restored)) {
      const Tensor* constant = rewriter.constant_value(x);
      restored = constant != nullptr ? quantize_weights(rewriter, x, *constant) : quantize_activations(rewriter, x);
    }
    return restored;
  }

  static Var quantize_weights(Rewriter& rewriter, Var x, const Tensor& weights) {
    Floats steps = weights.to_doubles();
    if (!std::ranges::all_of(steps, [](double value) { return std::isfinite(value); })) return x;
    double largest = 0;
    for (const double value : steps) largest = std::max(largest, std::abs(value));
    const double scale = round_to(DType::F32, std::clamp(largest / kLargestStep, kSmallestScale, kLargestScale));
    for (double& value : steps) value = std::nearbyint(value / scale);
    const Var quantized = rewriter.constant(Tensor::from_doubles(DType::I8, weights.shape(), steps));
    return rewriter.emit("DequantizeLinear", {quantized, rewriter.scalar(DType::F32, scale)});
  }

  static Var quantize_activations(Rewriter& rewriter, Var x) {
    const Var largest = rewriter.emit("ReduceMax", {rewriter.emit("Abs", {x})}, {{"keepdims", int64_t{0}}});
    const Var step = rewriter.emit("Div", {largest, rewriter.scalar(DType::F32, kLargestStep)});
    const Var scale = rewriter.emit(
        "Clip", {step, rewriter.scalar(DType::F32, kSmallestScale), rewriter.scalar(DType::F32, kLargestScale)});
    const Var zero_point = rewriter.scalar(DType::I8, 0);
    return rewriter.emit("DequantizeLinear",
                         {rewriter.emit("QuantizeLinear", {x, scale, zero_point}), scale, zero_point});
  }

  std::map<Var, Var> restored_;
};

}  // namespace

PassPtr quantize_pass() {
  return module_pass({.name = "quantize",
                      .summary = "Send the f32 operands of MatMul, Gemm and Conv through symmetric per-tensor int8",
                      .contract = {.needs = conditions({"no-control-flow"}),
                                   .preserves = named_conditions(),
                                   .numerics = Numerics::Int8,
                                   .idempotent = true}},
                     [](const Module& module, PassContext&) {
                       return rewrite_each_and_sweep(module, [](const Function&) { return Quantizer(); });
                     });
}

}  // namespace irvet
