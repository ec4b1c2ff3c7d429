#include "generators/program/decorate.h"

#include <algorithm>
#include <array>

#include "generators/patterns/perturb.h"
#include "generators/program/operators.h"
#include "generators/values.h"

namespace irvet {
namespace {

class Decorator {
 public:
  Decorator(Draft& draft, size_t first, Vars& results) : draft_(draft), random_(draft.random), results_(results) {
    for (size_t i = first; i < draft.bindings().size(); ++i) {
      const Binding& binding = draft.bindings()[i];
      if (binding.kind() == OpKind::Const) continue;
      if (binding.kind() == OpKind::Tensor) operators_.push_back(i);
      for (const Var operand : binding.operands) classify(operand);
    }
  }

  void decorate() {
    const auto weight = [](const auto& choices, double if_any) { return choices.empty() ? 0 : if_any; };
    const std::array weights{weight(inner_, 3),       weight(inner_, 3),       weight(constants_, 3),
                             weight(constants_, 1.2), weight(inputs_, 0.6),    weight(inputs_, 0.3),
                             weight(operators_, 3.5), weight(constants_, 0.8), 0.3};
    switch (random_.weighted(weights)) {
      case 0:
        return add_second_reader(random_.pick(inner_));
      case 1:
        return add_result(random_.pick(inner_));
      case 2:
        return add_second_reader(pick_weight());
      case 3:
        return add_constant_result(random_.pick(constants_));
      case 4:
        return add_second_reader(random_.pick(inputs_));
      case 5:
        return add_result(random_.pick(inputs_));
      case 6:
        return add_twin(draft_.bindings()[random_.pick(operators_)]);
      case 7:
        return add_alike_constants(*draft_.type(pick_weight()).constant());
      default:
        return add_result(random_.pick(results_));
    }
  }

 private:
  void classify(Var operand) {
    if (!operand) return;
    const Type type = draft_.type(operand);
    if (!type.has_rank() || !draft_.vocabulary.constraints.dtypes.contains(type.dtype())) return;
    const bool is_input = std::ranges::count(draft_.function().body.params, operand) > 0;
    (type.constant() != nullptr ? constants_ : is_input ? inputs_ : inner_).push_back(operand);
  }

  void add_result(Var var) { results_.insert(random_.chance(0.7) ? results_.end() : results_.begin(), var); }

  /// The larger of two constants, since rewrites fold things into weights.
  Var pick_weight() {
    const Var first = random_.pick(constants_);
    const Var second = random_.pick(constants_);
    return draft_.type(first).constant()->size() >= draft_.type(second).constant()->size() ? first : second;
  }

  /// The constant itself, or a copy that nothing else reads.
  void add_constant_result(Var var) {
    add_result(random_.chance(0.5) ? var : draft_.private_constant(*draft_.type(var).constant()));
  }

  /// A constant gets a reader with an input, which folding cannot remove.
  void add_second_reader(Var var) {
    if (draft_.type(var).constant() != nullptr && random_.chance(0.7) && add_reader_with_input("Add", var)) return;
    if (random_.chance(0.7)) return add_result(add_same_type_reader(draft_, var));
    if (const auto read = add_reader(draft_, var)) add_result(read->front());
  }

  /// A constant that equals this one but for its dtype, or two that are equal but for the sign of a zero.
  void add_alike_constants(Tensor value) {
    if (value.size() == 0) return;
    if (is_float(value.dtype()) && random_.chance(0.5)) {
      value = with_element(value, random_.between(0, value.size() - 1), Tensor::scalar(value.dtype(), 0));
      // Only a division shows the sign.
      for (const Tensor& each : {value, with_other_zeros(value)}) add_reader_with_input("Div", draft_.constant(each));
    } else if (const auto other = in_another_dtype(random_, value, draft_.vocabulary.constraints.dtypes)) {
      add_second_reader(draft_.constant(*other));
    }
  }

  bool add_reader_with_input(std::string_view op, Var var) {
    const Type type = draft_.type(var);
    return draft_.attempt([&] {
      add_result(draft_.emit(op, {draft_.input(type.dtype(), type.shape()), var}));
      return true;
    });
  }

  /// The same operator again: exactly, with equal or nearly equal constants of its own, or with one change.
  void add_twin(Binding twin) {
    const size_t count = twin.results.size();
    const double kind = random_.unit();
    for (size_t i = 0; kind < 0.4 && i < twin.operands.size(); ++i) {
      const Type type = twin.operands[i] ? draft_.type(twin.operands[i]) : Type();
      if (type.constant() == nullptr) continue;
      const OperandSpec& spec = *twin.op->operand_spec(i);
      const bool differs = !spec.steers && spec.indexes < 0 && random_.chance(0.5);
      twin.operands[i] =
          differs ? perturb_constant(draft_, *type.constant(), {}) : draft_.private_constant(*type.constant());
    }
    std::optional<Vars> made = kind < 0.55  ? place_exactly(draft_, twin, count)
                               : kind < 0.8 ? place_near_twin(draft_, twin)
                                            : std::nullopt;
    if (!made && kind >= 0.55) made = place_perturbed(draft_, twin, count);
    if (!made) return;
    const Var result = random_.chance(0.75) ? made->front() : made->back();
    add_result(random_.chance(0.5) && draft_.type(result).has_rank() ? add_same_type_reader(draft_, result) : result);
  }

  Draft& draft_;
  Random& random_;
  Vars& results_;
  std::vector<size_t> operators_;
  Vars inner_;
  Vars constants_;
  Vars inputs_;
};

}  // namespace

void decorate(Draft& draft, size_t first, Vars& results) {
  if (!results.empty()) Decorator(draft, first, results).decorate();
}

}  // namespace irvet
