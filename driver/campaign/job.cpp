#include "driver/campaign/job.h"

#include <algorithm>

#include "driver/campaign/own_planner.h"
#include "driver/files/case_file.h"
#include "driver/findings/own_shrink.h"
#include "passes/context.h"
#include "verifier/support/strings.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

/// Whether one of these passes changed the program, and that was not left in doubt.
bool fired(const PipelineOutcome& outcome, const Strings& passes) {
  const Judgement& judgement = outcome.judgement;
  if (judgement.violated() || !(judgement.held() || judgement.needs_runtime)) return false;
  return std::ranges::any_of(
      outcome.runs, [&](const PassRun& run) { return run.changed && std::ranges::count(passes, run.name) > 0; });
}

bool needs_no_pass(const Hit& hit) { return hit.cause.passes.empty(); }

/// The pass that was being called, or the target's whole pipeline if that was a set of them.
std::string pass_of(Catalog& catalog, const LostWorker& lost) {
  const Target& target = catalog.target(lost.target);
  for (const PassPtr& pass : target.passes()) {
    const std::string own = pass->name().substr(std::min(pass->name().size(), lost.target.size() + 1));
    if (lost.request.find(fmt::format(R"("passes":["{}"])", own)) != std::string::npos) return pass->name();
  }
  return (target.whole() ? target.whole() : target.passes().front())->name();
}

}  // namespace

Job::Job(Catalog& catalog, const Suite& suite, const CampaignOptions& options, const StopSignal& stop)
    : catalog_(catalog),
      suite_(suite),
      options_(options),
      stop_(stop),
      cases_(catalog, suite, options),
      scout_(catalog),
      fast_(catalog, options.test, Guard::Timer),
      isolated_(catalog, options.test, Guard::Isolate) {}

std::string Job::serve(const std::string& encoded, const Notify& notify) {
  // A generated program is small, but a change to it that is only tried may ask for gigabytes.
  constexpr size_t kMostGeneratedBytes = size_t{8} << 20;
  const WorkspaceScope scope(limited_workspace(options_.models.empty() ? kMostGeneratedBytes : SIZE_MAX));

  const Request request = decode_request(encoded);
  Work work{request.isolate ? isolated_ : fast_};
  // A gate cannot tell whether a case that is half shrunk is known, so it finishes those that it has begun.
  work.hooks.should_stop = [this] {
    return options_.precedent != nullptr ? StopSignal::was_interrupted() : stop_.is_due();
  };
  if (notify) work.hooks.on_draft = [&](const Finding& draft) { notify(encode(Reply{.resolved = {{{}, draft}}})); };
  for (const Hit& hit : request.to_resolve) {
    work.reply.resolved.push_back(Triage(work.trial, options_.precedent, work.hooks).resolve(hit));
    if (!work.lost_workers.any()) continue;
    report_lost_workers(work, parse_case_file(hit.case_text, "a shrunk case", true, catalog_.registry().ops).test_case,
                        {hit.case_index, hit.model, hit.is_given});
  }
  // A family that runs its tool on many programs at once must know them first.
  for (const Task& task : request.tasks) {
    if (task.drawn_for.empty() || stop_.is_due(kSearchShare)) continue;
    try {
      work.drawn.emplace(task.index, cases_.make(task));
    } catch (const std::exception&) {
      work.undrawn.emplace(task.index, std::current_exception());
    }
  }
  for (const Task& task : request.tasks) {
    if (!stop_.is_due(kSearchShare)) work.reply.results.push_back(run(work, task));
  }
  return encode(work.reply);
}

TaskResult Job::run(Work& work, const Task& task) {
  TaskResult result{task.index};
  const auto not_judged = [&](Verdict verdict, const char* reason) {
    if (result.verdict == Verdict::Violated) result.lost_violation = reason;
    if (verdict <= result.verdict) return;
    result.verdict = verdict;
    result.detail = reason;
  };
  Subject subject;
  try {
    if (work.undrawn.contains(task.index)) std::rethrow_exception(work.undrawn.at(task.index));
    subject.drawn = task.drawn_for.empty() ? cases_.make(task) : std::move(work.drawn.at(task.index));
    subject.spelled = work.trial.spelled(subject.drawn);
    if (task.is_survey) {
      survey(work, task, subject, task.pipeline, result);
    } else {
      attempt(work, task, subject, task.pipeline, result);
    }
  } catch (const Unsupported& gap) {
    not_judged(Verdict::Skipped, gap.what());
  } catch (const OutOfMemory& limit) {
    not_judged(Verdict::Skipped, limit.what());
  } catch (const std::exception& error) {
    not_judged(Verdict::ToolError, error.what());
  }
  subject.drawn.pipeline = task.pipeline;
  if (report_lost_workers(work, std::move(subject.drawn), origin_of(task, task.pipeline))) {
    result.verdict = Verdict::Violated;
    result.detail.clear();
  }
  return result;
}

Triage::Origin Job::origin_of(const Task& task, const Strings& pipeline) const {
  Triage::Origin origin{.case_index = task.index, .is_given = !options_.models.empty() || options_.mutates_models};
  if (options_.models.empty()) return origin;
  origin.model = options_.model_names[task.source];
  if (options_.precedent != nullptr && options_.precedent->held_on_model(pipeline, origin.model))
    origin.held_on = "when the baseline was written";
  return origin;
}

void Job::attempt(Work& work, const Task& task, Subject& subject, const Strings& pipeline, TaskResult& result) {
  Triage triage(work.trial, options_.precedent, work.hooks);
  subject.drawn.pipeline = subject.spelled.pipeline = catalog_.prepared(pipeline);
  const Case& test_case = subject.drawn;
  PipelineOutcome outcome = work.trial.run(subject.spelled, cases_.effort_for(work.trial, task, pipeline));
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
  result.doubts.insert(judgement.doubts.begin(), judgement.doubts.end());
  result.checked.add(judgement.checked);
  result.runs.insert(result.runs.end(), outcome.runs.begin(), outcome.runs.end());
  // A change that could not be judged is not worth seeking again.
  const bool has_fired = fired(outcome, pipeline);
  result.attempts.push_back({pipeline, has_fired});
  if ((judgement.held() || has_fired) && std::ranges::count(task.scouted, pipeline.front()) > 0)
    std::ranges::move(scout_.seeds_in(task, {test_case, outcome, pipeline, has_fired}),
                      std::back_inserter(result.seeds));
  if (has_fired && !task.drawn_for.empty()) result.seeds.push_back(own_seed(outcome, test_case.program, pipeline));
  if (!judgement.violated()) return keep_firing(work.trial, test_case, outcome, pipeline, result);

  result.attempts.back().violated = true;
  if (options_.ignores_violations) return;
  const std::vector<Hit> hits = triage.hits({test_case, std::move(outcome)}, origin_of(task, pipeline));
  result.hits.insert(result.hits.end(), hits.begin(), hits.end());
  result.attempts.back().violated = !needs_no_pass(hits.front());
}

void Job::keep_firing(Trial& trial, const Case& test_case, const PipelineOutcome& outcome, const Strings& pipeline,
                      TaskResult& result) {
  constexpr size_t kLongestHeldCase = 4000;
  const bool keeps_cases = options_.keeps_held_cases && options_.models.empty();
  const bool paid = result.attempts.back().changed;
  for (const std::string& pass : pipeline) {
    if (keeps_cases && fired(outcome, {pass}) && witnessed_.insert(pass).second)
      result.witnesses[pass] = to_text(CaseFile{smallest_firing(trial, test_case, pass)});
  }
  if (!keeps_cases || !paid || std::ranges::count(suite_.pipelines, pipeline) == 0) return;
  CaseFile file{test_case};
  file.test_case.inputs.resize(std::min<size_t>(test_case.inputs.size(), 1));
  if (std::string text = to_text(file); text.size() <= kLongestHeldCase)
    result.held.emplace_back(pipeline, HeldCase{std::move(text), features_of(outcome, test_case.spelling)});
}

bool Job::report_lost_workers(Work& work, Case test_case, const Triage::Origin& origin) const {
  std::vector<LostWorker> all = work.lost_workers.take();
  // A worker that draws programs runs operators on odd operands, so the damage may be its own doing.
  std::erase_if(all, [&](const LostWorker& lost) { return catalog_.target(lost.target).own_programs() != nullptr; });
  if (options_.ignores_violations) return false;
  for (const LostWorker& lost : all) {
    const Strings blamed{pass_of(catalog_, lost)};
    test_case.pipeline = blamed;
    work.reply.lost.push_back(Triage::unrepeatable(test_case, blamed, lost.failure, origin));
  }
  return !all.empty();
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
  const ShrinkOptions options{
      .should_stop = [this] { return stop_.is_due(); }, .structure_only = true, .max_operators = 8'000};
  const auto still_fires = [&](const Case& candidate) {
    return fired(trial.run(candidate, {false, RuntimeUse::None}), {pass});
  };
  return shrink_any(catalog_, test_case, still_fires, options).smallest;
}

/// Where the target can run a set of passes at once, one call clears all of those that do nothing here.
void Job::survey(Work& work, const Task& task, Subject& subject, const Strings& passes, TaskResult& result) {
  constexpr size_t kParts = 3;
  // Then every other pass would fail alike.
  if (std::ranges::any_of(result.hits, needs_no_pass)) return;
  if (passes.size() == 1) return attempt(work, task, subject, passes, result);
  const std::optional<PassSet> set = passes.size() > 2 ? catalog_.set_of(passes) : std::nullopt;
  if (set && !may_fire({catalog_.find(set->name())}, subject.spelled.program)) {
    for (const std::string& name : passes) result.attempts.push_back({{name}});
    return;
  }
  const size_t part = (passes.size() + kParts - 1) / kParts;
  for (size_t start = 0; start < passes.size() && !stop_.is_due(kSearchShare); start += part) {
    const auto names = std::span(passes).subspan(start, std::min(part, passes.size() - start));
    survey(work, task, subject, {names.begin(), names.end()}, result);
  }
}

}  // namespace irvet
