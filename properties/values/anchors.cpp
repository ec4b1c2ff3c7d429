#include "properties/values/anchors.h"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "properties/values/comparison.h"
#include "verifier/ir/analysis.h"
#include "verifier/numerics/compare.h"

namespace irvet {
namespace {

/// The levels, scales and zero points that main's own quantizers give.
std::set<Var> quantized_vars(const Function& main) {
  std::set<Var> vars;
  for (const Binding& binding : main.body.bindings) {
    if (!binding.is("QuantizeLinear") && !binding.is("DynamicQuantizeLinear")) continue;
    vars.insert(binding.results.begin(), binding.results.end());
  }
  return vars;
}

/// By name.
using Levels = std::multimap<std::string, Tensor>;

bool are_alike(const Array& bounds, const Tensor& levels) {
  return bounds.dtype == levels.dtype() && bounds.shape() == levels.shape();
}

class Anchoring {
 public:
  Anchoring(const Function& main, Levels levels, const ArithmeticOptions& arithmetic)
      : main_(main), levels_(std::move(levels)), math_(arithmetic) {}

  void anchor(Var var, Array& bounds) {
    const std::string& name = main_.vars[var.id].name;
    const Tensor* namesake = !name.empty() && levels_.count(name) == 1 ? &levels_.find(name)->second : nullptr;
    if (namesake != nullptr && !are_alike(bounds, *namesake)) namesake = nullptr;
    const Agreement agreement = namesake != nullptr ? compare_within_bounds(bounds, *namesake) : Agreement();
    const Tensor* found = namesake != nullptr && agreement.differing == 0 ? namesake : only_fit(bounds);
    if (found != nullptr) {
      agreeing_.insert(var);
    } else if (agreement.worst_radii > kCertainRadii) {
      if (!first_parted_) {
        first_parted_ = var;
        parting_ = fmt::format("first difference at the quantized value {}{}\n{} of {} elements differ", name,
                               agreement.first_difference, agreement.differing, agreement.elements);
      }
      found = namesake;
    }
    if (found != nullptr) bounds = math_.undecided_where(math_.leaf(*found), bounds);
  }

  const std::optional<std::string>& parting() const { return parting_; }

  /// A pass may give a name to another value, as when it moves a Relu past a quantizer. The original's next
  /// quantizers, fed with that value, then part too.
  bool parting_is_confirmed(const std::set<Var>& quantized) const {
    std::set<Var> reached{first_parted_};
    bool confirmed = false;
    for (const Binding& binding : main_.body.bindings) {
      bool is_reached = false;
      for_each_use(binding, [&](Var operand) { is_reached = is_reached || reached.contains(operand); });
      if (!is_reached || binding.results.empty()) continue;
      if (!quantized.contains(binding.result())) {
        reached.insert(binding.results.begin(), binding.results.end());
      } else if (agreeing_.contains(binding.result())) {
        confirmed = true;
      } else {
        return false;
      }
    }
    return confirmed || std::ranges::any_of(main_.body.results, [&](Var result) { return reached.contains(result); });
  }

 private:
  /// The other run's only value within the bounds, under any name.
  const Tensor* only_fit(const Array& bounds) const {
    // A small tensor may fit by chance.
    constexpr int64_t kFewestElements = 64;
    const Tensor* fit = nullptr;
    for (const auto& [name, levels] : levels_) {
      if (!are_alike(bounds, levels)) continue;
      const Agreement agreement = compare_within_bounds(bounds, levels);
      if (agreement.differing > 0 || agreement.decided < kFewestElements) continue;
      if (fit != nullptr && *fit != levels) return nullptr;
      fit = &levels;
    }
    return fit;
  }

  const Function& main_;
  const Levels levels_;
  const Arithmetic math_;
  std::set<Var> agreeing_;
  Var first_parted_;
  std::optional<std::string> parting_;
};

}  // namespace

bool has_quantizers(const Module& program) { return !quantized_vars(program.main()).empty(); }

std::optional<AnchoredRun> anchored_run(const Module& before, const Inputs& inputs, const Module& after,
                                        const Inputs& after_inputs, EvalOptions bounded, EvalOptions concrete) {
  const Function& main = before.main();
  const std::set<Var> quantized = quantized_vars(main);
  const std::set<Var> quantized_after = quantized_vars(after.main());

  Levels levels;
  concrete.on_value = [&](const Function& function, Var var, const Array& array) {
    if (&function == &after.main() && quantized_after.contains(var))
      levels.emplace(function.vars[var.id].name, array.mid);
  };
  Evaluation actual = evaluate(after, after_inputs, concrete);
  if (!actual.done()) return std::nullopt;

  Anchoring anchoring(main, std::move(levels), bounded.arithmetic);
  bounded.on_value = [&](const Function& function, Var var, Array& bounds) {
    if (&function == &main && quantized.contains(var)) anchoring.anchor(var, bounds);
  };
  Evaluation bounds = evaluate(before, inputs, bounded);
  if (!bounds.done() || (anchoring.parting() && !anchoring.parting_is_confirmed(quantized))) return std::nullopt;
  return AnchoredRun{std::move(bounds), std::move(actual), anchoring.parting()};
}

}  // namespace irvet
