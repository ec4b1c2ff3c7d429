#include "properties/quantized/unrounded.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "properties/quantized/plain_form.h"
#include "properties/values/anchors.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/edit.h"
#include "verifier/ir/rewrite.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

using Tensors = std::vector<std::optional<Tensor>>;

Tensor applied(const Binding& binding, const Tensors& operands) {
  std::vector<Array> arrays(operands.size());
  std::vector<const Array*> given(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i]) given[i] = &(arrays[i] = Arithmetic().leaf(*operands[i]));
  }
  return evaluate_op(binding, given, Arithmetic()).front().mid;
}

/// Nothing unless all follow from constants. One that is left out stays so.
std::optional<Tensors> constant_operands(const Rewriter& rewriter, const Binding& binding, size_t first = 0) {
  Tensors values(binding.operands.size());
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
    const std::optional<Tensors> earlier = may_fold ? constant_operands(rewriter, *source) : std::nullopt;
    if (!earlier) return std::nullopt;
    values[i] = applied(*source, *earlier);
  }
  return values;
}

std::optional<Grid> grid_of(const Rewriter& rewriter, const Binding& binding, DType levels) {
  std::optional<Tensors> values = constant_operands(rewriter, binding, 1);
  if (!values || (*values)[1]->size() != 1 || !is_int(levels)) return std::nullopt;
  values->resize(3);
  const double step = (*values)[1]->as_double(0);
  const double zero = (*values)[2] ? (*values)[2]->as_double(0) : 0;
  if (step <= 0 || !std::isfinite(step)) return std::nullopt;
  return Grid{step, zero, (lowest_value(levels) - zero) * step, (highest_value(levels) - zero) * step};
}

/// What the original has that a quantizer may have absorbed.
class Original {
 public:
  struct Rectifier {
    Type operand;
    /// The operator that makes it. Null for an input.
    const Op* source = nullptr;
    double low = 0;
    double high = INFINITY;
  };

  explicit Original(const Function& main) {
    for (const VarInfo& var : main.vars) {
      if (var.default_value) constants_.emplace(var.default_value->shape(), *var.default_value);
    }
    const std::vector<const Binding*> sources = find_definitions(main);
    for_each_binding(main.body, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Const)
        constants_.emplace(binding.attr<Tensor>("value").shape(), binding.attr<Tensor>("value"));
      const auto end = [&](size_t place, double none) {
        const Tensor* value = binding.operand(place) ? main.type(binding.operand(place)).constant() : nullptr;
        return value != nullptr && value->size() == 1 ? value->as_double(0) : none;
      };
      if (!binding.is("Relu") && !binding.is("Clip")) return;
      const Binding* source = sources[binding.operand(0).id];
      rectifiers_.push_back({main.type(binding.operand(0)).plain(), source != nullptr ? source->op : nullptr,
                             binding.is("Relu") ? 0 : end(1, -INFINITY), end(2, INFINITY)});
    });
  }

  /// The narrowest behind such an operator and on a value of this type that the grid's range lies within.
  const Rectifier* rectifier_for(const Binding& source, const Type& operand, const Grid& grid) const {
    // A product may have absorbed the norm or the bias that came after it.
    const bool is_product = source.is("Conv") || source.is("ConvTranspose") || source.is("Gemm");
    const Rectifier* found = nullptr;
    for (const Rectifier& each : rectifiers_) {
      const bool fits = grid.low >= each.low - grid.step / 2 && grid.high <= each.high + grid.step / 2;
      if (!fits || (!is_product && each.source != source.op) || !consistent(each.operand, operand.plain())) continue;
      if (found == nullptr || (each.low >= found->low && each.high <= found->high)) found = &each;
    }
    return found;
  }

  /// The nearest constant that these steps round to these values.
  const Tensor* source_of(const Tensor& values, const Tensor& steps) const {
    std::pair<double, const Tensor*> nearest{INFINITY, nullptr};
    for (auto [each, last] = constants_.equal_range(values.shape()); each != last; ++each) {
      const double error =
          each->second.dtype() == values.dtype() ? error_in_steps(each->second, values, steps) : INFINITY;
      if (error < nearest.first) nearest = {error, &each->second};
    }
    return nearest.second;
  }

 private:
  /// A symmetric grid has one level fewer on one side, so an element may be a whole step off. Most must not be.
  static double error_in_steps(const Tensor& exact, const Tensor& values, const Tensor& steps) {
    double sum = 0;
    int64_t far = 0;
    for (int64_t i = 0; i < values.size(); ++i) {
      const double error = std::abs(values.as_double(i) - exact.as_double(i)) - 0x1p-22 * std::abs(exact.as_double(i));
      const double in_steps = error / std::abs(steps.as_double(i));
      if (std::isnan(in_steps) || in_steps > 1.1) return INFINITY;
      far += in_steps > 0.6 ? 1 : 0;
      sum += in_steps;
    }
    return far <= 1 + values.size() / 8 ? sum : INFINITY;
  }

  std::multimap<Sizes, Tensor> constants_;
  std::vector<Rectifier> rectifiers_;
};

double largest_of(const Tensor& tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) largest = std::max(largest, std::abs(tensor.as_double(i)));
  return largest;
}

class Unrounder {
 public:
  explicit Unrounder(const Module& before) : original_(before.main()) {}

  Unrounded result;

  std::optional<Vars> offer(Rewriter& rewriter, const Binding& binding) {
    if (binding.is("DequantizeLinear")) {
      const auto held = levels_.find(binding.operand(0));
      return held != levels_.end() ? restored_value(rewriter, binding, held->second)
                                   : restored_weight(rewriter, binding);
    }
    if (binding.is("QuantizeLinear")) note_quantizer(rewriter, binding);
    if (binding.op->traits.moves_data || binding.is("MaxPool")) note_move(rewriter, binding);
    return std::nullopt;
  }

 private:
  /// What some levels stand for, before it is rounded.
  struct Held {
    Var value;
    Grid grid;
  };

  void note_quantizer(Rewriter& rewriter, const Binding& binding) {
    const std::optional<Grid> grid = grid_of(rewriter, binding, rewriter.type(binding.result()).dtype());
    const Var operand = binding.operand(0);
    if (!grid || !is_float(rewriter.type(operand).dtype()) || rewriter.constant_value(operand) != nullptr) return;
    if (rewriter.info(operand).name.empty()) rewriter.info(operand).name = rewriter.info(binding.result()).name;
    const Var value = rectified(rewriter, operand, *grid);
    levels_.emplace(binding.result(), Held{value, *grid});
    result.sites.emplace_back(value, *grid);
  }

  Var rectified(Rewriter& rewriter, Var operand, const Grid& grid) const {
    const Binding* source = rewriter.definition(operand);
    if (source == nullptr) return operand;
    const Original::Rectifier* rectifier = original_.rectifier_for(*source, rewriter.type(operand), grid);
    if (rectifier == nullptr) return operand;
    const auto end = [&](double value) { return rewriter.scalar(rewriter.type(operand).dtype(), value); };
    const Var value = rectifier->low == 0 && std::isinf(rectifier->high)
                          ? rewriter.emit("Relu", {operand})
                          : rewriter.emit("Clip", {operand, end(rectifier->low), end(rectifier->high)});
    // The operator before it has taken its name, which is the hint by which a fault is placed.
    std::swap(rewriter.info(value).name, rewriter.info(operand).name);
    return value;
  }

  void note_move(Rewriter& rewriter, const Binding& binding) {
    if (binding.results.size() != 1 || !levels_.contains(binding.operand(0))) return;
    const Grid grid = levels_.at(binding.operand(0)).grid;
    Binding on_floats{binding.op, binding.operands, binding.attrs};
    for (Var& operand : on_floats.operands) {
      if (!operand || rewriter.type(operand).dtype() != rewriter.type(binding.result()).dtype()) continue;
      if (!levels_.contains(operand) || levels_.at(operand).grid != grid) return;
      operand = levels_.at(operand).value;
    }
    // Its default is the level 0, which need not stand for 0.
    if (binding.is("Pad") || binding.is("Trilu")) return;
    levels_.emplace(binding.result(), Held{rewriter.emit(std::move(on_floats)).front(), grid});
  }

  static std::optional<Vars> restored_value(Rewriter& rewriter, const Binding& binding, const Held& held) {
    const DType dtype = rewriter.type(binding.result()).dtype();
    const std::optional<Grid> grid = grid_of(rewriter, binding, rewriter.type(binding.operand(0)).dtype());
    if (!grid || dtype != rewriter.type(held.value).dtype()) return std::nullopt;
    if (*grid == held.grid) return Vars{held.value};
    const Var scaled = rewriter.emit("Mul", {held.value, rewriter.scalar(dtype, grid->step / held.grid.step)});
    return Vars{rewriter.emit("Add", {scaled, rewriter.scalar(dtype, (held.grid.zero - grid->zero) * grid->step)})};
  }

  std::optional<Vars> restored_weight(Rewriter& rewriter, const Binding& binding) {
    const std::optional<Tensors> operands = constant_operands(rewriter, binding);
    if (!operands) return std::nullopt;
    const Tensor& levels = *operands->front();
    const Tensor values = applied(binding, *operands);
    const Tensor steps = applied(binding, {Tensor::filled(levels.dtype(), levels.shape(), 1), (*operands)[1]});
    // A reduced range costs a bit, and a scale that is a power of two another. Coarser steps could hide anything.
    const bool is_sane = largest_of(steps) <= largest_of(values) / 31;
    const Tensor* source = is_sane ? original_.source_of(values, steps) : nullptr;
    // A bias has the step of the sums that it is added to, and a quantizer may have corrected it.
    result.is_complete &= source != nullptr || levels.dtype() == DType::I32 || largest_of(values) == 0;
    return Vars{rewriter.constant(source != nullptr ? *source : values)};
  }

  const Original original_;
  std::map<Var, Held> levels_;
};

}  // namespace

double Grid::nearest(double value) const { return std::clamp(std::nearbyint(value / step) * step, low, high); }

std::optional<Unrounded> unround(const Module& before, const Module& after) {
  if (has_quantizers(before)) return std::nullopt;
  // The runs of the real program meet each of these again, and know whose fault it is.
  try {
    const Module plain = with_plain_quantizers(after);
    if (!has_quantizers(plain)) return std::nullopt;
    Unrounder unrounder(before);
    std::optional<Function> main = rewrite(plain, plain.main(), [&](Rewriter& rewriter, const Binding& binding) {
      return unrounder.offer(rewriter, binding);
    });
    if (!main || unrounder.result.sites.empty()) return std::nullopt;
    remove_dead_bindings(*main, Effects(plain));
    unrounder.result.program = checked(plain.with_function(std::move(*main)));
    unrounder.result.is_complete &= !has_quantizers(unrounder.result.program);
    return std::move(unrounder.result);
  } catch (const TypeError&) {
    return std::nullopt;
  } catch (const RunError&) {
    return std::nullopt;
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

}  // namespace irvet
