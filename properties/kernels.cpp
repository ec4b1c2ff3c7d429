#include "properties/kernels.h"

#include <algorithm>
#include <numeric>

#include "properties/values/evidence.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

class KernelJudge {
 public:
  KernelJudge(const Module& program, const Inputs& inputs, Runtime& runtime, Runtime& reference, Numerics numerics)
      : program_(program),
        inputs_(inputs),
        runtime_(runtime),
        reference_(reference),
        bounds_(evaluate(program, inputs, {.arithmetic = {.bounds = numerics, .wide_sums = true}})) {
    // A runtime reports no effects.
    bounds_.effects.clear();
  }

  Observation observe() {
    if (!bounds_.done()) return {Property::kSameValues, Seen::Skipped, "irvet cannot evaluate it: " + bounds_.message};
    const RuntimeResult run = runtime_.try_run(program_, inputs_);
    if (!run.crash_site.empty()) return observe_crash(run);
    if (!run.error.empty())
      return {Property::kSameValues, Seen::Skipped, runtime_.name() + " refuses it: " + run.error};
    const Evaluation actual = evaluation_of(run.outputs);
    const RunComparison comparison = compare_runs(bounds_, actual);
    Observation seen =
        comparison.differs() ? observe_difference(actual) : Observation{Property::kSameValues, Seen::Sampled};
    seen.elements = std::reduce(comparison.elements.begin(), comparison.elements.end());
    seen.decided = std::reduce(comparison.decided.begin(), comparison.decided.end());
    if (seen.seen == Seen::Sampled && seen.elements > 0 && seen.decided == 0)
      return {Property::kSameValues, Seen::Skipped, "no element was decided"};
    return seen;
  }

 private:
  /// Nothing if it does not run.
  std::optional<Distances> of_reference() {
    const RuntimeResult second = reference_.try_run(program_, inputs_);
    if (!second.error.empty()) return std::nullopt;
    return Distances(bounds_, evaluation_of(second.outputs));
  }

  Observation shown(Observation seen, bool is_confirmed) const {
    seen.inputs = inputs_;
    seen.needs_runtime = true;
    seen.detail += fmt::format("\n{} {} irvet", reference_.name(), is_confirmed ? "agrees with" : "does not bear out");
    if (!is_confirmed) seen.doubts = {Doubt::KernelDiffers};
    return seen;
  }

  Observation observe_crash(const RuntimeResult& run) {
    const std::optional<Distances> second = of_reference();
    return shown(difference(Property::kNoCrash, run.error, run.crash_site), second && second->spots().empty());
  }

  Observation observe_difference(const Evaluation& actual) {
    const Distances theirs(bounds_, actual);
    std::vector<Spot> spots = theirs.spots();
    // As for a pass, the runtime's own rounding may add a few radii.
    std::erase_if(spots, [&](Spot spot) { return theirs.at(spot) <= kCertainRadii; });
    if (spots.empty()) return {Property::kSameValues, Seen::Sampled};

    const std::optional<Distances> second = of_reference();
    const auto is_confirmed = [&](Spot spot) { return second && second->is_within(spot); };
    const bool convicts = std::ranges::any_of(spots, is_confirmed);
    Marks marks;
    for (const Leaf& leaf : leaves_of(bounds_)) marks.emplace_back(std::max<int64_t>(leaf.array->size(), 1));
    for (const Spot spot : spots) {
      if (spot.leaf != Spot::kWhole && is_confirmed(spot) == convicts)
        marks[spot.leaf][spot.is_element() ? spot.element : 0] = true;
    }
    const RunComparison comparison = compare_runs(bounds_, actual, nullptr, &marks);
    const std::string legend = fmt::format("\n'before' is irvet's result, and 'after' that of {}", runtime_.name());
    return shown(difference(comparison.property, comparison.detail + legend), convicts);
  }

  const Module& program_;
  const Inputs& inputs_;
  Runtime& runtime_;
  Runtime& reference_;
  Evaluation bounds_;
};

}  // namespace

Judgement judge_kernels(const Module& program, const std::vector<Inputs>& inputs, Runtime& runtime, Runtime& reference,
                        const JudgeOptions& options) {
  Observations seen;
  Observation skipped{Property::kSameValues, Seen::Skipped, "there are no inputs"};
  for (const Inputs& set : inputs) {
    Observation one = KernelJudge(program, set, runtime, reference, options.numerics).observe();
    if (!options.checks(one.property)) one = {one.property, Seen::Skipped, "the property is waived"};
    (one.seen == Seen::Skipped ? skipped : seen.emplace_back()) = std::move(one);
    if (any_convicts(seen)) break;
  }
  if (seen.empty()) return verdict_of({skipped});
  Judgement judgement = verdict_of(seen);
  // A run whose values were compared has passed these too.
  for (const char* property : {Property::kNoCrash, Property::kSameShapes}) {
    if (judgement.elements > 0) judgement.checked.add(property);
  }
  return judgement;
}

}  // namespace irvet
