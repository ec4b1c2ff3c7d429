#include "properties/regions/walk.h"

#include <algorithm>
#include <cmath>

#include "generators/values.h"
#include "properties/regions/excerpt.h"
#include "properties/values/comparison.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"

namespace irvet {
namespace {

/// One account of a value is the better if the other is this many times as far from it.
constexpr double kClearly = 2;
/// A fault that is undone leaves no more than this.
constexpr double kRestored = 0.1;

bool is_beyond_f16(const Tensor& tensor) {
  const auto is_beyond = [](double value) {
    return std::isfinite(value) && std::abs(value) > highest_value(DType::F16);
  };
  return is_float(tensor.dtype()) && std::ranges::any_of(tensor.to_doubles(), is_beyond);
}

/// Another converter makes an infinity of a constant that the bounds have clamped.
bool clamps_too(const Trace& result, const Cone& cone) {
  const auto is_beyond = [](double value) { return std::abs(value) > highest_value(DType::F16); };
  return std::ranges::none_of(cone.leaves, [&](ValueId leaf) {
    return result[leaf].is_constant && is_float(result[leaf].dtype) &&
           std::ranges::any_of(result.sample(leaf).tensor.to_doubles(), is_beyond);
  });
}

/// Whether the result's value is off by the rounding of a wider region and by all that it lacks of the original's own
/// value too, as when a bias is dropped. Had a cut been made at a neighbour, it would be off by the rounding alone.
bool adds_to_rounding(const Tensor& wide, const Tensor& own, const Tensor& theirs) {
  constexpr int64_t kLeastElements = 256;
  const double rounding = distance_between(wide, own);
  const double fault = distance_between(own, theirs);
  return own.size() >= kLeastElements && 2 * fault > rounding &&
         std::pow(distance_between(wide, theirs), 2) > rounding * rounding + fault * fault / 2;
}

}  // namespace

Walk::Walk(const Module& program, const Inputs& inputs, Cuts& cuts, Numerics budget, const ResultRun& result,
           const Rulings& rulings)
    : cut_(program, inputs, cuts, budget, result),
      trace_(cut_.trace),
      result_(result),
      main_(program.main()),
      budget_(budget),
      rulings_(rulings) {
  const Vars& results = main_.body.results;
  const ValueIds& theirs = result.trace().outputs();
  for (size_t i = 0; results.size() == theirs.size() && i < results.size(); ++i)
    outputs_.emplace(results[i], theirs[i]);
}

void Walk::run(int64_t fuel, const std::function<void(int64_t)>& on_step) {
  const auto execute = [&](const Step& step) {
    if (on_step) on_step(std::ssize(trace_.steps()));
    trace_.draws(step) ? take_draw(step) : take(step);
  };
  trace_.run(execute, fuel);
  const Trace& theirs = result_.trace();
  for (size_t i = 0; i < std::min(trace_.outputs().size(), theirs.outputs().size()); ++i) {
    const auto shadow = shadows_.find(trace_.outputs()[i]);
    if (shadow == shadows_.end()) continue;
    const bool is_theirs =
        theirs[theirs.outputs()[i]].shape == trace_[shadow->first].shape &&
        shadow->second.sample.digest == result_.sample_as(theirs.outputs()[i], trace_[shadow->first]).digest;
    for (const size_t index : shadow->second.partings) {
      partings_[index].reaches_outputs = true;
      partings_[index].is_carried |= is_theirs;
    }
  }
}

std::vector<const Parting*> Walk::open_partings() const {
  std::vector<const Parting*> open;
  for (const Parting& parting : partings_) {
    if (parting.reaches_outputs && !rulings_.harmless.contains(parting.region.value)) open.push_back(&parting);
  }
  return open;
}

std::optional<Array> Walk::output_bounds(size_t position) {
  const ValueId id = trace_.outputs()[position];
  if (const auto known = output_bounds_.find(id); known != output_bounds_.end()) return known->second;
  const bool is_same = trace_[id].digest == result_.trace()[result_.trace().outputs()[position]].digest;
  return is_same ? trace_.bounding().leaf(trace_.sample(id).tensor) : cut_.bounds_of(id);
}

Samples Walk::results_for(const Step& step, const Samples& operands) const {
  std::vector<uint64_t> digests;
  for (const std::optional<Sample>& operand : operands) digests.push_back(operand ? operand->digest : 0);
  const Step* same = result_.find_step(*step.binding, digests);
  const auto is_computed = [&](ValueId id) { return result_.trace()[id].is_computed; };
  if (same != nullptr && std::ranges::all_of(same->results, is_computed)) return result_.trace().samples(same->results);
  return trace_.compute(step, operands);
}

void Walk::take_draw(const Step& step) {
  const Step* same = result_.find_draw(*step.binding, digests_of(trace_, step.operands), trace_[step.results[0]].name);
  if (same == nullptr || !taken_draws_.insert(same).second) throw Unsupported("the random numbers cannot be paired");
  for (size_t i = 0; i < step.results.size(); ++i) {
    if (!result_.trace()[same->results[i]].is_computed) continue;
    trace_.set(step.results[i], result_.trace().sample(same->results[i]));
    cut_.cut_exactly(step.results[i], same->results[i]);
  }
}

void Walk::take(const Step& step) {
  const Samples own = results_for(step, trace_.samples(step.operands));
  std::vector<std::optional<Shadow>> shadows = shadows_of(step);
  for (size_t i = 0; i < own.size(); ++i) {
    if (!own[i]) continue;
    const ValueId id = step.results[i];
    trace_.set(id, *own[i]);
    if (trace_[id].is_constant) continue;
    const ValueId same = result_.find_value(own[i]->digest);
    const auto fault = rulings_.faults.find(id);
    if (same != kNoValue) {
      for (const size_t index : shadows[i] ? shadows[i]->partings : std::set<size_t>())
        partings_[index].is_undone |=
            result_.find_value(shadows[i]->sample.digest) == kNoValue && is_float(trace_[id].dtype);
      cut_.cut_exactly(id, same);
    } else if (fault != rulings_.faults.end() &&
               element_count(result_.trace()[fault->second].shape) == own[i]->tensor.size()) {
      const std::optional<Array> bounds = cut_.bounds_of(id);
      note_error(id, bounds ? fit_of(*bounds, result_.trace().sample(fault->second).tensor, budget_) : Fit(), true);
      cut_.cut_at_fault(id, fault->second);
      is_plain_ = false;
    } else if ((!shadows[i] || !follow(id, std::move(*shadows[i]))) && !try_cut(id)) {
      examine(id);
    }
  }
}

std::vector<std::optional<Walk::Shadow>> Walk::shadows_of(const Step& step) const {
  std::vector<std::optional<Shadow>> shadows(step.results.size());
  if (std::ranges::none_of(step.operands, [&](ValueId id) { return shadows_.contains(id); })) return shadows;
  Samples operands = trace_.samples(step.operands);
  std::set<size_t> partings;
  for (size_t i = 0; i < operands.size(); ++i) {
    const auto shadow = shadows_.find(step.operands[i]);
    if (shadow == shadows_.end()) continue;
    operands[i] = shadow->second.sample;
    partings.insert(shadow->second.partings.begin(), shadow->second.partings.end());
  }
  try {
    const Samples results = results_for(step, operands);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i]) shadows[i] = {*results[i], partings};
    }
  } catch (const TypeError&) {
    // The result ran, so it did not do this with its values.
  } catch (const RunError&) {
    // The same.
  }
  return shadows;
}

/// Says whether that settles the value for now.
bool Walk::follow(ValueId id, Shadow shadow) {
  const Sample own = trace_.sample(id);
  if (shadow.sample.digest == own.digest) return false;
  const bool is_harmless = std::ranges::all_of(
      shadow.partings, [&](size_t index) { return rulings_.harmless.contains(partings_[index].region.value); });
  if (is_harmless && try_cut(id)) return true;

  const ValueId same = result_.find_value(shadow.sample.digest);
  const auto [from_shadow, counterpart] =
      same != kNoValue ? std::pair(0.0, same) : nearest_to(id, shadow.sample.tensor);
  const double from_own = nearest_to(id, own.tensor).first;
  if (kClearly * from_own < from_shadow && from_own < kRestored) {
    for (const size_t index : shadow.partings) partings_[index].is_undone = true;
    return false;
  }
  const bool is_carried = kClearly * from_shadow < from_own && from_shadow < kRestored;
  // What a harmless parting does not explain may be a fault of its own.
  if (is_harmless && !is_carried && counterpart != kNoValue) return false;
  // A step that only hands a value on finds the parting's own counterpart again, which shows nothing.
  const auto is_handed_on = [&](ValueId operand) {
    return shadows_.contains(operand) && shadows_.at(operand).sample.digest == shadow.sample.digest;
  };
  const bool is_news = std::ranges::none_of(trace_[id].step->operands, is_handed_on);
  for (const size_t index : shadow.partings)
    partings_[index].is_carried |= is_carried && is_news && counterpart > partings_[index].region.counterpart;
  if (is_carried) {
    const Tensor& tensor = shadow.sample.tensor;
    shadow.sample = result_.sample_as(counterpart, {.dtype = tensor.dtype(), .shape = tensor.shape()});
  }
  shadows_.emplace(id, std::move(shadow));
  return true;
}

ValueIds Walk::candidates_for(ValueId id, const Tensor& tensor) const {
  const Trace::Entry& entry = trace_[id];
  const Step& step = *entry.step;
  const auto output = outputs_.find(step.binding->results[id - step.results.front()]);
  if (step.function == &main_ && output != outputs_.end() && result_.trace()[output->second].shape == tensor.shape())
    return {output->second};
  ValueIds candidates{result_.find_namesake(entry.name, tensor), result_.find_nearest(tensor)};
  if (candidates[0] == candidates[1]) candidates.pop_back();
  std::erase(candidates, kNoValue);
  return candidates;
}

std::pair<double, ValueId> Walk::nearest_to(ValueId id, const Tensor& tensor) const {
  std::pair<double, ValueId> nearest{INFINITY, kNoValue};
  for (const ValueId candidate : candidates_for(id, tensor))
    nearest = std::min(nearest, {distance_between(tensor, result_.trace().sample(candidate).tensor), candidate});
  return nearest;
}

void Walk::note_error(ValueId id, const Fit& fit, bool fails) {
  const Binding& binding = *trace_[id].step->binding;
  const std::string& op = binding.kind() == OpKind::Opaque ? binding.attr<std::string>("name") : binding.name();
  errors_.push_back({std::string(trace_[id].name), op, fit.error, fit.bound, fails, fit.overflows && !has_overflowed_});
  // All that follows an overflow has one too.
  has_overflowed_ |= fit.overflows;
}

bool Walk::cut_if_it_holds(ValueId id, ValueId counterpart, const Array& bounds, const Fit& fit) {
  if (!fit.holds()) return false;
  if (fit.error > 0) note_error(id, fit, false);
  if (std::ranges::count(result_.trace().outputs(), counterpart) > 0) output_bounds_.emplace(id, bounds);
  cut_.cut_within(id, counterpart, fit.bound);
  lost_at_ = kNoValue;
  is_plain_ = false;
  return true;
}

bool Walk::try_cut(ValueId id) {
  const ValueIds candidates = candidates_for(id, trace_.sample(id).tensor);
  const std::optional<Array> bounds =
      candidates.empty() || budget_ == Numerics::Exact ? std::nullopt : cut_.bounds_of(id);
  if (!bounds) return false;
  for (const ValueId candidate : candidates) {
    const Fit fit = fit_of(*bounds, result_.trace().sample(candidate).tensor, budget_);
    if (cut_if_it_holds(id, candidate, *bounds, fit)) return true;
    if (lost_at_ == kNoValue) lost_at_ = id;
    if (fit.overflows && !has_overflowed_) note_error(id, fit, false);
  }
  return false;
}

/// A few large operands make a quantizer's step so wide that a fault could hide in it. It shows on plainer ones.
bool Walk::holds_without_outliers(const Region& region) const {
  constexpr size_t kMostSteps = 4;
  if (region.before.steps.size() > kMostSteps) return false;
  FailingRegion pair = excerpt_of(cut_, region);
  Random random(0);
  for (std::optional<Tensor>& input : pair.inputs) {
    if (is_float(input->dtype())) input = draw_tensor(random, input->dtype(), input->shape(), Profile::Normal);
  }
  const Evaluation bounds = evaluate(pair.before, pair.inputs, {.arithmetic = {.bounds = budget_, .wide_sums = true}});
  const Evaluation actual = evaluate(pair.after, pair.inputs);
  return bounds.done() && actual.done() && fit_of(bounds.results[0].array(), actual.tensors()[0], budget_).holds();
}

/// Whether the result quantizes to a range that it has fixed beforehand, which the budget charges to the product
/// before.
bool Walk::requantizes(const Region& region) const {
  const auto count = [](const Trace& trace, const Cone& cone) {
    return std::ranges::count_if(cone.steps, [&](const Step* step) {
      const Binding& binding = *step->binding;
      const std::string& name = binding.kind() == OpKind::Opaque ? binding.attr<std::string>("name") : binding.name();
      // QuantizeLinear and the fused operators that end in one, in any domain.
      const std::string_view last = std::string_view(name).substr(name.rfind('.') + 1);
      return (last == "QuantizeLinear" || last.starts_with("QLinear") || last == "QGemm") &&
             !trace[step->results.front()].is_constant;
    });
  };
  return budget_ == Numerics::Int8 && count(result_.trace(), region.after) > count(trace_, region.before);
}

/// The value fits none of the result's. Its region is widened as far as there is reason to, and then it may be a
/// parting.
void Walk::examine(ValueId id) {
  const ValueIds candidates = candidates_for(id, trace_.sample(id).tensor);
  if (candidates.empty() || budget_ == Numerics::Exact) return;
  const ValueId counterpart = candidates.front();
  const Tensor theirs = result_.trace().sample(counterpart).tensor;
  std::optional<Array> bounds = cut_.bounds_of(id);
  if (!bounds) return;
  if (Fit fit = fit_of(*bounds, theirs, budget_); fit.worst_radii <= kAllowedRadii) {
    const std::optional<Region> region =
        budget_ == Numerics::Int8 && fit.is_bounded ? cut_.region_of(id, counterpart) : std::nullopt;
    fit.is_telling = region && holds_without_outliers(*region);
    cut_if_it_holds(id, counterpart, *bounds, fit);
    return;
  }

  // Its true counterpart has overflowed, so the nearest is some other value.
  if (budget_ == Numerics::F16 && is_beyond_f16(trace_.sample(id).tensor)) return;

  constexpr int kMostTries = 6;
  std::optional<Region> region = cut_.region_of(id, counterpart);
  if (region && region->opened_from != id && !requantizes(*region)) {
    const std::optional<Array> wide = cut_.bounds_of(*region);
    if (wide && adds_to_rounding(wide->mid, trace_.sample(id).tensor, theirs))
      region = cut_.narrow_region_of(id, counterpart);
  }
  for (int tries = 0; region && tries < kMostTries && (bounds = cut_.bounds_of(*region)); ++tries) {
    const Fit fit = fit_of(*bounds, theirs, budget_);
    if (cut_if_it_holds(id, counterpart, *bounds, fit) || fit.worst_radii <= kAllowedRadii) return;
    if (!requantizes(*region)) {
      if (fit.worst_radii <= kCertainRadii || (cut_.has_clamped() && !clamps_too(result_.trace(), region->after)))
        return;
      shadows_[id] = {result_.sample_as(counterpart, trace_[id]), {partings_.size()}};
      partings_.push_back({std::move(*region), std::move(*bounds), fit, trace_.choices().size()});
      return;
    }
    region = cut_.widened(*region);
  }
}

}  // namespace irvet
