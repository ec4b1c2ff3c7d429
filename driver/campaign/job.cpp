#include "driver/campaign/job.h"

#include <algorithm>

#include "driver/files/case_file.h"
#include "passes/context.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/support/strings.h"
#include "verifier/tensor/workspace.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// Whether one of these passes changed the program, and that was not left in doubt.
bool fired(const PipelineOutcome& outcome, const Strings& passes) {
  const Judgement& judgement = outcome.judgement;
  if (judgement.violated() || !(judgement.held() || judgement.needs_runtime)) return false;
  return std::ranges::any_of(
      outcome.runs, [&](const PassRun& run) { return run.changed && std::ranges::count(passes, run.name) > 0; });
}

bool needs_no_pass(const Hit& hit) { return hit.trigger.passes.empty(); }

/// Whether the pass may do something with the program. It is not judged.
bool may_fire(const Pass& pass, const Module& program) {
  try {
    PassContext context;
    const Module after = pass.transform(program, context);
    return check_well_formed(after) || hash_dataflow(after) != hash_dataflow(program);
  } catch (const Error&) {
    return true;
  }
}

}  // namespace

Job::Job(Catalog& catalog, const Suite& suite, const CampaignOptions& options, const StopSignal& stop)
    : catalog_(catalog),
      options_(options),
      stop_(stop),
      cases_(catalog, suite, options),
      fast_(catalog, options.test, Guard::Timer),
      isolated_(catalog, options.test, Guard::Isolate) {}

Reply Job::serve(const Request& request) {
  // A generated program is small, but a change to it that is only tried may ask for gigabytes.
  constexpr size_t kMostGeneratedBytes = size_t{8} << 20;
  const WorkspaceScope scope(limited_workspace(options_.models.empty() ? kMostGeneratedBytes : SIZE_MAX));

  Trial& trial = request.isolate ? isolated_ : fast_;
  Reply reply;
  for (const Hit& hit : request.to_finish) reply.findings.push_back(finish(trial, hit));
  for (const Task& task : request.tasks) {
    if (!stop_.is_due(kSearchShare)) reply.results.push_back(run(trial, task));
  }
  return reply;
}

TaskResult Job::run(Trial& trial, const Task& task) {
  TaskResult result{task.index};
  const auto not_judged = [&](Verdict verdict, const char* reason) {
    if (verdict <= result.verdict) return;
    result.verdict = verdict;
    result.detail = reason;
  };
  try {
    Subject subject{cases_.make(task)};
    subject.spelled = trial.spelled(subject.drawn);
    if (task.is_survey) {
      survey(trial, task, subject, task.pipeline, result);
    } else {
      attempt(trial, task, subject, task.pipeline, result);
    }
  } catch (const Unsupported& gap) {
    not_judged(Verdict::Skipped, gap.what());
  } catch (const OutOfMemory& limit) {
    not_judged(Verdict::Skipped, limit.what());
  } catch (const std::exception& error) {
    not_judged(Verdict::ToolError, error.what());
  }
  return result;
}

void Job::attempt(Trial& trial, const Task& task, Subject& subject, const Strings& pipeline, TaskResult& result) {
  subject.drawn.pipeline = subject.spelled.pipeline = catalog_.prepared(pipeline);
  const Case& test_case = subject.drawn;
  PipelineOutcome outcome = trial.run(subject.spelled, cases_.effort_for(trial, task, pipeline));
  const Judgement& judgement = outcome.judgement;
  // A survey's program is not steered, so it is no skip if some pass's needs are not met.
  const bool is_unmet_need = task.is_survey && outcome.culprit == Culprit::Input;
  if (judgement.verdict > result.verdict && !is_unmet_need) {
    result.verdict = judgement.verdict;
    result.detail =
        judgement.held() || judgement.violated() ? "" : join(test_case.pipeline, ",") + ": " + judgement.detail;
  }
  if (outcome.culprit == Culprit::Input && !task.is_survey)
    result.unmet_needs.push_back(unmet_need(subject.spelled, outcome));
  result.elements += judgement.elements;
  result.decided += judgement.decided;
  result.runs.insert(result.runs.end(), outcome.runs.begin(), outcome.runs.end());
  // A change that could not be judged is not worth seeking again.
  const bool paid = fired(outcome, pipeline);
  result.attempts.push_back({pipeline, paid, false, test_case.spelling.opset});

  if (judgement.violated()) {
    result.hits.push_back(triage(trial, {test_case, std::move(outcome)}));
    result.hits.back().case_index = task.index;
    result.attempts.back().violated = !needs_no_pass(result.hits.back());
    return;
  }
  for (const std::string& pass : pipeline) {
    if (options_.keeps_witnesses && fired(outcome, {pass}) && witnessed_.insert(pass).second)
      result.witnesses[pass] = to_text(CaseFile{smallest_firing(trial, test_case, pass)});
    if (pipeline.size() == 1 && paid && std::ranges::count(task.shy_passes, pass) > 0)
      result.learned.emplace_back(pass, to_text(smallest_firing(trial, test_case, pass).program, {.types = false}));
  }
}

UnmetNeed Job::unmet_need(const Case& spelled, const PipelineOutcome& outcome) const {
  UnmetNeed unmet{outcome.judgement.site, outcome.judgement.property};
  if (unmet.pass != spelled.pipeline.front() || catalog_.target_of(unmet.pass) == nullptr) return unmet;
  try {
    PassContext context;
    catalog_.find(unmet.pass)->transform(spelled.program, context);
  } catch (const PassFailure& failure) {
    unmet.failures = 1;
    unmet.example = split(failure.what(), '\n').front();
  }
  return unmet;
}

Case Job::smallest_firing(Trial& trial, const Case& test_case, const std::string& pass) const {
  const auto still_fires = [&](const Case& candidate) {
    return fired(trial.run(candidate, {false, RuntimeUse::None}), {pass});
  };
  return shrink(test_case, still_fires, shrink_options(/*structure_only=*/true)).smallest;
}

/// Where the target can run a set of passes at once, one call clears all of those that do nothing here.
void Job::survey(Trial& trial, const Task& task, Subject& subject, const Strings& passes, TaskResult& result) {
  constexpr size_t kParts = 3;
  // Then every other pass would fail alike.
  if (std::ranges::any_of(result.hits, needs_no_pass)) return;
  if (passes.size() == 1) return attempt(trial, task, subject, passes, result);
  const std::optional<PassSet> set = passes.size() > 2 ? catalog_.set_of(passes) : std::nullopt;
  if (set && !may_fire(*catalog_.find(set->name()), subject.spelled.program)) {
    for (const std::string& name : passes) result.attempts.push_back({{name}});
    return;
  }
  const size_t part = (passes.size() + kParts - 1) / kParts;
  for (size_t start = 0; start < passes.size() && !stop_.is_due(kSearchShare); start += part) {
    const auto names = std::span(passes).subspan(start, std::min(part, passes.size() - start));
    survey(trial, task, subject, {names.begin(), names.end()}, result);
  }
}

ShrinkOptions Job::shrink_options(bool structure_only) const {
  ShrinkOptions options{.should_stop = [this] { return stop_.is_due(); }, .structure_only = structure_only};
  // A failure that hangs on the count of values hardly shrinks, and the whole round waits for it.
  if (options_.models.empty()) options.max_operators = structure_only ? 8'000 : 25'000;
  return options;
}

ShrunkFailure Job::narrowed(Trial& trial, const Failure& failure, bool structure_only) const {
  const ShrinkOptions options = shrink_options(structure_only);
  ShrunkFailure shrunk = reduce(trial, failure, options);
  const Strings& pipeline = shrunk.smallest.test_case.pipeline;
  if (pipeline.size() != 1 || !catalog_.as_set(pipeline.front())) return shrunk;
  // In a large program, other bugs can make it seem that the failure needs more passes than it does.
  const Failure isolated = isolate_passes(trial, shrunk.smallest, options.should_stop);
  return isolated.test_case.pipeline == pipeline ? shrunk : reduce(trial, isolated, options);
}

Hit Job::triage(Trial& trial, Failure failure) const {
  const auto set = catalog_.as_set(failure.test_case.pipeline.front());
  const OriginalSize original{count_ops(failure.test_case.program),
                              static_cast<int>(set ? set->members.size() : failure.test_case.pipeline.size())};
  failure = isolate_passes(trial, std::move(failure), [this] { return stop_.is_due(); });
  if (depends_on_program(failure.outcome.judgement) || !options_.models.empty()) {
    failure = narrowed(trial, failure, /*structure_only=*/true).smallest;
  }
  const Judgement& judgement = failure.outcome.judgement;
  return {trigger_of(failure), to_text(CaseFile{failure.test_case}), original, judgement.property, judgement.detail};
}

Finding Job::finish(Trial& trial, const Hit& hit) const {
  constexpr int kTries = 5;
  Failure failure{parse_case_file(hit.case_text, "a shrunk case", true, catalog_.registry().ops).test_case};
  const bool is_slow = trial.has_slow_runtime(failure.test_case.pipeline);
  for (int tries = 0; tries < kTries && !failure.outcome.judgement.violated(); ++tries) {
    failure.outcome =
        trial.run(failure.test_case, {.runtime = is_slow && tries == 0 ? RuntimeUse::Confirming : RuntimeUse::Full});
  }
  if (failure.outcome.judgement.violated()) {
    return make_finding(trial, narrowed(trial, failure, /*structure_only=*/false), hit.original);
  }
  failure.outcome = {.judgement = {Verdict::Violated, hit.property,
                                   hit.detail + "\nit did not fail again when the case was rerun", hit.trigger.site},
                     .culprit = Culprit::Pass,
                     .blamed = hit.trigger.passes,
                     .before = trial.spelled(failure.test_case).program};
  return make_finding(trial, {failure}, hit.original);
}

}  // namespace irvet
