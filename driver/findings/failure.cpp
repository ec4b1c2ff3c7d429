#include "driver/findings/failure.h"

#include <algorithm>
#include <utility>

#include "driver/files/case_file.h"
#include "driver/findings/key.h"
#include "driver/findings/own_shrink.h"
#include "families/own_program.h"
#include "passes/foreign/worker.h"
#include "properties/regions/regions.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

/// The failure under another pipeline, if it violates the same property there.
std::optional<Failure> with_pipeline(Trial& trial, const Failure& failure, Strings pipeline) {
  const std::string& property = failure.outcome.judgement.property;
  Case candidate = failure.test_case;
  candidate.pipeline = std::move(pipeline);
  PipelineOutcome outcome = trial.run(candidate, effort_to_repeat(failure.outcome.judgement));
  if (!outcome.judgement.violated() || outcome.judgement.property != property) return std::nullopt;
  return Failure{std::move(candidate), std::move(outcome)};
}

/// Removes ever smaller runs of members, while the rest still fail.
Failure smallest_set(Trial& trial, Failure failure, PassSet set, const std::function<bool()>& should_stop) {
  const auto whole = with_pipeline(trial, failure, {set.name()});
  if (!whole) return failure;
  const Failure unnarrowed = std::exchange(failure, *whole);
  for (size_t run = (set.members.size() + 1) / 2; run > 0 && set.members.size() > 1;
       run = run > 1 ? (run + 1) / 2 : 0) {
    for (size_t start = 0; start < set.members.size() && set.members.size() > 1;) {
      // A set that is half narrowed would name passes that have no part in it.
      if (should_stop && should_stop()) return unnarrowed;
      PassSet rest = set;
      const auto first = rest.members.begin() + static_cast<int64_t>(start);
      rest.members.erase(first, first + static_cast<int64_t>(std::min(run, set.members.size() - start)));
      const auto smaller = rest.members.empty() ? std::nullopt : with_pipeline(trial, failure, {rest.name()});
      if (smaller) {
        failure = *smaller;
        set = std::move(rest);
      } else {
        start += run;
      }
    }
  }
  // One after another, the passes can be judged apart, and one that only prepares the ground is cleared.
  if (auto apart = with_pipeline(trial, failure, set.members)) return *apart;
  return with_pipeline(trial, failure, {set.members.rbegin(), set.members.rend()}).value_or(failure);
}

/// Starts from what the guilty pass was given. That is kept only if it fails as we spell it, so that it can shrink.
Failure from_guilty_pass(Trial& trial, Failure failure) {
  const PipelineOutcome& outcome = failure.outcome;
  if (outcome.culprit != Culprit::Pass || outcome.blamed.size() != 1 || failure.test_case.pipeline.size() < 2)
    return failure;
  if (std::ranges::count(failure.test_case.pipeline, outcome.blamed.front()) == 0) return failure;

  if (is_own_program(failure.test_case.program)) {
    std::optional<Failure> alone = with_pipeline(trial, failure, outcome.blamed);
    return alone ? std::move(*alone) : failure;
  }

  Case candidate{outcome.before.with_source(nullptr), {}, outcome.blamed, failure.test_case.spelling};
  const Source* source = outcome.before.source();
  if (const Family* family = native_family(source)) candidate.spelling = family->nearest_spelling(*source);
  for (const Inputs& inputs : failure.test_case.inputs) {
    if (auto matched = inputs_for(outcome.before, failure.test_case.program, inputs))
      candidate.inputs.push_back(*matched);
  }
  // A lifted program may use one name in two blocks, which a saved case does not.
  try {
    candidate = parse_case_file(to_text(CaseFile{candidate}), "a case", true, trial.catalog().registry().ops).test_case;
  } catch (const InputError&) {
    return failure;
  }
  PipelineOutcome alone = trial.run(candidate, effort_to_repeat(outcome.judgement));
  if (!fails_alike(alone, outcome)) return failure;
  return {std::move(candidate), std::move(alone)};
}

std::optional<Failure> without_passes(Trial& trial, const Failure& failure) {
  if (failure.outcome.blamed.empty()) return std::nullopt;
  Catalog& catalog = trial.catalog();
  const std::string& first = failure.test_case.pipeline.front();
  std::optional<PassSet> set = catalog.as_set(first);
  if (!set) set = catalog.set_of({first});
  return set ? with_pipeline(trial, failure, {PassSet{set->target}.name()}) : std::nullopt;
}

Failure fewest_passes(Trial& trial, Failure failure, const std::function<bool()>& should_stop) {
  if (auto control = without_passes(trial, failure)) return *control;
  const Strings& pipeline = failure.test_case.pipeline;
  if (auto set = pipeline.size() == 1 ? trial.catalog().as_set(pipeline.front()) : std::nullopt) {
    failure = smallest_set(trial, std::move(failure), std::move(*set), should_stop);
  }
  return from_guilty_pass(trial, std::move(failure));
}

/// The failure with its pass's whole time-out, if it was seen with a short one. Nothing if the pass was only slow.
std::optional<Failure> patiently(Trial& trial, Failure failure) {
  if (!effort_to_repeat(failure.outcome.judgement).shortcuts.short_timeout) return failure;
  PipelineOutcome outcome = trial.run(failure.test_case, {.rerun = false, .runtime = RuntimeUse::None});
  if (!fails_alike(outcome, failure.outcome)) return std::nullopt;
  return Failure{std::move(failure.test_case), std::move(outcome)};
}

/// The first failing region of a large model, if the passes fail alike on that alone.
std::optional<Case> failing_region(Trial& trial, const Failure& failure, const Guide& guide) {
  const Judgement& judgement = failure.outcome.judgement;
  if (!is_judged_by_regions(failure.test_case.program)) return std::nullopt;
  for (const FailingRegion& region : judgement.where) {
    const Case candidate{region.before, {region.inputs}, failure.test_case.pipeline, failure.test_case.spelling};
    const Failure smaller{candidate, trial.run(candidate, effort_to_repeat(judgement))};
    if (fails_alike(smaller.outcome, failure.outcome) && (!guide.allows || guide.allows(smaller))) return candidate;
  }
  return std::nullopt;
}

/// The same program as one of its family's own, if that fails alike. irvet's IR would lose how its calls are written.
std::optional<Failure> as_own(Trial& trial, const Failure& failure) {
  const Case& given = failure.test_case;
  const Target* target = given.pipeline.empty() ? nullptr : trial.catalog().target_of(given.pipeline.front());
  if (target == nullptr || target->own_programs() == nullptr || is_own_program(given.program)) return std::nullopt;
  try {
    const Family& family = target->family();
    const std::string file = family.saved(*family.source_of(given.program, given.spelling), target->context());
    for (Module& program : target->own_programs()->seeds_in(file)) {
      const Case own{std::move(program), {}, given.pipeline};
      PipelineOutcome outcome = trial.run(own, {.rerun = false, .runtime = RuntimeUse::Confirming});
      if (outcome.judgement.violated() && outcome.blamed == failure.outcome.blamed)
        return Failure{own, std::move(outcome)};
    }
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

Failure with_its_inputs(Failure failure) {
  const PipelineOutcome& outcome = failure.outcome;
  std::vector<Inputs>& runs = failure.test_case.inputs;
  std::optional<Inputs> inputs = outcome.judgement.inputs;
  // The first pass is given the case's own parameters, and a later one what the others have left of them.
  if (inputs && failure.test_case.pipeline.size() > 1)
    inputs = inputs_for(failure.test_case.program, outcome.before, *inputs);
  if (!inputs) return failure;
  std::erase(runs, *inputs);
  runs.insert(runs.begin(), std::move(*inputs));
  return failure;
}

OwnFailure own_failure(Trial& trial, const Failure& failure) {
  const PipelineOutcome& outcome = failure.outcome;
  const Judgement& judgement = outcome.judgement;
  return {outcome.before,
          outcome.blamed,
          judgement.property,
          judgement.detail,
          to_text(trial.numerics_of(outcome.blamed)),
          judgement.inputs ? &*judgement.inputs : nullptr};
}

bool fails_alike(const PipelineOutcome& a, const PipelineOutcome& b) {
  return a.judgement.violated() && a.blamed == b.blamed && symptom_of(a) == symptom_of(b);
}

bool repeats(Trial& trial, const Failure& failure) {
  constexpr int kReruns = 3;
  const Judgement& judgement = failure.outcome.judgement;
  if (judgement.needs_runtime && trial.has_slow_runtime(failure.test_case.pipeline)) return true;
  const Case test_case = with_its_inputs(failure).test_case;
  Effort effort = effort_to_repeat(judgement);
  // A rehearsal may fail in other words than the real call.
  if (is_own_program(test_case.program))
    effort.shortcuts.rehearses = fails_alike(trial.run(test_case, effort), failure.outcome);
  for (int run = 0; run < kReruns; ++run) {
    // A pass that reads stray memory finds the same there until its process changes.
    if (run == 1 && !is_own_program(test_case.program)) Worker::start_afresh();
    if (!fails_alike(trial.run(test_case, effort), failure.outcome)) return false;
  }
  return true;
}

std::vector<Case> beginnings_of(const Case& test_case) {
  const Module& program = test_case.program;
  std::vector<Case> beginnings;
  if (is_own_program(program)) return beginnings;
  for (const Binding& binding : program.main().body.bindings) {
    if (binding.kind() == OpKind::Const || binding.results.empty()) continue;
    Function main = program.main();
    main.body.results = {binding.result()};
    main.result_names.clear();
    main.result_types.clear();
    remove_dead_bindings(main, Effects(program));
    if (main.body.bindings.size() == program.main().body.bindings.size()) continue;
    beginnings.emplace_back(test_case).program = checked(program.with_function(std::move(main)));
  }
  return beginnings;
}

Failure isolate_passes(Trial& trial, Failure failure, const std::function<bool()>& should_stop) {
  failure = with_its_inputs(std::move(failure));
  Failure isolated = fewest_passes(trial, failure, should_stop);
  if (isolated.test_case.pipeline == failure.test_case.pipeline) return failure;
  return patiently(trial, std::move(isolated)).value_or(std::move(failure));
}

ShrunkFailure reduce(Trial& trial, const Failure& failure, ShrinkOptions options, const Guide& guide) {
  if (const std::optional<Failure> own = as_own(trial, failure)) return reduce(trial, *own, options, guide);
  const Judgement& judgement = failure.outcome.judgement;
  Case start = with_its_inputs(failure).test_case;
  if (judgement.inputs && start.pipeline.size() == 1) start.inputs.resize(1);
  if (std::optional<Case> region = failing_region(trial, failure, guide)) start = std::move(*region);
  const bool is_foreign =
      std::ranges::any_of(start.pipeline, [&](const auto& name) { return trial.catalog().target_of(name); });
  options.spelling = is_foreign;

  // Each attempt may then compile two programs.
  constexpr int64_t kSlowAttempts = 24;
  if (judgement.needs_runtime && trial.has_slow_runtime(start.pipeline))
    options.max_attempts = std::min(options.max_attempts, options.structure_only ? kSlowAttempts : 2 * kSlowAttempts);

  std::optional<Failure> far_enough;
  options.should_stop = [&far_enough, outer = options.should_stop] { return far_enough || (outer && outer()); };

  // The runtime and the control are first asked only about the smallest case, and about each one if they then disagree.
  const Effort quick = effort_to_repeat(judgement);
  const Effort confirmed{quick.rerun, std::max(quick.runtime, RuntimeUse::Confirming)};
  const bool is_own = is_own_program(start.program);
  const bool rehearses = is_own && fails_alike(trial.run(start, quick), failure.outcome);
  for (Effort effort : is_own && !rehearses ? std::vector{confirmed} : std::vector{quick, confirmed}) {
    const auto still_fails = [&](const Case& candidate) {
      Failure smaller{candidate, trial.run(candidate, effort)};
      // A hang that lies near this bug would be waited for again and again.
      effort.shortcuts.short_timeout |=
          smaller.outcome.judgement.property == Property::kTerminates && judgement.property != Property::kTerminates;
      if (!fails_alike(smaller.outcome, failure.outcome) || (guide.allows && !guide.allows(smaller))) return false;
      if (guide.is_far_enough && guide.is_far_enough(smaller)) far_enough = std::move(smaller);
      return true;
    };
    const Shrunk shrunk = shrink_any(trial.catalog(), start, still_fails, options);
    if (far_enough) return {.smallest = std::move(*far_enough), .is_far_enough = true};
    // The real call is dear, and most rough cases prove to be repeats.
    const Failure smallest{shrunk.smallest,
                           trial.run(shrunk.smallest, rehearses && options.structure_only ? quick : confirmed)};
    if (fails_alike(smallest.outcome, failure.outcome)) {
      const std::optional<Failure> control = without_passes(trial, smallest);
      return {(control ? patiently(trial, *control) : std::nullopt).value_or(smallest), shrunk.finished};
    }
    if (!is_foreign) break;
  }
  // A pass that behaves at random may not fail this time.
  return {failure, false};
}

}  // namespace irvet
