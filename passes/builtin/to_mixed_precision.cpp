#include "passes/builtin/to_mixed_precision.h"

#include <algorithm>
#include <cmath>

#include "passes/builtin/common.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

constexpr std::string_view kAlways = "Conv ConvTranspose Einsum Gemm MatMul";
constexpr std::string_view kFollow =
    "Abs Add ArgMax ArgMin AveragePool BatchNormalization Ceil Clip Concat DepthToSpace Div Dropout Elu Equal Expand "
    "Flatten Floor Gather GatherElements GatherND Gelu GlobalMaxPool Greater GreaterOrEqual HardSigmoid HardSwish "
    "Identity LeakyRelu Less LessOrEqual Max MaxPool Min Mul Neg PRelu Pad ReduceMax ReduceMin Relu Reshape Resize "
    "Round "
    "ScatterElements ScatterND Sigmoid Sign Slice SpaceToDepth Split Sqrt Squeeze Sub Tanh Tile TopK Transpose Trilu "
    "Unsqueeze Where";
constexpr std::string_view kNever =
    "Cast CastLike ConstantOfShape Cos CumSum DequantizeLinear DynamicQuantizeLinear Erf Exp GlobalAveragePool "
    "InstanceNormalization IsInf IsNaN LRN LayerNormalization Log LogSoftmax Mean Mod NonZero Pow QuantizeLinear "
    "RMSNormalization Range Reciprocal ReduceL1 ReduceL2 ReduceLogSumExp ReduceMean ReduceProd ReduceSum "
    "ReduceSumSquare Shape Sin Size Softmax Softplus Sum Acos Acosh Asin Asinh Atan Atanh BitCast Cosh Expm1 Log1p "
    "NonMaxSuppression Sinh Unique";

struct Keys {
  ConfigKey always{"to-mixed-precision.always", "Operators to move to the always list, with commas", std::string()};
  ConfigKey follow{"to-mixed-precision.follow", "Operators to move to the follow list", std::string()};
  ConfigKey never{"to-mixed-precision.never", "Operators to move to the never list", std::string()};
  ConfigKey unlisted{"to-mixed-precision.unlisted", "Operators to take off the lists", std::string()};
  ConfigKey accumulate{"to-mixed-precision.accumulate-in-f32", "Contractions sum in f32", false};
  ConfigKey missing{"to-mixed-precision.missing-ops", "error, warn or ignore, for unlisted operators", std::string()};
  ConfigKey keep_output{"to-mixed-precision.keep-output-dtype", "Cast main's results back to f32", true};
};

Strings operator_names(const PassContext& context, const ConfigKey& key) {
  Strings names = split(context.config<std::string>(key), ',');
  std::erase(names, "");
  for (const std::string& name : names) {
    if (standard_ops().find(name) != nullptr) continue;
    Strings known;
    for (const Op* op : standard_ops().all()) known.push_back(op->name);
    throw InputError("setting '{}' has the unknown operator '{}'{}", key.name, name, did_you_mean(name, known));
  }
  return names;
}

MixedPrecisionOptions with_settings(MixedPrecisionOptions options, const Keys& keys, const PassContext& context) {
  for (const std::string& name : operator_names(context, keys.always)) options.lists[name] = Narrowing::Always;
  for (const std::string& name : operator_names(context, keys.follow)) options.lists[name] = Narrowing::Follow;
  for (const std::string& name : operator_names(context, keys.never)) options.lists[name] = Narrowing::Never;
  for (const std::string& name : operator_names(context, keys.unlisted)) options.lists.erase(name);
  options.accumulate_in_f32 = context.config<bool>(keys.accumulate);
  options.keep_output_dtype = context.config<bool>(keys.keep_output);
  const auto& mode = context.config<std::string>(keys.missing);
  if (mode == "error") {
    options.missing_ops = MissingOps::Error;
  } else if (mode == "warn") {
    options.missing_ops = MissingOps::Warn;
  } else if (mode == "ignore") {
    options.missing_ops = MissingOps::Ignore;
  } else if (!mode.empty()) {
    throw InputError("setting '{}' takes error, warn or ignore, not '{}'", keys.missing.name, mode);
  }
  return options;
}

bool is_f32(const Type& type) { return type.is_tensor() && type.dtype() == DType::F32; }

/// Whether rounding keeps a finite value finite, and one that is not 0 from becoming 0.
bool fits(DType low, double value) {
  const double rounded = round_to(low, value);
  return std::isfinite(rounded) == std::isfinite(value) && (rounded == 0) == (value == 0);
}

bool fits(DType low, const Tensor& constant) {
  return std::ranges::all_of(constant.to_doubles(), [&](double value) { return fits(low, value); });
}

/// Marks what flows through operators into an operand that gives sizes, where rounding would change a shape.
void mark_steering(const Block& block, std::vector<bool>& steers) {
  for (auto binding = block.bindings.rbegin(); binding != block.bindings.rend(); ++binding) {
    const bool feeds_sizes = std::ranges::any_of(binding->results, [&](Var result) { return steers[result.id]; });
    for (const Block& inner : binding->blocks) {
      for (const Var result : inner.results) steers[result.id] = steers[result.id] || feeds_sizes;
      mark_steering(inner, steers);
    }
    // Only the shape of their operand matters to these.
    if (binding->is("Shape") || binding->is("Size")) continue;
    for (size_t i = 0; i < binding->operands.size(); ++i) {
      const bool steers_here = binding->kind() == OpKind::Tensor && binding->op->operand_spec(i)->steers;
      if (binding->operands[i] && (feeds_sizes || steers_here)) steers[binding->operands[i].id] = true;
    }
  }
}

/// Narrows one function. Each narrowed operator is followed by a cast back, so the program stays well-typed at every
/// step. A narrowed reader looks through that cast, and those that nobody is left to read are swept away.
class Narrower {
 public:
  Narrower(const Function& function, const MixedPrecisionOptions& options, std::map<std::string, int>& missing)
      : options_(options), missing_(missing), steers_(function.vars.size()) {
    mark_steering(function.body, steers_);
  }

  std::optional<Vars> narrow(Rewriter& rewriter, const Binding& binding) {
    if (binding.kind() != OpKind::Tensor) return std::nullopt;
    std::vector<size_t> positions;
    for (size_t i = 0; i < binding.operands.size(); ++i) {
      const Var operand = binding.operands[i];
      if (operand && is_f32(rewriter.type(operand)) && !binding.op->operand_spec(i)->steers) positions.push_back(i);
    }
    if (positions.empty()) return std::nullopt;
    const Narrowing list = list_of(binding);
    if (list == Narrowing::Never || !can_narrow(rewriter, binding, positions)) return std::nullopt;
    if (list == Narrowing::Follow && !follows(rewriter, binding, positions)) return std::nullopt;

    const bool sums_in_f32 = list == Narrowing::Always && options_.accumulate_in_f32;
    Binding narrowed{binding.op, binding.operands, binding.attrs};
    for (const size_t i : positions) {
      const Var low = low_of(rewriter, binding.operands[i]);
      narrowed.operands[i] = sums_in_f32 ? widen(rewriter, low) : low;
    }
    for (size_t i = 0; i < binding.results.size(); ++i) narrowed.results.push_back(rewriter.new_var());
    Vars results = rewriter.emit(std::move(narrowed));
    for (size_t i = 0; i < results.size(); ++i) {
      if (!is_f32(rewriter.type(binding.results[i]))) continue;
      results[i] = widen(rewriter, is_f32(rewriter.type(results[i])) ? low_of(rewriter, results[i]) : results[i]);
    }
    return results;
  }

  /// The low value of which this is the cast back, or the variable itself.
  Var before_widening(Var var) const {
    const auto found = widened_from_.find(var);
    return found == widened_from_.end() ? var : found->second;
  }

 private:
  Narrowing list_of(const Binding& binding) {
    const auto found = options_.lists.find(binding.name());
    if (found != options_.lists.end()) return found->second;
    // Most hold a norm, a softmax or a long sum, and some take only f32.
    if (binding.op->composite) return Narrowing::Never;
    ++missing_[binding.name()];
    return Narrowing::Follow;
  }

  bool can_narrow(const Rewriter& rewriter, const Binding& binding, const std::vector<size_t>& positions) const {
    if (std::ranges::any_of(binding.results, [&](Var result) { return steers_[result.id]; })) return false;
    for (const auto& [name, attr] : binding.attrs) {
      if (const auto* number = std::get_if<double>(&attr); number != nullptr && !fits(options_.low, *number))
        return false;
    }
    Types operands = rewriter.function().types(binding.operands);
    for (const size_t i : positions) {
      const Tensor* constant = operands[i].constant();
      if (constant != nullptr && !fits(options_.low, *constant)) return false;
      operands[i] = operands[i].plain().with_dtype(options_.low);
    }
    return keeps_other_dtypes(binding, operands, rewriter.function().types(binding.results));
  }

  /// Whether the operator takes these operands, and only its f32 results change with them.
  static bool keeps_other_dtypes(const Binding& binding, const Types& operands, const Types& results) {
    try {
      const Types narrowed = infer_tensor_op(binding, operands);
      return std::ranges::equal(results, narrowed, [](const Type& before, const Type& after) {
        return after.is_tensor() && (is_f32(before) || before.dtype() == after.dtype());
      });
    } catch (const TypeError&) {
      return false;
    }
  }

  bool follows(const Rewriter& rewriter, const Binding& binding, const std::vector<size_t>& positions) const {
    bool reads_variable = false;
    for (const size_t i : positions) {
      const Var operand = binding.operands[i];
      if (rewriter.constant_value(operand) != nullptr) continue;
      if (rewriter.definition(operand) != nullptr && !widened_from_.contains(operand)) return false;
      reads_variable = true;
    }
    return reads_variable;
  }

  /// One cast serves every reader in its scope.
  Var low_of(Rewriter& rewriter, Var wide) {
    if (const Var low = before_widening(wide); low != wide) return low;
    Var& low = casts_[wide];
    if (low && rewriter.in_scope(low)) return low;
    const Tensor* constant = rewriter.constant_value(wide);
    low = constant != nullptr
              ? rewriter.constant(Tensor::from_doubles(options_.low, constant->shape(), constant->to_doubles()))
              : rewriter.emit("Cast", {wide}, {{"to", options_.low}});
    return low;
  }

  Var widen(Rewriter& rewriter, Var low) {
    Var& wide = casts_[low];
    if (wide && rewriter.in_scope(wide)) return wide;
    wide = rewriter.emit("Cast", {low}, {{"to", DType::F32}});
    widened_from_[wide] = low;
    return wide;
  }

  const MixedPrecisionOptions& options_;
  std::map<std::string, int>& missing_;
  std::vector<bool> steers_;
  std::map<Var, Var> casts_;
  std::map<Var, Var> widened_from_;
};

void report_missing(const std::map<std::string, int>& missing, MissingOps mode, const PassContext& context) {
  if (missing.empty() || mode == MissingOps::Ignore) return;
  const std::string counts =
      join(missing, ", ", [](const auto& entry) { return fmt::format("{} ({})", entry.first, entry.second); });
  const std::string message = "no mixed-precision list has these operators: " + counts;
  if (mode == MissingOps::Error) throw InputError(message);
  if (context.options().warn) context.options().warn(message);
}

Module to_mixed_precision(const Module& module, const MixedPrecisionOptions& options, const PassContext& context) {
  std::map<std::string, int> missing;
  Module narrowed = module;
  for (const auto& original : module.functions()) {
    Narrower narrower(*original, options, missing);
    std::optional<Function> function = rewrite(module, *original, std::bind_front(&Narrower::narrow, &narrower));
    if (!function) continue;
    // Main's callers, if it has any, expect what it returned before.
    if (!options.keep_output_dtype && function->name == "main" &&
        !reachable_functions(module, *original).contains("main")) {
      for (Var& result : function->body.results) result = narrower.before_widening(result);
      function->result_types.clear();
    }
    narrowed = narrowed.with_function(std::move(*function));
  }
  report_missing(missing, options.missing_ops, context);
  return narrowed.is_copy_of(module) ? module : without_dead_code(narrowed);
}

/// The budget leaves all that overflows undecided, so the range check has to be promised apart.
Condition finite_constants() {
  return {
      .name = "finite-constants", .summary = "No constant has an infinity or a NaN", .check = [](const Module& module) {
        Holds holds;
        for_each_binding(module, [&](const Binding& binding) {
          if (binding.kind() != OpKind::Const || !is_float(binding.attr<Tensor>("value").dtype())) return;
          const Floats values = binding.attr<Tensor>("value").to_doubles();
          if (std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
          holds = {Verdict::Violated, "a constant is not finite"};
        });
        return holds;
      }};
}

class ToMixedPrecision final : public Pass {
 public:
  ToMixedPrecision(PassInfo info, MixedPrecisionOptions options, Keys keys)
      : Pass(std::move(info)),
        options_(std::move(options)),
        keys_(std::move(keys)),
        keeping_(this->info().contract),
        narrowing_(keeping_) {
    keeping_.waives.erase(Property::kSameDtypes);
    narrowing_.waives.insert(Property::kSameDtypes);
  }

  Module transform(const Module& module, PassContext& context) const override {
    if (context.options().config.empty()) return to_mixed_precision(module, options_, context);
    return to_mixed_precision(module, with_settings(options_, keys_, context), context);
  }

  const Contract& contract(const PassContext& context) const override {
    return context.config<bool>(keys_.keep_output) ? keeping_ : narrowing_;
  }

 private:
  MixedPrecisionOptions options_;
  Keys keys_;
  Contract keeping_;
  Contract narrowing_;
};

}  // namespace

NarrowingLists default_narrowing_lists() {
  NarrowingLists lists;
  for (const std::string& name : split(kAlways, ' ')) lists[name] = Narrowing::Always;
  for (const std::string& name : split(kFollow, ' ')) lists[name] = Narrowing::Follow;
  for (const std::string& name : split(kNever, ' ')) lists[name] = Narrowing::Never;
  return lists;
}

PassPtr to_mixed_precision_pass(MixedPrecisionOptions options) {
  if (options.low != DType::F16 && options.low != DType::BF16) {
    throw InputError("mixed precision is for f16 and bf16, not {}", to_text(options.low));
  }
  Keys keys;
  keys.accumulate.default_value = options.accumulate_in_f32;
  keys.keep_output.default_value = options.keep_output_dtype;
  const bool is_f16 = options.low == DType::F16;
  PassInfo info{
      .name = is_f16 ? "to-mixed-precision" : "to-mixed-precision-bf16",
      .summary = fmt::format("Run contractions, and what follows them, in {}", to_text(options.low)),
      .contract = {.preserves = named_conditions(), .numerics = is_f16 ? Numerics::F16 : Numerics::BF16},
      .config = {keys.always, keys.follow, keys.never, keys.unlisted, keys.accumulate, keys.missing, keys.keep_output}};
  info.contract.preserves.push_back(finite_constants());
  if (!options.keep_output_dtype) info.contract.waives.insert(Property::kSameDtypes);
  return std::make_shared<ToMixedPrecision>(std::move(info), std::move(options), std::move(keys));
}

}  // namespace irvet
