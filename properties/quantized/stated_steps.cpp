#include "properties/quantized/stated_steps.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "properties/quantized/unrounded.h"
#include "properties/regions/distance.h"
#include "properties/regions/regions.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

/// As shares of a value's root mean square: what one quantizer may lose of it, and what all may of a result.
constexpr double kMostLost = 1.0 / 3;
constexpr double kMostDrift = 0.5;
/// A smaller change, such as another formula for GELU, vanishes in a quantizer's step.
constexpr double kLeastFault = 0.01;

struct RangeFit {
  Measurements measured;
  /// Empty if the ranges suit the inputs.
  std::string misfit;
};

/// Elements count as no less than `least`.
void note_loss(const VarInfo& var, const Binding* source, const Tensor& value, const Grid& grid, double least,
               RangeFit& fit) {
  double size = 0;
  double error = 0;
  double low = INFINITY;
  double high = -INFINITY;
  for (int64_t i = 0; i < value.size(); ++i) {
    const double element = std::max(value.as_double(i), least);
    size += element * element;
    error += (element - grid.nearest(element)) * (element - grid.nearest(element));
    low = std::min(low, element);
    high = std::max(high, element);
  }
  const double lost = error == 0 ? 0 : std::isfinite(error) ? std::sqrt(error / size) : 1;
  fit.measured.regions.push_back({var.name, source != nullptr ? source->name() : "input", lost, kMostLost});
  if (lost <= kMostLost || !fit.misfit.empty()) return;
  fit.misfit = fmt::format("{} is between {:.3g} and {:.3g}, and is quantized for {:.3g} to {:.3g}",
                           var.name.empty() ? "a value" : var.name, low, high, grid.low, grid.high);
}

/// Nothing if the programs do not run on these inputs.
std::optional<RangeFit> fit_of_ranges(const Pair& real, const Pair& plain, const Unrounded& unrounded,
                                      const Inputs& inputs) {
  const std::optional<Inputs> matched = inputs_for(plain.after, plain.before, inputs);
  const Function& main = plain.after.main();
  const std::vector<const Binding*> sources = find_definitions(main);
  const std::multimap<Var, Grid> sites(unrounded.sites.begin(), unrounded.sites.end());
  // A range need not hold what a Relu drops.
  std::vector<int> other_uses = count_uses(main);
  for_each_binding(main.body, [&](const Binding& binding) {
    if (binding.is("Relu")) --other_uses[binding.operand(0).id];
  });
  RangeFit fit;
  const auto watch = [&](const Function& function, Var var, const Array& array) {
    for (auto [site, last] = sites.equal_range(var); &function == &main && site != last; ++site)
      note_loss(main.vars[var.id], sources[var.id], array.mid, site->second, other_uses[var.id] == 0 ? 0 : -INFINITY,
                fit);
  };
  if (!matched || !plain.runner.concrete(plain.after, *matched, {.on_value = watch}).done()) return std::nullopt;
  fit.measured.drift = measure_pair(real, inputs, std::nullopt).drift;
  if (fit.measured.drift.empty()) return std::nullopt;
  for (const Drift& drift : fit.measured.drift) {
    if (fit.misfit.empty() && (drift.relative > kMostDrift || std::isnan(drift.relative)))
      fit.misfit = fmt::format("the quantizers move {} by {:.2g} of its size", drift.result, drift.relative);
  }
  return fit;
}

/// With each input that the result quantizes drawn anew, at a deviation of so much of its range.
Inputs filling_ranges(const Pair& plain, const Unrounded& unrounded, Inputs inputs, double share) {
  const Vars& params = plain.after.main().body.params;
  const Function& main = plain.before.main();
  Random random(0);
  for (const auto& [var, grid] : unrounded.sites) {
    const std::string& name = plain.after.main().vars[var.id].name;
    const auto own = std::ranges::find(main.body.params, name, [&](Var param) { return main.vars[param.id].name; });
    if (std::ranges::count(params, var) == 0 || own == main.body.params.end()) continue;
    std::optional<Tensor>& input = inputs[own - main.body.params.begin()];
    if (!input || plain.options.inputs.ranges.contains(name)) continue;
    std::vector<double> values(input->size());
    for (double& value : values) {
      const double bell = 2 * (random.unit() + random.unit() + random.unit() - 1.5);
      value = std::clamp((grid.low + grid.high) / 2 + bell * share * (grid.high - grid.low), grid.low, grid.high);
    }
    input = Tensor::from_doubles(input->dtype(), input->shape(), values);
  }
  return inputs;
}

/// They must suit all the user's inputs. With none, the calibration data is unknown, and one guess at it is enough.
RangeFit fit_of_ranges(const Pair& real, const Pair& plain, const Unrounded& unrounded) {
  const size_t given = real.options.inputs.given;
  std::vector<Inputs> trials(real.inputs.begin(), real.inputs.begin() + static_cast<ptrdiff_t>(given));
  if (given == 0 && plain.runnable_inputs) {
    trials.push_back(*plain.runnable_inputs);
    for (const double share : {0.12, 0.25, 0.05})
      trials.push_back(filling_ranges(plain, unrounded, trials.front(), share));
  }
  std::optional<RangeFit> first;
  for (const Inputs& inputs : trials) {
    std::optional<RangeFit> fit = fit_of_ranges(real, plain, unrounded, inputs);
    if (fit && fit->misfit.empty() == (given == 0)) return std::move(*fit);
    if (!first) first = std::move(fit);
  }
  if (!first) return {.misfit = "the result could not be run"};
  if (given == 0) first->misfit += "; give inputs like those of its calibration with --inputs";
  return std::move(*first);
}

/// Whether no choice of weights, biases or formulas that a quantizer may make explains the violation.
bool is_beyond_quantizing(const Pair& plain, const Observation& violation) {
  if (violation.where.empty() || !violation.where.front().weights.empty()) return false;
  const FailingRegion& region = violation.where.front();
  const Evaluation before = evaluate(region.before, region.inputs);
  const Evaluation after = evaluate(region.after, region.inputs);
  return !plain.runner.has_opaque() && before.done() && after.done() &&
         distance_between(before.tensors().front(), after.tensors().front()) > kLeastFault;
}

int64_t count_rectifiers(const Module& program) {
  int64_t count = 0;
  for_each_binding(program, [&](const Binding& binding) { count += binding.is("Relu") || binding.is("Clip") ? 1 : 0; });
  return count;
}

/// Then irvet may have read a Relu or a Clip into a range that only happens to lie within one.
bool rectifies_more(const Pair& plain, const Observation& violation) {
  if (violation.where.empty()) return count_rectifiers(plain.after) > count_rectifiers(plain.before);
  return count_rectifiers(violation.where.front().after) > count_rectifiers(violation.where.front().before);
}

/// Nothing if only the budget `int8` can tell.
std::optional<Observations> observe_unrounded(Pair& pair, const Unrounded& unrounded, Numerics numerics,
                                              const std::function<Observations(Pair&)>& observe) {
  JudgeOptions options = pair.options;
  options.numerics = numerics;
  Pair plain{pair.before, unrounded.program, pair.inputs, options, pair.covered};
  plain.boundary_inputs = pair.boundary_inputs;
  Observations seen = observe(plain);
  pair.runnable_inputs = plain.runnable_inputs;
  pair.covered.values_proved = false;
  const auto violation = std::ranges::find_if(seen, &Observation::convicts);
  if (violation != seen.end() && !unrounded.sites.empty() && rectifies_more(plain, *violation)) {
    *violation = {Property::kSameValues, Seen::Unknown,
                  fmt::format("the result cuts off {}, as it may if it was calibrated on other inputs",
                              violation->where.empty() ? "a value" : violation->where.front().values.back())};
    return seen;
  }
  if (violation != seen.end() && (numerics == Numerics::Int8 || is_beyond_quantizing(plain, *violation))) {
    violation->detail += "\nthese are the values with the result's quantizers taken out";
    return seen;
  }
  if (numerics != Numerics::Int8 && !verdict_of(seen).held()) return std::nullopt;
  if (unrounded.sites.empty()) {
    if (options.measures && plain.runnable_inputs)
      pair.covered.measured.drift = measure_pair(pair, *plain.runnable_inputs, std::nullopt).drift;
    return seen;
  }
  RangeFit fit = fit_of_ranges(pair, plain, unrounded);
  if (!fit.misfit.empty()) seen.push_back({Property::kSameValues, Seen::Unknown, fit.misfit});
  pair.covered.measured = std::move(fit.measured);
  pair.assume("values stay in the ranges for which the result was calibrated");
  return seen;
}

}  // namespace

std::optional<Observations> observe_stated_steps(Pair& pair, const std::function<Observations(Pair&)>& observe) {
  const std::optional<Unrounded> unrounded = unround(pair.before, pair.after);
  if (!unrounded) return std::nullopt;
  // Only a result that is all floats again can be held to the bounds of floats.
  if (unrounded->is_complete) {
    const Coverage so_far = pair.covered;
    if (std::optional<Observations> seen = observe_unrounded(pair, *unrounded, Numerics::Rounding, observe))
      return seen;
    pair.covered = so_far;
  }
  return observe_unrounded(pair, *unrounded, Numerics::Int8, observe);
}

}  // namespace irvet
