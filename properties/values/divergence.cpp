#include "properties/values/divergence.h"

#include <map>

#include "properties/judge.h"
#include "properties/values/comparison.h"
#include "verifier/ir/analysis.h"
#include "verifier/numerics/compare.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

enum class Match : uint8_t { None, Agrees, Differs };

std::map<std::string, Tensor> named_results(const Module& program, const Inputs& inputs) {
  const Function& main = program.main();
  std::map<std::string, Tensor> values;
  evaluate(program, inputs, {.on_value = [&](const Function& function, Var var, const Array& array) {
             const VarInfo& info = function.vars[var.id];
             if (&function == &main && !info.name.empty() && info.type.constant() == nullptr)
               values[info.name] = array.mid;
           }});
  return values;
}

/// By variable of `before`: how its namesake in the other run compares.
std::vector<Match> match_values(const Module& before, const Inputs& inputs, Numerics numerics,
                                const std::map<std::string, Tensor>& actual) {
  const Function& main = before.main();
  std::vector<Match> matches(main.vars.size());
  const auto compare = [&](const Function& function, Var var, const Array& bounds) {
    const auto found = actual.find(function.vars[var.id].name);
    if (&function != &main || found == actual.end() || found->second.shape() != bounds.shape()) return;
    const Agreement agreement = compare_within_bounds(bounds, found->second);
    if (agreement.decided == 0) return;
    matches[var.id] = agreement.differing > 0 && agreement.worst_radii > kCertainRadii ? Match::Differs : Match::Agrees;
  };
  evaluate(before, inputs, {.arithmetic = {.bounds = numerics}, .on_value = compare});
  return matches;
}

}  // namespace

std::optional<std::string> first_divergence(const Module& before, const Module& after, const Inputs& inputs,
                                            Numerics numerics) {
  const std::optional<Inputs> matched = inputs_for(after, before, inputs);
  if (!matched) return std::nullopt;
  const std::vector<Match> matches = match_values(before, inputs, numerics, named_results(after, *matched));

  // A fusion may reuse a name for another value. The next values that can be matched then agree again, so a
  // difference counts only if it lasts: if it leads on to another, or to a result.
  const Function& main = before.main();
  std::vector<bool> lasts(main.vars.size());
  for (const Var result : main.body.results) lasts[result.id] = true;
  const Binding* first = nullptr;
  for (auto binding = main.body.bindings.rbegin(); binding != main.body.bindings.rend(); ++binding) {
    for (const Var result : binding->results) {
      if (!lasts[result.id] || matches[result.id] == Match::Agrees) continue;
      if (matches[result.id] == Match::Differs) first = &*binding;
      for_each_use(*binding, [&](Var operand) { lasts[operand.id] = true; });
    }
  }
  if (first == nullptr) return std::nullopt;
  return to_text(main, *first, {.types = false, .max_elements = 8});
}

}  // namespace irvet
