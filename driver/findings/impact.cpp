#include "driver/findings/impact.h"

#include <algorithm>

#include "driver/findings/key.h"
#include "driver/findings/own_shrink.h"
#include "generators/oddities.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

constexpr Effort kOneRun{.rerun = false};

const Editions* editions_for(Catalog& catalog, const Strings& pipeline) {
  const Target* target = pipeline.empty() ? nullptr : catalog.target_of(pipeline.front());
  return target != nullptr ? target->family().language().spellings.editions : nullptr;
}

/// The judge may try inputs of its own, so the case keeps just those on which it failed.
Failure on_its_inputs(Failure failure) {
  failure = with_its_inputs(std::move(failure));
  if (failure.test_case.inputs.size() > 1) failure.test_case.inputs.resize(1);
  return failure;
}

std::optional<Failure> without(Oddity oddity, Trial& trial, const Failure& failure, const Editions* editions) {
  for (const Case& plainer : cases_without(oddity, failure.test_case, editions)) {
    if (oddities_of(plainer, editions).contains(oddity)) continue;
    const Failure other = on_its_inputs({plainer, trial.run(plainer, kOneRun)});
    if (fails_alike(other.outcome, failure.outcome) && !oddities_of(other.test_case, editions).contains(oddity))
      return other;
  }
  return std::nullopt;
}

bool shows_in_the_usual_call(Trial& trial, const Failure& failure) {
  Catalog& catalog = trial.catalog();
  const Strings& blamed = failure.outcome.blamed;
  if (blamed.empty() || catalog.kernels_named(blamed.front()) != nullptr) return true;
  const std::string target = catalog.target_name(blamed.front());
  if (target.empty()) {
    const auto is_in = [&](const Passes& passes) {
      return std::ranges::count(passes, blamed.front(), &Pass::name) > 0;
    };
    return !is_in(builtin_passes()) || is_in(default_pipeline());
  }
  Case usual = failure.test_case;
  usual.pipeline = catalog.pipeline(target);
  if (usual.pipeline.empty() || usual.pipeline == blamed) return !usual.pipeline.empty();
  const PipelineOutcome outcome = trial.run(usual, kOneRun);
  return outcome.judgement.violated() && symptom_of(outcome).property == symptom_of(failure.outcome).property;
}

}  // namespace

int Impact::rank() const { return (is_silent ? 6 : 0) + (is_default ? 5 : 0) + (is_ordinary ? 4 : 0); }

Impact impact_of(Trial& trial, Failure failure) {
  failure = on_its_inputs(std::move(failure));
  const std::string property = symptom_of(failure.outcome).property;
  Impact impact{.is_silent = property == Property::kSameValues || property == Property::kSameEffects ||
                             property == Property::kSameMutation};
  if (is_own_program(failure.test_case.program)) {
    OwnImpact own = own_programs_of(trial.catalog(), failure.test_case).impact(own_failure(trial, failure));
    return {own.is_default, impact.is_silent, own.needs.empty(), std::move(own.needs)};
  }
  const Editions* editions = editions_for(trial.catalog(), failure.test_case.pipeline);
  // Each run of a hang takes the whole time-out, and the shrinker has tried the plainer choices.
  const bool may_rerun = property != Property::kTerminates;
  for (const Oddity oddity : oddities_of(failure.test_case, editions)) {
    if (!oddities_of(failure.test_case, editions).contains(oddity)) continue;
    if (std::optional<Failure> plainer = may_rerun ? without(oddity, trial, failure, editions) : std::nullopt) {
      failure = std::move(*plainer);
    } else {
      impact.needs.emplace_back(oddity == Oddity::OldEdition ? "an old " + editions->key
                                                             : std::string(to_text(oddity)));
    }
  }
  impact.is_ordinary = impact.needs.empty();
  impact.is_default = shows_in_the_usual_call(trial, failure);
  return impact;
}

std::string to_text(const Impact& impact) {
  Strings words;
  for (const auto& [holds, word] :
       {std::pair(impact.is_silent, "silent"), {impact.is_default, "default"}, {impact.is_ordinary, "ordinary"}}) {
    if (holds) words.emplace_back(word);
  }
  if (!impact.needs.empty()) words.push_back("needs " + join(impact.needs, " and "));
  return join(words, ", ");
}

}  // namespace irvet
