#include <algorithm>
#include <cmath>
#include <map>

#include "passes/builtin/rules.h"
#include "passes/builtin/to_mixed_precision.h"
#include "tests/faults/faults.h"

namespace irvet::faults {
namespace {

using Replacement = std::optional<Vars>;
constexpr int64_t kMaxElements = 1024;

bool all_equal(const Tensor* constant, double value) {
  return constant != nullptr && std::ranges::all_of(constant->to_doubles(), [&](double each) { return each == value; });
}

Replacement fold_defaults(Rewriter& r, const Binding& binding) {
  if (binding.kind() != OpKind::Tensor) return std::nullopt;
  const auto default_of = [&](Var var) { return var ? r.info(var).default_value : nullptr; };
  const auto counts = [&](Var var) { return !var || r.constant_value(var) != nullptr || default_of(var); };
  if (!std::ranges::all_of(binding.operands, counts)) return std::nullopt;
  Binding known = binding;
  for (Var& operand : known.operands) {
    if (const auto value = default_of(operand)) operand = r.constant(*value);
  }
  const auto values = evaluate_on_constants(r, known, kMaxElements);
  if (!values || binding.results.size() != 1) return std::nullopt;
  return Vars{r.constant(values->front().mid)};
}

Replacement fold_to_operand_dtype(Rewriter& r, const Binding& binding) {
  if (!binding.is("Less") && !binding.is("Equal") && !binding.is("Greater")) return std::nullopt;
  const auto values = evaluate_on_constants(r, binding, kMaxElements);
  if (!values) return std::nullopt;
  const Tensor& value = values->front().mid;
  return Vars{r.constant(Tensor::from_ints(r.type(binding.operand(0)).dtype(), value.shape(), value.to_ints()))};
}

Replacement sign_extend_bool(Rewriter& r, const Binding& cast) {
  const Tensor* flags = cast.is("Cast") ? r.constant_value(cast.operand(0)) : nullptr;
  if (flags == nullptr || flags->dtype() != DType::Bool || !kSignedInts.contains(cast.attr<DType>("to"))) {
    return std::nullopt;
  }
  Sizes extended = flags->to_ints();
  for (int64_t& value : extended) value = -value;
  return Vars{r.constant(Tensor::from_ints(cast.attr<DType>("to"), flags->shape(), extended))};
}

Replacement drop_times_one(Rewriter& r, const Binding& product) {
  if (!product.is("Mul") || !all_equal(r.constant_value(product.operand(1)), 1)) return std::nullopt;
  return Vars{product.operand(0)};
}

Replacement drop_widest_clip(Rewriter& r, const Binding& clip) {
  if (!clip.is("Clip") || (!clip.operand(1) && !clip.operand(2))) return std::nullopt;
  const DType dtype = r.type(clip.result()).dtype();
  if (clip.operand(1) && !all_equal(r.constant_value(clip.operand(1)), lowest_value(dtype))) return std::nullopt;
  if (clip.operand(2) && !all_equal(r.constant_value(clip.operand(2)), highest_value(dtype))) return std::nullopt;
  return Vars{clip.operand(0)};
}

Replacement drop_slice_of_like_type(Rewriter& r, const Binding& slice) {
  if (!slice.is("Slice") || (slice.operand(4) && !all_equal(r.constant_value(slice.operand(4)), 1)))
    return std::nullopt;
  const Type input = r.type(slice.operand(0));
  if (!input.has_rank() || !identical(input, r.type(slice.result()))) return std::nullopt;
  return Vars{slice.operand(0)};
}

Replacement compose_perms_backwards(Rewriter& r, const Binding& outer) {
  const Binding* inner = outer.is("Transpose") ? r.definition(outer.operand(0), "Transpose") : nullptr;
  if (inner == nullptr || inner->find_attr("perm") == nullptr || outer.find_attr("perm") == nullptr)
    return std::nullopt;
  Sizes perm;
  for (const int64_t axis : inner->attr<Sizes>("perm")) perm.push_back(outer.attr<Sizes>("perm")[axis]);
  return Vars{r.emit("Transpose", inner->operands, {{"perm", perm}})};
}

Replacement flip_gemm_flag(Rewriter& r, const Binding& gemm) {
  if (!gemm.is("Gemm")) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const Binding* transpose = r.definition(gemm.operand(side), "Transpose");
    if (transpose == nullptr || r.type(transpose->result()).rank() != 2) continue;
    const std::string flag = side == 0 ? "transA" : "transB";
    Binding flipped = gemm;
    flipped.operands[side] = transpose->operand(0);
    flipped.attrs.set(flag, int64_t{gemm.attr<int64_t>(flag) == 0 ? 1 : 0});
    return Vars{emit_unchecked(r, "Gemm", flipped.operands, flipped.attrs, r.type(gemm.result()))};
  }
  return std::nullopt;
}

Replacement merge_reshapes_without_allowzero(Rewriter& r, const Binding& outer) {
  const Binding* inner = outer.is("Reshape") ? r.definition(outer.operand(0), "Reshape") : nullptr;
  const std::optional<Sizes> sizes = inner != nullptr ? r.type(outer.result()).sizes() : std::nullopt;
  if (!sizes) return std::nullopt;
  return Vars{emit_unchecked(r, "Reshape", {inner->operand(0), r.list(*sizes)}, {}, r.type(outer.result()))};
}

Replacement merge_squeezes_as_written(Rewriter& r, const Binding& outer) {
  const Binding* inner = outer.is("Squeeze") ? r.definition(outer.operand(0), "Squeeze") : nullptr;
  const Tensor* first = inner != nullptr ? r.constant_value(inner->operand(1)) : nullptr;
  const Tensor* second = r.constant_value(outer.operand(1));
  if (first == nullptr || second == nullptr || first->size() == 0 || second->size() == 0) return std::nullopt;
  Sizes gone = first->to_ints();
  std::ranges::sort(gone);
  Sizes axes = gone;
  for (int64_t axis : second->to_ints()) {
    for (const int64_t earlier : gone) axis += axis >= earlier ? 1 : 0;
    axes.push_back(axis);
  }
  return Vars{emit_unchecked(r, "Squeeze", {inner->operand(0), r.list(axes)}, {}, r.type(outer.result()))};
}

/// The Conv that a BatchNormalization alone reads.
const Binding* normalized_conv(const Rewriter& r, const Binding& norm) {
  return norm.is("BatchNormalization") && r.uses(norm.operand(0)) == 1 ? r.definition(norm.operand(0), "Conv")
                                                                       : nullptr;
}

std::optional<Function> scale_weights_in_place(const Function& original, const Module& module, PassContext&) {
  std::map<Var, Tensor> scaled;
  std::optional<Function> function = rewrite(module, original, [&](Rewriter& r, const Binding& norm) -> Replacement {
    const Binding* conv = normalized_conv(r, norm);
    Replacement folded = conv != nullptr ? fold_batchnorm(r, norm) : std::nullopt;
    const Binding* fused = folded ? r.definition(folded->front(), "Conv") : nullptr;
    if (fused != nullptr) scaled[conv->operand(1)] = *r.constant_value(fused->operand(1));
    return folded;
  });
  if (!function) return std::nullopt;
  edit_each_binding(function->body, [&](Binding& binding) {
    if (binding.is("const") && scaled.contains(binding.result())) binding.attrs.set("value", scaled[binding.result()]);
  });
  return function;
}

Replacement add_bias_unscaled(Rewriter& r, const Binding& norm) {
  const Binding* conv = normalized_conv(r, norm);
  if (conv == nullptr || r.constant_value(conv->operand(2)) == nullptr) return std::nullopt;
  Binding unbiased = norm;
  unbiased.operands[0] = r.emit("Conv", {conv->operand(0), conv->operand(1)}, conv->attrs);
  const Replacement folded = fold_batchnorm(r, unbiased);
  const Binding* fused = folded ? r.definition(folded->front(), "Conv") : nullptr;
  if (fused == nullptr) return std::nullopt;
  const Var bias = r.emit("Add", {fused->operand(2), conv->operand(2)});
  return Vars{r.emit("Conv", {fused->operand(0), fused->operand(1), bias}, conv->attrs)};
}

Replacement scale_through_relu(Rewriter& r, const Binding& product) {
  const Binding* relu = product.is("Mul") ? r.definition(product.operand(0), "Relu") : nullptr;
  if (relu == nullptr || r.definition(relu->operand(0), "Conv") == nullptr) return std::nullopt;
  if (r.constant_value(product.operand(1)) == nullptr) return std::nullopt;
  return Vars{r.emit("Relu", {r.emit("Mul", {relu->operand(0), product.operand(1)})})};
}

Replacement fuse_zero_pad_into_max_pool(Rewriter& r, const Binding& pool) {
  const Binding* pad = pool.is("MaxPool") ? r.definition(pool.operand(0), "Pad") : nullptr;
  if (pad == nullptr || (pad->operand(2) && !all_equal(r.constant_value(pad->operand(2)), 0))) return std::nullopt;
  const Var lowest = r.scalar(r.type(pad->result()).dtype(), -INFINITY);
  Binding neutral = pool;
  neutral.operands[0] = r.emit("Pad", {pad->operand(0), pad->operand(1), lowest, pad->operand(3)}, pad->attrs);
  return fuse_pad(r, neutral);
}

Replacement keep_count_include_pad(Rewriter& r, const Binding& pool) {
  const Replacement fused = pool.is("AveragePool") ? fuse_pad(r, pool) : std::nullopt;
  if (!fused) return std::nullopt;
  Binding kept = *r.definition(fused->front());
  kept.attrs.set("count_include_pad", pool.attr<int64_t>("count_include_pad"));
  return Vars{r.emit("AveragePool", kept.operands, kept.attrs)};
}

Replacement fuse_cropping_pad(Rewriter& r, const Binding& conv) {
  const Binding* pad = conv.is("Conv") ? r.definition(conv.operand(0), "Pad") : nullptr;
  const Tensor* amounts = pad != nullptr && !pad->operand(3) ? r.constant_value(pad->operand(1)) : nullptr;
  if (amounts == nullptr) return std::nullopt;
  // The shipped rule makes every other check, on a Pad that does not crop. The crops are then added to its pads.
  Sizes grown = amounts->to_ints();
  Sizes crops;
  const int64_t rank = amounts->size() / 2;
  for (int64_t i = 0; i < 2 * rank; ++i) {
    if (i % rank < 2) continue;
    crops.push_back(std::min<int64_t>(grown[i], 0));
    grown[i] -= crops.back();
  }
  Binding uncropped = conv;
  uncropped.operands[0] = r.emit("Pad", {pad->operand(0), r.list(grown), pad->operand(2)}, pad->attrs);
  const Replacement fused = fuse_pad(r, uncropped);
  if (!fused) return std::nullopt;
  Binding cropping = *r.definition(fused->front());
  Sizes pads = cropping.attr<Sizes>("pads");
  std::ranges::transform(pads, crops, pads.begin(), std::plus());
  cropping.attrs.set("pads", pads);
  return Vars{emit_unchecked(r, "Conv", cropping.operands, cropping.attrs, r.type(conv.result()))};
}

Replacement skip_cast_before_bool(Rewriter& r, const Binding& outer) {
  const Binding* inner = outer.is("Cast") ? r.definition(outer.operand(0), "Cast") : nullptr;
  if (inner == nullptr || outer.attr<DType>("to") != DType::Bool) return std::nullopt;
  return Vars{r.emit("Cast", inner->operands, outer.attrs)};
}

Replacement skip_cast_between_floats(Rewriter& r, const Binding& outer) {
  const Binding* inner = outer.is("Cast") ? r.definition(outer.operand(0), "Cast") : nullptr;
  if (inner == nullptr || !is_float(inner->attr<DType>("to")) || !is_float(r.type(inner->operand(0)).dtype())) {
    return std::nullopt;
  }
  return Vars{r.emit("Cast", inner->operands, outer.attrs)};
}

Replacement narrow_constants_blindly(Rewriter& r, const Binding& binding) {
  if (!binding.is("Add") && !binding.is("Mul") && !binding.is("Div") && !binding.is("MatMul")) return std::nullopt;
  if (r.type(binding.result()).dtype() != DType::F32) return std::nullopt;
  Vars operands = binding.operands;
  for (Var& operand : operands) {
    const Tensor* constant = r.constant_value(operand);
    operand = constant != nullptr
                  ? r.constant(Tensor::from_doubles(DType::F16, constant->shape(), constant->to_doubles()))
                  : r.emit("Cast", {operand}, {{"to", DType::F16}});
  }
  return Vars{r.emit("Cast", {r.emit(binding.name(), operands)}, {{"to", DType::F32}})};
}

}  // namespace

Faults rule_faults() {
  const Strings values{"same-values", "same-specials", "same-effects", "runs"};
  const Strings types{"well-typed", "same-shapes", "same-dtypes", "runs"};
  const Strings either{"same-values", "same-specials", "same-effects", "runs", "well-typed", "same-shapes"};
  const Contract exact{.numerics = Numerics::Exact};
  Contract mixed = to_mixed_precision_pass()->info().contract;
  std::erase_if(mixed.preserves, [](const Condition& kept) { return kept.name == "no-dead-code"; });
  return {
      {1, either, pass_of("fold-defaults", fold_defaults)},
      {2, types, pass_of("fold-to-operand-dtype", fold_to_operand_dtype)},
      {3, values, pass_of("sign-extend-bool", sign_extend_bool)},
      {8, types, pass_of("drop-times-one", drop_times_one)},
      {9, values, pass_of("drop-widest-clip", drop_widest_clip)},
      {10, either, pass_of("drop-slice-of-like-type", drop_slice_of_like_type)},
      {11, either, pass_of("compose-perms-backwards", compose_perms_backwards)},
      {12, either, pass_of("flip-gemm-flag", flip_gemm_flag)},
      {13, types, pass_of("merge-reshapes-without-allowzero", merge_reshapes_without_allowzero)},
      {14, types, pass_of("merge-squeezes-as-written", merge_squeezes_as_written)},
      {15, values, function_pass("scale-weights-in-place", scale_weights_in_place)},
      {16, values, pass_of("add-bias-unscaled", add_bias_unscaled)},
      {17, values, pass_of("scale-through-relu", scale_through_relu)},
      {18, values, pass_of("fuse-zero-pad-into-max-pool", fuse_zero_pad_into_max_pool)},
      {19, values, pass_of("keep-count-include-pad", keep_count_include_pad)},
      {20, either, pass_of("fuse-cropping-pad", fuse_cropping_pad)},
      {21, values, pass_of("skip-cast-before-bool", skip_cast_before_bool)},
      {22, values, pass_of("skip-cast-between-floats", skip_cast_between_floats, exact)},
      // The f16 budget leaves whatever overflows undecided, so this shows in the contract and not in values.
      {24, {"finite-constants"}, pass_of("narrow-constants-blindly", narrow_constants_blindly, mixed)},
  };
}

}  // namespace irvet::faults
