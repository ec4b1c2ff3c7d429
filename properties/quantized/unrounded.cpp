#include "properties/quantized/unrounded.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "properties/quantized/plain_form.h"
#include "properties/quantized/weights.h"
#include "properties/values/anchors.h"
#include "verifier/check/check.h"
#include "verifier/ir/edit.h"
#include "verifier/ir/rewrite.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/ops/op.h"

namespace irvet {
namespace {

std::optional<Grid> grid_of(const Rewriter& rewriter, const Binding& binding, DType levels) {
  std::optional<OperandValues> values = constant_operands(rewriter, binding, 1);
  if (!values || (*values)[1]->size() != 1 || !is_int(levels)) return std::nullopt;
  values->resize(3);
  const double step = (*values)[1]->as_double(0);
  const double zero = (*values)[2] ? (*values)[2]->as_double(0) : 0;
  if (step <= 0 || !std::isfinite(step)) return std::nullopt;
  return Grid{step, zero, (lowest_value(levels) - zero) * step, (highest_value(levels) - zero) * step};
}

/// The original's Relu and Clip operators, which a quantizer may have absorbed.
class Rectifiers {
 public:
  struct Rectifier {
    Type operand;
    /// The operator that makes it. Null for an input.
    const Op* source = nullptr;
    double low = 0;
    double high = INFINITY;
  };

  explicit Rectifiers(const Function& main) {
    const std::vector<const Binding*> sources = find_definitions(main);
    for_each_binding(main.body, [&](const Binding& binding) {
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

 private:
  std::vector<Rectifier> rectifiers_;
};

/// Of its quantizers, those that are constant.
std::set<uint64_t> scales_of(const Module& program) {
  std::set<uint64_t> scales;
  for_each_binding(program.main().body, [&](const Binding& binding) {
    const Tensor* scale = binding.is("QuantizeLinear") ? program.main().type(binding.operand(1)).constant() : nullptr;
    if (scale != nullptr) scales.insert(scale->hash());
  });
  return scales;
}

class Unrounder {
 public:
  explicit Unrounder(const Module& before)
      : rectifiers_(before.main()), weights_(before.main()), old_scales_(scales_of(before)) {}

  Unrounded result;
  bool has_restored_weights = false;

  std::optional<Vars> offer(Rewriter& rewriter, const Binding& binding) {
    if (binding.is("DequantizeLinear")) {
      const auto held = levels_.find(binding.operand(0));
      if (held != levels_.end()) return restored_value(rewriter, binding, held->second);
    }
    if (std::optional<Vars> weight = restored_weight(rewriter, binding)) return weight;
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
    const Tensor* scale = rewriter.constant_value(binding.operand(1));
    if (scale != nullptr && old_scales_.contains(scale->hash())) return;
    if (!grid || !is_float(rewriter.type(operand).dtype()) || rewriter.constant_value(operand) != nullptr) return;
    if (rewriter.info(operand).name.empty()) rewriter.info(operand).name = rewriter.info(binding.result()).name;
    const Var value = rectified(rewriter, operand, *grid);
    levels_.emplace(binding.result(), Held{value, *grid});
    result.sites.emplace_back(value, *grid);
  }

  Var rectified(Rewriter& rewriter, Var operand, const Grid& grid) const {
    const Binding* source = rewriter.definition(operand);
    if (source == nullptr) return operand;
    const Rectifiers::Rectifier* rectifier = rectifiers_.rectifier_for(*source, rewriter.type(operand), grid);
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
    if (binding.results.size() != 1 || !weights_.has_one_of(rewriter.type(binding.result()))) return std::nullopt;
    const std::optional<RoundedWeight> weight = rounded_weight(rewriter, binding);
    const std::optional<Tensor> source = weight ? weights_.source_of(*weight) : std::nullopt;
    if (!source) return std::nullopt;
    has_restored_weights = true;
    return Vars{rewriter.constant(*source)};
  }

  const Rectifiers rectifiers_;
  const OriginalWeights weights_;
  const std::set<uint64_t> old_scales_;
  std::map<Var, Held> levels_;
};

/// The weights that stand for none of the original's are left as they were rounded.
void fold_other_weights(Unrounded& unrounded) {
  unrounded.program =
      rewrite(unrounded.program, [&](Rewriter& rewriter, const Binding& binding) -> std::optional<Vars> {
        const auto weight = binding.is("DequantizeLinear") ? rounded_weight(rewriter, binding) : std::nullopt;
        if (!weight) return std::nullopt;
        // A quantizer may have corrected a bias.
        const auto is_zero = [](double value) { return value == 0; };
        unrounded.is_complete &=
            weight->levels == DType::I32 || std::ranges::all_of(weight->values.to_doubles(), is_zero);
        return Vars{rewriter.constant(weight->values)};
      });
}

Module without_dead_bindings(const Module& program, Function main) {
  remove_dead_bindings(main, Effects(program));
  return checked(program.with_function(std::move(main)));
}

}  // namespace

double Grid::nearest(double value) const { return std::clamp(std::nearbyint(value / step) * step, low, high); }

std::optional<Unrounded> unround(const Module& before, const Module& after) {
  // The runs of the real program meet each of these again, and know whose fault it is.
  try {
    const Module plain = with_plain_quantizers(after);
    // A quantizer that has taken the place of one of the original's must round as that did.
    const Module original = with_plain_quantizers(before);
    if (!std::ranges::includes(scales_of(plain), scales_of(original))) return std::nullopt;
    Unrounder unrounder(original);
    std::optional<Function> main = rewrite(plain, plain.main(), [&](Rewriter& rewriter, const Binding& binding) {
      return unrounder.offer(rewriter, binding);
    });
    Unrounded& result = unrounder.result;
    if (!main || (result.sites.empty() && !unrounder.has_restored_weights)) return std::nullopt;
    result.program = without_dead_bindings(plain, std::move(*main));
    fold_other_weights(result);
    result.program = without_dead_bindings(result.program, result.program.main());
    result.is_complete &= !has_quantizers(result.program);
    return std::move(result);
  } catch (const TypeError&) {
    return std::nullopt;
  } catch (const RunError&) {
    return std::nullopt;
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

}  // namespace irvet
