#include "driver/gate/gate.h"

#include <algorithm>

#include "driver/findings/cause.h"
#include "driver/gate/migrate.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

std::set<std::string> passes_of(const std::vector<Suite>& suites) {
  std::set<std::string> names;
  for (const Suite& suite : suites) {
    for (const Strings& pipeline : suite.pipelines) names.insert(pipeline.begin(), pipeline.end());
  }
  return names;
}

}  // namespace

Gate::Gate(Catalog& catalog, const std::vector<Suite>& suites, const CampaignOptions& options, Baseline baseline,
           BaseBuild* base, bool updates)
    : trial_(catalog, options.test, Guard::Isolate),
      renames_(find_renames(baseline, passes_of(suites), trial_)),
      base_(base),
      updates_(updates),
      has_models_(!options.models.empty() || options.mutates_models) {
  baseline_ = renamed(std::move(baseline), renames_, catalog.registry().ops);
  if (base != nullptr) base->open(passes_of(suites), renames_);
  for (const KnownBug& bug : baseline_.known) {
    for (const KnownCase& known : bug.cases) {
      const std::string& text = known.stored.text;
      // A case that holds no longer vouches for its key, unless its bug shows on some runs only.
      const bool holds = !text.empty() && replay(text).fate == Fate::Holds;
      if (is_unrepeatable(known.key) || (!holds && baseline_.version > 1)) bugs_.emplace(known.key, &bug);
      // A tidier pass, or another release of irvet, may describe the same failure otherwise.
      const std::optional<BugKey> now = key_now(known);
      if (!now) continue;
      bugs_.emplace(*now, &bug);
      const Failure& failure = replay(text).failure;
      const Finding example = make_finding(trial_, {failure}, {count_ops(failure.test_case.program)}, has_models_);
      for (const BugKey& key : {known.key, *now}) examples_.emplace(key, example);
    }
  }
  for (const auto& [key, bug] : bugs_) keys_.insert(key);
}

const Gate::Replay& Gate::replay(const std::string& text) {
  if (!replays_.contains(text)) replays_[text] = replay(stored_case(text, trial_.catalog().registry().ops));
  return replays_.at(text);
}

Gate::Replay Gate::replay(Case test_case) {
  try {
    trial_.catalog().find(test_case.pipeline);
  } catch (const InputError& unknown) {
    return {Fate::PassIsGone, {std::move(test_case), {.judgement = {Verdict::Skipped, "", unknown.what()}}}};
  }
  PipelineOutcome outcome = trial_.run(test_case);
  const Fate fate = outcome.judgement.violated() ? Fate::Fails : outcome.judgement.held() ? Fate::Holds : Fate::Unclear;
  return {fate, {std::move(test_case), std::move(outcome)}};
}

bool Gate::Replay::fires(const std::string& pass) const {
  const auto is_firing = [&](const PassRun& run) { return run.name == pass && (run.changed || run.respelled); };
  return std::ranges::any_of(failure.outcome.runs, is_firing);
}

std::optional<BugKey> Gate::key_now(const KnownCase& known) const {
  if (known.stored.text.empty() || is_unrepeatable(known.key)) return std::nullopt;
  const Replay& now = replays_.at(known.stored.text);
  if (now.fate != Fate::Fails) return std::nullopt;
  const BugKey key = key_of(now.failure);
  const Symptom& stored = known.key.symptom;
  // Version 1 had a site for few properties, and filed every broken rule of types as a wrong shape.
  const bool is_alike = baseline_.version == 1 && stored.site.empty()
                            ? filed_under(key.symptom.property) == filed_under(stored.property)
                            : key.symptom.kind() == stored.kind();
  return is_alike && key.passes == known.key.passes ? std::optional(key) : std::nullopt;
}

const KnownBug* Gate::bug_of(const Finding& finding) const {
  if (bugs_.contains(finding.key)) return bugs_.at(finding.key);
  if (baseline_.version > 1) return nullptr;
  const auto stood_for_it = [&](const KnownCase& known) {
    const std::optional<BugKey> now = key_now(known);
    const BugKey cause = now ? cause_of(*now, replays_.at(known.stored.text).failure.outcome) : BugKey();
    return stood_for_in_version_1(known.key, cause, finding);
  };
  const auto found = std::ranges::find_if(
      baseline_.known, [&](const KnownBug& bug) { return std::ranges::any_of(bug.cases, stood_for_it); });
  return found != baseline_.known.end() ? &*found : nullptr;
}

void Gate::recognise(Finding& finding) const {
  const KnownBug* bug = finding.held_on.empty() ? bug_of(finding) : nullptr;
  if (bug == nullptr) return;
  if (finding.report.empty()) {
    const Finding counted = finding;
    finding.property = finding.key.symptom.property;
    if (examples_.contains(finding.key)) finding = examples_.at(finding.key);
    std::tie(finding.key, finding.count, finding.first_case) = std::tie(counted.key, counted.count, counted.first_case);
    finding.history = "this is the baseline's case";
  }
  finding.standing = Standing::Known;
  finding.name = bug->id;
  finding.reason = bug->reason;
}

bool Gate::held_on_model(const Strings& pipeline, const std::string& model) const {
  const auto models = baseline_.held_models.find(pipeline);
  return models != baseline_.held_models.end() && models->second.contains(model);
}

Past Gate::on_base(const Failure& failure) const { return base_ != nullptr ? base_->run(failure) : Past::Unknown; }

/// It did if the base gets wrong one of the values on the way, when that is all that the program computes.
bool Gate::held_by_luck(const Failure& failure) const {
  const auto fails_on_base = [&](const Case& part) { return base_->run({part, failure.outcome}) == Past::FailedAlike; };
  return base_ != nullptr && std::ranges::any_of(beginnings_of(failure.test_case), fails_on_base);
}

bool Gate::is_fixed(const KnownCase& known, const CampaignResult& result) const {
  // Nothing can show that such a bug is gone.
  if (is_unrepeatable(known.key)) return false;
  const auto shows_it = [&](const Finding& finding) {
    return finding.standing == Standing::Known &&
           (finding.key == known.key || finding.key == unrepeatable_key(known.key.passes, known.key.symptom));
  };
  if (std::ranges::any_of(result.findings, shows_it) && (known.stored.text.empty() || baseline_.version == 1))
    return false;
  if (!known.stored.text.empty()) return replays_.at(known.stored.text).fate == Fate::Holds;
  bool was_run = false;
  for (const auto& [subject, held] : result.held_on_models) {
    const auto& [pipeline, model] = subject;
    if (model != known.model || std::ranges::find_first_of(pipeline, known.key.passes) == pipeline.end()) continue;
    if (!held) return false;
    was_run = true;
  }
  return was_run;
}

Strings Gate::fixed(const CampaignResult& result) const {
  Strings ids;
  for (const KnownBug& bug : baseline_.known) {
    if (std::ranges::all_of(bug.cases, [&](const KnownCase& known) { return is_fixed(known, result); }))
      ids.push_back(bug.id);
  }
  return ids;
}

std::vector<Finding> Gate::shown(std::vector<Finding> findings) const {
  findings = one_for_each_cause(std::move(findings));
  std::set<std::string> ids;
  for (const KnownBug& bug : baseline_.known) ids.insert(bug.id);
  name_apart(findings, std::move(ids));
  return findings;
}

}  // namespace irvet
