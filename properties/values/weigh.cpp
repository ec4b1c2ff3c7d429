#include "properties/values/weigh.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "properties/values/cone.h"
#include "properties/values/cuts.h"
#include "properties/values/regrouping.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/numerics/balls.h"
#include "verifier/support/hash.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

bool has_unknown_result_dim(const Module& program) {
  const Function& main = program.main();
  return std::ranges::any_of(main.body.results, [&](Var result) {
    const Type& type = main.type(result);
    return type.is_tensor() && (!type.has_rank() || std::ranges::any_of(type.shape(), &Dim::is_unknown));
  });
}

bool has_f64(const Module& program) {
  return std::ranges::any_of(program.functions(), [](const auto& function) {
    return std::ranges::any_of(
        function->vars, [](const VarInfo& var) { return var.type.is_tensor() && var.type.dtype() == DType::F64; });
  });
}

/// By their hashes.
std::set<uint64_t> float_constants(const Module& program) {
  std::set<uint64_t> hashes;
  const auto add = [&](const Tensor* value) {
    if (value != nullptr && is_float(value->dtype())) hashes.insert(value->hash());
  };
  for_each_binding(program, [&](const Binding& binding) {
    for (const auto& [name, value] : binding.attrs) add(std::get_if<Tensor>(&value));
  });
  for (const VarInfo& var : program.main().vars) add(var.default_value.get());
  return hashes;
}

bool is_effect(const Evidence& evidence, Spot spot) {
  return spot.leaf != Spot::kWhole && !evidence.expected[spot.leaf].result;
}

bool is_near(const Evidence& evidence, Spot spot) {
  return spot.is_element() && evidence.distances.at(spot) <= kCertainRadii;
}

// What is no difference.

SpotTest waived_spots(Evidence& evidence) {
  const JudgeOptions& options = evidence.pair.options;
  if (options.waived.empty()) return {};
  // Values that may move take with them a shape that depends on them, such as NonZero's.
  const bool checks_shapes = options.checks(Property::kSameShapes) &&
                             (options.checks(Property::kSameValues) || !has_unknown_result_dim(evidence.pair.before));
  return [&, checks_shapes](Spot spot) {
    if (spot.leaf == Spot::kWhole) return false;
    if (is_effect(evidence, spot) && !options.checks(Property::kSameEffects)) return true;
    if (!spot.is_element()) return !is_effect(evidence, spot) && !checks_shapes;
    if (!options.checks("overflow") && !std::isfinite(evidence.actual_at(spot))) return true;
    if (is_effect(evidence, spot)) return false;
    return !options.checks(std::isinf(evidence.expected_at(spot)) ? Property::kSameSpecials : Property::kSameValues);
  };
}

/// The result's own rounding may add four radii, if it is right in f64 or cannot be run so.
SpotTest own_rounding(Evidence& evidence) {
  const auto is_candidate = [&evidence](Spot spot) { return is_near(evidence, spot); };
  if (std::ranges::none_of(evidence.distances.spots(), is_candidate)) return {};
  if (evidence.run.used_runtime) return is_candidate;
  if (!evidence.wide_result().done()) return {};
  return [=, wide = Distances(evidence.run.bounds, evidence.wide_result())](Spot spot) {
    return is_candidate(spot) && wide.is_within(spot);
  };
}

/// An operator that is not modelled has no radii of its own, so it gets those of what a pass has put in its place,
/// unless that is in a narrower dtype.
SpotTest replaced_kernels(Evidence& evidence) {
  const Cuts* cuts = evidence.pair.runner.cuts();
  if (cuts == nullptr || !cuts->notes().measured_replaced || evidence.run.exact) return {};
  return [&evidence](Spot spot) {
    const Array* wide = spot.is_element() ? evidence.wide_leaf(spot.leaf) : nullptr;
    if (wide == nullptr) return false;
    const Array& bounds = *evidence.expected[spot.leaf].array;
    const double radius = Balls(*wide).radius(spot.element) + Balls(bounds).radius(spot.element);
    return (bounds.lineage.coarse || !wide->lineage.coarse) && radius < kUndecided &&
           std::abs(evidence.actual_at(spot) - evidence.expected_at(spot)) <= kCertainRadii * radius;
  };
}

// The scopes of doubts.

SpotTest behind_made_up_values(Evidence& evidence) {
  const Cuts* cuts = evidence.pair.runner.cuts();
  if (cuts == nullptr || cuts->notes().made_up.empty()) return {};
  return evidence.in_results(results_behind(evidence.pair.before, [&](const Located& each) {
    return cuts->notes().made_up.contains(hash_operation(*each.binding));
  }));
}

SpotTest behind_unpaired_draws(Evidence& evidence) {
  const Cuts* cuts = evidence.pair.runner.cuts();
  if (cuts == nullptr || cuts->are_draws_paired()) return {};
  return evidence.in_results(results_behind(
      evidence.pair.before, [](const Located& each) { return !distribution_of(*each.binding).empty(); }));
}

/// The scales that a result depends on, by value or else by name. Those that only dequantize round nothing.
std::set<uint64_t> quantizer_settings(const Module& program, size_t result, bool only_rounding = false) {
  std::set<uint64_t> settings;
  for (const auto [function, binding] : cone_of(program, program.main(), {program.main().body.results[result]})) {
    const bool is_fused = binding->kind() == OpKind::Opaque
                              ? binding->attr<std::string>("name").starts_with("Q")
                              : binding->op->composite && binding->op->bare_name().starts_with("Q");
    if (!is_fused && !binding->is("QuantizeLinear") && (only_rounding || !binding->is("DequantizeLinear"))) continue;
    for (const Var operand : std::span(binding->operands).subspan(1)) {
      if (!operand || !function->type(operand).is_tensor() || !is_float(function->type(operand).dtype())) continue;
      const Tensor* value = function->type(operand).constant();
      settings.insert(value != nullptr ? value->reshaped({value->size()}).hash()
                                       : hash_text(function->vars[operand.id].name));
    }
  }
  return settings;
}

SpotTest behind_new_quantizers(Evidence& evidence) {
  const Pair& pair = evidence.pair;
  if (pair.options.checks("requantizing")) return {};
  std::vector<bool> changed;
  for (size_t i = 0; i < pair.before.main().body.results.size(); ++i) {
    const std::set<uint64_t> now = quantizer_settings(pair.after, i);
    changed.push_back(!std::ranges::includes(quantizer_settings(pair.before, i), now) ||
                      !std::ranges::includes(now, quantizer_settings(pair.before, i, /*only_rounding=*/true)));
  }
  const SpotTest is_changed = evidence.in_results(std::move(changed));
  return [=, &evidence](Spot spot) {
    return (spot.is_element() || evidence.run.parting) && is_changed && is_changed(spot);
  };
}

/// Under `int8`, an operator on levels that irvet does not model may round by steps that it cannot read.
SpotTest behind_unread_steps(Evidence& evidence) {
  const Pair& pair = evidence.pair;
  if (pair.options.numerics != Numerics::Int8) return {};
  std::set<uint64_t> old;
  for_each_binding(pair.before, [&](const Binding& binding) { old.insert(hash_operation(binding)); });
  return evidence.in_results(results_behind(pair.after, [&](const Located& each) {
    const auto is_levels = [&](const Type& type) {
      return type.is_tensor() && (kPacked | DTypeSet{DType::I8, DType::U8}).contains(type.dtype());
    };
    return each.binding->kind() == OpKind::Opaque && !old.contains(hash_operation(*each.binding)) &&
           std::ranges::any_of(each.function->types(each.binding->operands), is_levels);
  }));
}

/// A correct run of the original that rounds as much as the budget lets it.
Evaluation coarsest_run(const Evidence& evidence) {
  const Numerics budget = evidence.pair.options.numerics;
  EvalOptions options;
  if (budget == Numerics::F16 || budget == Numerics::BF16) {
    options.on_value = [narrow = budget == Numerics::F16 ? DType::F16 : DType::BF16](const Function&, Var,
                                                                                     Array& array) {
      if (is_float(array.dtype)) array = Arithmetic().cast(Arithmetic().cast(array, narrow), array.dtype);
    };
  }
  return evidence.pair.runner.concrete(evidence.pair.before, evidence.inputs, options);
}

/// Radii are estimates for errors that average out, which a long or chaotic computation can outgrow.
SpotTest beyond_own_bounds(Evidence& evidence) {
  if (evidence.run.exact || !evidence.own_bounds().done()) return {};
  const Evaluation plain = coarsest_run(evidence);
  if (!plain.done()) return {};
  return [own = Distances(evidence.own_bounds(), plain)](Spot spot) {
    return spot.leaf != Spot::kWhole && !own.is_within({spot.leaf});
  };
}

SpotTest unsteady_values(Evidence& evidence) {
  const RuntimeResult* control = evidence.run.is_on_runtime ? evidence.control() : nullptr;
  // If a kernel writes into its operand, which readers see the damage depends on the order of the nodes.
  if (control == nullptr || (control->error.empty() && control->is_steady)) return {};
  return [](Spot) { return true; };
}

/// The difference then comes from irvet's own choice, and another runtime may show none.
SpotTest open_in_result(Evidence& evidence) {
  if (evidence.control() == nullptr || evidence.control()->error.empty()) return {};
  return [&evidence](Spot spot) {
    const Array* wide = spot.is_element() ? evidence.wide_leaf(spot.leaf) : nullptr;
    return wide != nullptr && !Balls(*wide)[spot.element].is_decided() && std::isfinite(evidence.actual_at(spot));
  };
}

/// The fault may then be in a kernel, whose values a pass has folded, or in our reading of an operator.
SpotTest disputed_in_original(Evidence& evidence) {
  const RuntimeResult* control = evidence.control();
  if (control == nullptr || !control->error.empty() || !evidence.own_bounds().done()) return {};
  Evaluation bounds = evidence.own_bounds();
  bounds.effects.clear();
  return [&evidence, theirs = Distances(bounds, evaluation_of(control->outputs))](Spot spot) {
    return !is_effect(evidence, spot) && !theirs.is_within(spot);
  };
}

SpotTest right_on_runtime(Evidence& evidence) {
  const RuntimeResult* control = evidence.control();
  if (control == nullptr || !control->error.empty() || !evidence.result_on_runtime()->error.empty()) return {};
  const std::vector<Tensor>& outputs = evidence.result_on_runtime()->outputs;
  // The bounds went on from the result's own value, so they hold any run of it.
  if (evidence.run.parting) return [is_same = outputs == control->outputs](Spot) { return is_same; };
  Evaluation bounds = evidence.run.bounds;
  bounds.effects.clear();
  const Evaluation bits = evaluation_of(control->outputs);
  return [&evidence, theirs = Distances(bounds, evaluation_of(outputs), evidence.run.exact ? &bits : nullptr)](
             Spot spot) { return !is_effect(evidence, spot) && theirs.is_within(spot); };
}

/// What is left of these differs in f64 too, so only a constant that was rounded could explain it.
SpotTest small_differences(Evidence& evidence) {
  const Pair& pair = evidence.pair;
  const auto is_small = [&evidence](Spot spot) { return is_near(evidence, spot); };
  if (std::ranges::none_of(evidence.distances.spots(), is_small)) return {};
  const bool is_certain = pair.options.numerics == Numerics::Rounding && !has_f64(pair.before) &&
                          !has_f64(pair.after) && evidence.wide_result().done() &&
                          std::ranges::includes(float_constants(pair.before), float_constants(pair.after));
  return is_certain ? SpotTest() : is_small;
}

using ScopeOf = SpotTest (*)(Evidence&);

constexpr ScopeOf kAllowances[] = {waived_spots, own_rounding, replaced_kernels};

/// Those that ask the runtime come last.
constexpr std::pair<Doubt, ScopeOf> kScopes[] = {
    {Doubt::MadeUpValue, behind_made_up_values},  {Doubt::UnpairedDraws, behind_unpaired_draws},
    {Doubt::Requantized, behind_new_quantizers},  {Doubt::Requantized, behind_unread_steps},
    {Doubt::Overflow, overflowed_elements},       {Doubt::NanForInfinity, regrouped_infinities},
    {Doubt::IllConditioned, beyond_own_bounds},   {Doubt::SmallDifference, small_differences},
    {Doubt::Unsteady, unsteady_values},           {Doubt::LeftOpen, open_in_result},
    {Doubt::KernelDiffers, disputed_in_original}, {Doubt::Unconfirmed, right_on_runtime},
};

RunComparison describe(const Evidence& evidence, const std::vector<Spot>& spots) {
  Marks marks;
  for (const Leaf& leaf : evidence.expected) marks.emplace_back(std::max<int64_t>(leaf.array->size(), 1));
  for (const Spot spot : spots) marks[spot.leaf][spot.is_element() ? spot.element : 0] = true;
  const PairRun& run = evidence.run;
  return compare_runs(run.bounds, run.actual, run.exact ? &*run.exact : nullptr, &marks);
}

}  // namespace

std::optional<Observation> weigh(Evidence& evidence, const RunComparison& comparison, bool are_users_inputs) {
  const bool is_whole = !comparison.are_aligned;
  if (is_whole && !evidence.pair.options.checks(comparison.property)) return std::nullopt;
  std::vector<Spot> open = is_whole ? std::vector{Spot()} : evidence.distances.spots();
  const auto take_off = [&](ScopeOf scope_of) {
    const SpotTest covers = open.empty() ? SpotTest() : scope_of(evidence);
    return covers && std::erase_if(open, covers) > 0;
  };
  for (const ScopeOf allowance : kAllowances) take_off(allowance);
  // The budget allows regrouping, and an input that only irvet has made infinite is no reason to doubt it.
  if (!are_users_inputs && take_off(regrouped_infinite_inputs))
    evidence.pair.assume("inputs are finite, since regrouping has turned an infinite one into NaN");
  if (open.empty()) return std::nullopt;

  const std::vector<Spot> seen = open;
  std::vector<Doubt> doubts;
  // A runtime reports no effects.
  if (!is_whole || comparison.property != Property::kSameEffects) {
    for (const auto& [doubt, scope_of] : kScopes) {
      if (take_off(scope_of) && std::ranges::count(doubts, doubt) == 0) doubts.push_back(doubt);
    }
  }
  const RunComparison shown = is_whole ? comparison : describe(evidence, open.empty() ? seen : open);
  Observation observation = difference(shown.property, shown.detail);
  observation.inputs = evidence.inputs;
  observation.needs_runtime = evidence.run.used_runtime;
  if (evidence.run.used_runtime) observation.detail += "\ncompared on " + evidence.pair.options.runtime->name();
  if (open.empty()) observation.doubts = std::move(doubts);
  return observation;
}

}  // namespace irvet
