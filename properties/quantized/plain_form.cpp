#include "properties/quantized/plain_form.h"

#include <algorithm>

#include "verifier/check/check.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/rewrite.h"
#include "verifier/ops/tensor/kernels.h"

namespace irvet {
namespace {

/// Where a product has its factors, each followed by its scale and zero point, and its other operands.
struct QuantizedProduct {
  std::string_view name;
  std::string_view on_floats;
  size_t result_scale;
  size_t bias;
};
constexpr QuantizedProduct kProducts[] = {
    {"QLinearConv", "Conv", 6, 8}, {"QLinearMatMul", "MatMul", 6, 8}, {"com.microsoft.QGemm", "Gemm", 7, 6}};

/// Their bodies multiply integers, from which the weights could not be read off.
std::optional<Vars> as_product_of_floats(Rewriter& rewriter, const Binding& binding) {
  const auto* product = std::ranges::find(kProducts, binding.name(), &QuantizedProduct::name);
  if (product == std::end(kProducts)) return std::nullopt;
  const std::optional<Sizes> of_scale = rewriter.type(binding.operand(1)).sizes();
  if (!of_scale || element_count(*of_scale) != 1) return std::nullopt;
  const auto dequantized = [&](Var levels, Var scale, Var zero, int64_t axis) {
    return rewriter.emit("DequantizeLinear", zero ? Vars{levels, scale, zero} : Vars{levels, scale}, {{"axis", axis}});
  };
  const bool is_gemm = product->on_floats == "Gemm";
  const bool has_channels_first = product->on_floats == "Conv" || (is_gemm && binding.attr<int64_t>("transB") != 0);
  Vars operands{dequantized(binding.operand(0), binding.operand(1), binding.operand(2), 0),
                dequantized(binding.operand(3), binding.operand(4), binding.operand(5), has_channels_first ? 0 : -1)};
  Attrs attrs = binding.attrs;
  if (const Var bias = binding.operand(product->bias)) {
    operands.push_back(dequantized(bias, rewriter.emit("Mul", {binding.operand(1), binding.operand(4)}), {}, -1));
    if (is_gemm) attrs.set("beta", binding.attr<double>("alpha"));
  }
  const Var result = rewriter.emit(product->on_floats, operands, attrs);
  rewriter.info(result).name = rewriter.info(binding.result()).name;
  const Var scale = binding.operand(product->result_scale);
  const Var zero = binding.operand(product->result_scale + 1);
  return Vars{scale && zero ? rewriter.emit("QuantizeLinear", {result, scale, zero}) : result};
}

/// A table is dequantized as a whole, so that it can be set beside the original's.
std::optional<Vars> as_lookup_of_floats(Rewriter& rewriter, const Binding& binding) {
  const std::optional<Sizes> table = rewriter.type(binding.operand(0)).sizes();
  if (!table || rewriter.constant_value(binding.operand(0)) == nullptr) return std::nullopt;
  Binding whole{binding.op, binding.operands, binding.attrs};
  const int64_t axis = ops::from_front(binding.attr<int64_t>("gather_axis"), std::ssize(*table));
  whole.operands[1] = rewriter.constant(Tensor::list(ops::counting(0, table->at(axis))));
  return Vars{rewriter.emit("Gather", {rewriter.emit(std::move(whole)).front(), binding.operand(1)}, {{"axis", axis}})};
}

/// The same for one scale that is applied to the rows that were picked.
std::optional<Vars> with_table_dequantized(Rewriter& rewriter, const Binding& binding) {
  const Binding* lookup = rewriter.definition(binding.operand(0), "Gather");
  const std::optional<Sizes> of_scale = rewriter.type(binding.operand(1)).sizes();
  if (lookup == nullptr || rewriter.constant_value(lookup->operand(0)) == nullptr || !of_scale ||
      element_count(*of_scale) != 1)
    return std::nullopt;
  Binding whole{binding.op, binding.operands, binding.attrs};
  whole.operands[0] = lookup->operand(0);
  return Vars{rewriter.emit("Gather", {rewriter.emit(std::move(whole)).front(), lookup->operand(1)}, lookup->attrs)};
}

std::optional<Vars> on_floats(Rewriter& rewriter, const Binding& binding) {
  if (binding.is("com.microsoft.GatherBlockQuantized")) return as_lookup_of_floats(rewriter, binding);
  if (binding.is("DequantizeLinear")) return with_table_dequantized(rewriter, binding);
  return as_product_of_floats(rewriter, binding);
}

}  // namespace

Module with_plain_quantizers(const Module& program) {
  const auto has_levels = [](const Function& function, const Binding& binding) {
    const auto is_levels = [&](Var var) {
      return var && function.type(var).is_tensor() &&
             (DTypeSet{DType::I8, DType::U8} | kPacked).contains(function.type(var).dtype());
    };
    return std::ranges::any_of(binding.operands, is_levels) || std::ranges::any_of(binding.results, is_levels);
  };
  return expand_composites(checked(rewrite(program, on_floats)), has_levels);
}

}  // namespace irvet
