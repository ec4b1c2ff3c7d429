#include "driver/campaign/ledger.h"

#include <algorithm>
#include <utility>

#include "driver/campaign/stop.h"
#include "driver/findings/cause.h"
#include "verifier/support/strings.h"

namespace irvet {

Ledger::Ledger(const Suite& suite, const CampaignOptions& options) : options_(options) {
  for (const Strings& pipeline : suite.pipelines) {
    for (const std::string& pass : pipeline) figures_.tally(pass);
  }
  for (const std::string& name : options.model_names) figures_.add(ModelTally{name});
  if (options.precedent == nullptr) return;
  for (const BugKey& key : options.precedent->known_keys())
    options.precedent->recognise(findings_.emplace_back(Finding{.key = key, .cause = key, .count = 0}));
}

void Ledger::count(const Task& task, const TaskResult& result) {
  ++figures_.cases;
  ++figures_.verdicts[static_cast<size_t>(result.verdict)];
  const auto has_fired = [](const PassRun& run) { return run.changed || run.respelled; };
  if (result.verdict == Verdict::Proved && std::ranges::none_of(result.runs, has_fired)) ++figures_.untouched;
  figures_.elements += result.elements;
  figures_.decided += result.decided;
  if (!result.detail.empty() && !figures_.examples.contains(result.verdict)) {
    figures_.examples[result.verdict] = fmt::format("case {}: {}", result.index, result.detail);
  }
  // A failure of irvet's own may have come at any point, so it leaves open whatever the passes did.
  const bool is_lost = result.verdict == Verdict::ToolError;
  const std::vector<PassRun> unrun{{.name = task.pipeline.front()}};
  const std::vector<PassRun>& runs = is_lost && result.runs.empty() ? unrun : result.runs;
  for (const PassRun& run : runs) {
    PassTally& pass = figures_.tally(run.name);
    const bool is_undecided = run.undecided || (is_lost && &run == &runs.back());
    ++pass.runs;
    pass.changed += run.changed ? 1 : 0;
    pass.respelled += run.respelled ? 1 : 0;
    pass.judged += run.changed || run.respelled || is_undecided ? 1 : 0;
    pass.undecided += is_undecided ? 1 : 0;
  }
  for (const UnmetNeed& unmet : result.unmet_needs) figures_.add(unmet);
  for (const std::string& doubt : result.doubts) ++figures_.doubts[doubt];
  for (const std::string& property : result.checked.names()) ++figures_.checked[property];
  if (options_.model_names.empty()) return;
  const std::string& model = options_.model_names[task.source];
  const bool held = result.verdict <= Verdict::Tested;
  const bool is_open = !held && result.verdict != Verdict::Violated;
  figures_.add(ModelTally{model, 1, is_open ? 1 : 0, task.pipeline.back(), std::string(to_text(result.verdict))});
  figures_.held_on_models.try_emplace({task.pipeline, model}, true).first->second &= held;
}

std::vector<Hit> Ledger::add(const Task& task, const TaskResult& result) {
  count(task, result);
  if (!result.lost_violation.empty()) add_tool_error(fmt::format("case {}: {}", result.index, result.lost_violation));
  figures_.witnesses.insert(result.witnesses.begin(), result.witnesses.end());
  for (const auto& [pipeline, held] : result.held) figures_.held[pipeline].add(held);
  std::vector<Hit> fresh;
  for (const Hit& hit : result.hits) place(hit, fresh);
  return fresh;
}

std::vector<Hit> Ledger::add(Hit hit) {
  std::vector<Hit> fresh;
  place(std::move(hit), fresh);
  return fresh;
}

Ledger::Group& Ledger::group_of(const Hit& hit) {
  return groups_[{{hit.cause.passes, hit.cause.symptom, hit.cause.ops}, hit.is_old, hit.held_on}];
}

/// A gate guesses only where the guess cannot change how it ends: the base has the bug, or a new one is found already.
bool Ledger::needs_exact_key(const Group& group, const Hit& hit) const {
  if (options_.precedent == nullptr || is_unrepeatable(hit.cause) || StopSignal::was_interrupted()) return false;
  const auto is_new = [&](size_t place) { return findings_[place].standing == Standing::New; };
  return options_.precedent->wants_every_key() || (!hit.is_old && std::ranges::none_of(group.findings, is_new));
}

void Ledger::place(Hit hit, std::vector<Hit>& fresh) {
  constexpr size_t kMostWaiting = 8;
  constexpr int kMostTries = 4;
  Group& group = group_of(hit);
  const bool is_exact = needs_exact_key(group, hit);
  if (group.is_resolving && (!is_exact || group.findings.empty())) {
    if (is_exact || group.waiting.size() < kMostWaiting) return group.waiting.push_back(std::move(hit));
    ++group.more;
    return;
  }
  const auto like = std::ranges::find_if(group.findings, [&](size_t place) {
    const Strings& needs = findings_[place].cause.marks;
    return is_form_of(hit.cause, {hit.cause.passes, hit.cause.symptom, hit.cause.ops, needs});
  });
  // A failure that hangs on how values are numbered hardly shrinks, but a smaller case may come by itself.
  const auto is_larger = [&](size_t place) { return hit.original.ops < findings_[place].ops; };
  const bool is_smaller = !group.findings.empty() && std::ranges::all_of(group.findings, is_larger);
  const bool may_be_another = like == group.findings.end() && (group.resolved < kMostTries || group.findings.empty());
  if (!is_exact && !is_smaller && !may_be_another) {
    ++findings_[like != group.findings.end() ? *like : group.findings.front()].count;
    return;
  }
  for (const Finding& finding : findings_) {
    if (!is_smaller && finding.held_on == hit.held_on && finding.key.symptom == hit.cause.symptom)
      hit.seen.insert(finding.key);
  }
  group.is_resolving = true;
  fresh.push_back(std::move(hit));
}

size_t Ledger::enter(const Hit& hit, Resolved resolved) {
  std::optional<Finding>& made = resolved.finding;
  if (made && options_.precedent != nullptr) options_.precedent->recognise(*made);
  const auto same = std::ranges::find_if(findings_, [&](const Finding& finding) {
    return finding.key == resolved.key && finding.held_on == (made ? made->held_on : hit.held_on) &&
           (!made || finding.standing == made->standing);
  });
  if (same == findings_.end()) {
    repeats_in_a_row_ = 0;
    findings_.push_back(std::move(made.value()));
    return findings_.size() - 1;
  }
  ++repeats_in_a_row_;
  if (same->count++ == 0) same->first_case = hit.case_index;
  if (made && made->ops < same->ops) {
    made->count = same->count;
    *same = std::move(*made);
  }
  return same - findings_.begin();
}

void Ledger::refute(const Hit& hit) {
  const DoubtRow& doubt = row_of(Doubt::Unconfirmed);
  --figures_.verdicts[static_cast<size_t>(Verdict::Violated)];
  ++figures_.verdicts[static_cast<size_t>(Verdict::Inconclusive)];
  ++figures_.doubts[std::string(doubt.name)];
  figures_.examples.try_emplace(Verdict::Inconclusive,
                                fmt::format("case {}: {}: a quick run broke {}, but the real call does not",
                                            hit.case_index, join(hit.cause.passes, ","), hit.property));
  for (const std::string& pass : hit.cause.passes) {
    PassTally& tally = figures_.tally(pass);
    tally.judged = std::max(tally.judged, ++tally.undecided);
  }
  if (!hit.model.empty()) figures_.add(ModelTally{hit.model, 0, 1, "", std::string(to_text(Verdict::Inconclusive))});
}

std::vector<Hit> Ledger::add(const Hit& hit, std::optional<Resolved> resolved) {
  Group& group = group_of(hit);
  group.is_resolving = false;
  ++group.resolved;
  if (resolved && resolved->is_refuted) {
    refute(hit);
  } else if (resolved) {
    const size_t place = enter(hit, std::move(*resolved));
    findings_[place].count += std::exchange(group.more, 0);
    if (std::ranges::count(group.findings, place) == 0) group.findings.push_back(place);
  }
  std::vector<Hit> fresh;
  for (Hit& repeat : std::exchange(group.waiting, {})) place(std::move(repeat), fresh);
  return fresh;
}

void Ledger::add_tool_error(const std::string& what) {
  figures_.examples.try_emplace(Verdict::ToolError, what);
  ++figures_.lost_violations;
}

CampaignResult Ledger::result(double seconds, std::vector<Finding> early, const std::vector<Finding>& drafts) const {
  const Precedent* precedent = options_.precedent;
  CampaignResult result = figures_;
  result.seconds = seconds;
  std::ranges::copy_if(findings_, std::back_inserter(result.findings),
                       [](const Finding& finding) { return finding.count > 0; });
  for (Finding& finding : early) {
    if (precedent != nullptr) precedent->recognise(finding);
    result.add(std::move(finding));
  }
  for (const Finding& draft : drafts) {
    const auto stands_for_it = [&](const Finding& finding) {
      return finding.key.passes == draft.key.passes && finding.key.symptom == draft.key.symptom;
    };
    if (std::ranges::none_of(result.findings, stands_for_it)) result.add(draft);
  }
  if (precedent == nullptr) result.findings = one_for_each_cause(std::move(result.findings));
  return result;
}

}  // namespace irvet
