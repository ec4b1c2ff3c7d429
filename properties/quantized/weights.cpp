#include "properties/quantized/weights.h"

#include <algorithm>
#include <cmath>

#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

Tensor applied(const Binding& binding, const OperandValues& operands) {
  std::vector<Array> arrays(operands.size());
  std::vector<const Array*> given(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]) given[i] = &(arrays[i] = Arithmetic().leaf(*operands[i]));
  }
  return evaluate_op(binding, given, Arithmetic()).front().mid;
}

Sizes proper_dims(Sizes shape) {
  std::erase(shape, 1);
  return shape;
}

double largest_of(const Tensor& tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) largest = std::max(largest, std::abs(tensor.as_double(i)));
  return largest;
}

/// For levels that are floats, and so lie further apart as they grow.
Tensor scaled_by_gaps(const Tensor& scales, const Tensor& levels) {
  const DType dtype = levels.dtype();
  const double share = packed_float_value(dtype, packed_float_bits(dtype, 1) + 1) - 1;
  std::vector<double> steps = scales.to_doubles();
  for (int64_t i = 0; i < levels.size(); ++i)
    steps[i] *= std::fmax(share * std::abs(levels.as_double(i)), packed_float_value(dtype, 1));
  return Tensor::from_doubles(DType::F32, levels.shape(), steps);
}

/// The fewest steps that a weight's largest element may be. A reduced range costs a bit, and a scale that is a power of
/// two another, but narrow levels have only one to spare. A bias has the step of the sums that it is added to.
double fewest_steps(DType levels) {
  if (levels == DType::I32) return 0;
  if (!kPacked.contains(levels)) return 31;
  return value_bits(levels) == 2 ? 0.9 : levels == DType::F4E2M1 ? 1.9 : 3;
}

/// The sum of the squared errors in steps, or infinity if rounding does not explain it. A symmetric grid has one level
/// fewer on one side, so a few elements may be a whole step off. Quantizers to narrow levels also clip, and pass each
/// error on.
double error_in_steps(const Tensor& exact, const RoundedWeight& weight) {
  const bool is_narrow = kPacked.contains(weight.levels);
  const double rounding = exact.dtype() == DType::F32 || exact.dtype() == DType::F64 ? 0x1p-22
                          : exact.dtype() == DType::F16                              ? 0x1p-10
                                                                                     : 0x1p-7;
  double squares = 0;
  int64_t far = 0;
  for (int64_t i = 0; i < exact.size(); ++i) {
    const double error =
        std::abs(weight.values.as_double(i) - exact.as_double(i)) - rounding * std::abs(exact.as_double(i));
    const double in_steps = error <= 0 ? 0 : error / std::abs(weight.steps.as_double(i));
    if (std::isnan(in_steps) || in_steps > (is_narrow ? 4 : 1.1)) return INFINITY;
    far += in_steps > 0.6 ? 1 : 0;
    squares += in_steps * in_steps;
  }
  const bool is_near =
      is_narrow ? squares <= 1.2 + 0.4 * static_cast<double>(exact.size()) : far <= 1 + exact.size() / 8;
  return is_near ? squares : INFINITY;
}

}  // namespace

std::optional<OperandValues> constant_operands(const Rewriter& rewriter, const Binding& binding, size_t first) {
  OperandValues values(binding.operands.size());
  for (size_t i = first; i < values.size(); ++i) {
    const Var operand = binding.operands[i];
    if (!operand) continue;
    if (const Tensor* value = rewriter.constant_value(operand)) {
      values[i] = *value;
      continue;
    }
    const Binding* source = rewriter.definition(operand);
    const bool may_fold = source != nullptr && source->kind() == OpKind::Tensor && source->results.size() == 1 &&
                          !source->op->traits.draws;
    const std::optional<OperandValues> earlier = may_fold ? constant_operands(rewriter, *source) : std::nullopt;
    if (!earlier) return std::nullopt;
    values[i] = applied(*source, *earlier);
  }
  return values;
}

std::optional<RoundedWeight> rounded_weight(const Rewriter& rewriter, const Binding& binding) {
  if (binding.is("DequantizeLinear")) {
    const std::optional<OperandValues> operands = constant_operands(rewriter, binding);
    if (!operands) return std::nullopt;
    const Tensor& levels = *operands->front();
    const Tensor scales = applied(binding, {Tensor::filled(DType::I8, levels.shape(), 1), (*operands)[1]});
    return RoundedWeight{applied(binding, *operands),
                         is_float(levels.dtype()) ? scaled_by_gaps(scales, levels) : scales, levels.dtype()};
  }
  const bool moves = binding.is("Reshape") || binding.is("Transpose") || binding.is("Slice");
  const Binding* source = moves ? rewriter.definition(binding.operand(0)) : nullptr;
  std::optional<RoundedWeight> weight = source != nullptr ? rounded_weight(rewriter, *source) : std::nullopt;
  std::optional<OperandValues> operands = weight ? constant_operands(rewriter, binding, 1) : std::nullopt;
  if (!operands) return std::nullopt;
  for (Tensor* part : {&weight->values, &weight->steps}) {
    operands->front() = *part;
    *part = applied(binding, *operands);
  }
  return weight;
}

OriginalWeights::OriginalWeights(const Function& main) {
  const auto add = [&](const Tensor& value) { constants_.emplace(proper_dims(value.shape()), value); };
  for (const VarInfo& var : main.vars) {
    if (var.default_value) add(*var.default_value);
  }
  for_each_binding(main.body, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Const) add(binding.attr<Tensor>("value"));
  });
}

bool OriginalWeights::has_one_of(const Type& type) const {
  if (!type.sizes()) return false;
  const Sizes dims = proper_dims(*type.sizes());
  return constants_.contains(dims) || (dims.size() == 2 && constants_.contains({dims[1], dims[0]}));
}

std::vector<Tensor> OriginalWeights::shaped_like(const Tensor& values, bool transposed) const {
  Sizes dims = proper_dims(values.shape());
  if (transposed && dims.size() != 2) return {};
  if (transposed) std::swap(dims[0], dims[1]);
  std::vector<Tensor> found;
  for (auto [each, last] = constants_.equal_range(dims); each != last; ++each) {
    if (each->second.dtype() != values.dtype()) continue;
    const Tensor source =
        transposed ? applied({standard_op("Transpose")}, {each->second.reshaped(dims)}) : each->second;
    found.push_back(source.shape() == values.shape() ? source : source.reshaped(values.shape()));
  }
  return found;
}

std::optional<Tensor> OriginalWeights::source_of(const RoundedWeight& weight) const {
  // A block of zeros may have any scale.
  double coarsest = 0;
  for (int64_t i = 0; i < weight.steps.size(); ++i)
    coarsest = std::max(coarsest, weight.values.as_double(i) == 0 ? 0 : std::abs(weight.steps.as_double(i)));
  const double largest = largest_of(weight.values);
  if (coarsest * fewest_steps(weight.levels) > largest || (largest == 0 && weight.levels != DType::I32))
    return std::nullopt;
  RoundedWeight capped = weight;
  if (weight.levels != DType::I32) {
    std::vector<double> steps = weight.steps.to_doubles();
    for (double& step : steps) step = std::min(std::abs(step), coarsest);
    capped.steps = Tensor::from_doubles(DType::F32, weight.steps.shape(), steps);
  }
  std::pair<double, std::optional<Tensor>> nearest{INFINITY, std::nullopt};
  for (const bool transposed : {false, true}) {
    for (const Tensor& source : nearest.second ? std::vector<Tensor>() : shaped_like(weight.values, transposed)) {
      if (const double error = error_in_steps(source, capped); error < nearest.first) nearest = {error, source};
    }
  }
  return nearest.second;
}

}  // namespace irvet
