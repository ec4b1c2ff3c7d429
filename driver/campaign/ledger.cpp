#include "driver/campaign/ledger.h"

#include <algorithm>
#include <utility>

namespace irvet {

Ledger::Ledger(const Suite& suite) {
  for (const Strings& pipeline : suite.pipelines) {
    for (const std::string& pass : pipeline) figures_.tally(pass);
  }
}

std::vector<Hit> Ledger::add(const TaskResult& result) {
  ++figures_.cases;
  ++figures_.verdicts[static_cast<size_t>(result.verdict)];
  figures_.elements += result.elements;
  figures_.decided += result.decided;
  if (!result.detail.empty() && !figures_.examples.contains(result.verdict)) {
    figures_.examples[result.verdict] = fmt::format("case {}: {}", result.index, result.detail);
  }
  for (const PassRun& run : result.runs) {
    PassTally& pass = figures_.tally(run.name);
    ++pass.runs;
    pass.changed += run.changed ? 1 : 0;
    pass.judged += run.changed || run.undecided ? 1 : 0;
    pass.undecided += run.undecided ? 1 : 0;
  }
  for (const UnmetNeed& unmet : result.unmet_needs) figures_.add(unmet);
  figures_.witnesses.insert(result.witnesses.begin(), result.witnesses.end());

  std::vector<Hit> fresh;
  for (const Hit& hit : result.hits) place(hit, fresh);
  return fresh;
}

void Ledger::place(Hit hit, std::vector<Hit>& fresh) {
  constexpr size_t kMostWaiting = 8;
  constexpr int kMostBugsOfATrigger = 4;
  int alike = 0;
  for (Bug& bug : bugs_) {
    if (!bug.trigger.covers(hit.trigger)) continue;
    if (!bug.is_finished && bug.waiting.size() < kMostWaiting) return bug.waiting.push_back(std::move(hit));
    if (bug.finding && bug.finding->trigger.needs_other_than(hit.trigger) && ++alike < kMostBugsOfATrigger) continue;
    ++bug.count;
    // A failure that hangs on how values are numbered hardly shrinks, but a smaller case may come by itself.
    if (bug.is_finished && bug.finding && hit.original.ops < bug.finding->ops) {
      bug.is_finished = false;
      hit.bug = &bug - bugs_.data();
      fresh.push_back(std::move(hit));
    }
    return;
  }
  hit.bug = bugs_.size();
  bugs_.push_back({hit.trigger, hit.case_index});
  fresh.push_back(std::move(hit));
}

std::vector<Hit> Ledger::add(const Hit& hit, std::optional<Finding> finding) {
  Bug& bug = bugs_[hit.bug];
  bug.is_finished = true;
  if (finding && (!bug.finding || finding->ops < bug.finding->ops)) {
    bug.finding = std::move(finding);
    bug.first_case = hit.case_index;
  }
  std::vector<Hit> fresh;
  for (Hit& repeat : std::exchange(bug.waiting, {})) place(std::move(repeat), fresh);
  return fresh;
}

void Ledger::add_tool_error(const std::string& what) {
  ++figures_.verdicts[static_cast<size_t>(Verdict::ToolError)];
  --figures_.verdicts[static_cast<size_t>(Verdict::Violated)];
  figures_.examples.try_emplace(Verdict::ToolError, what);
}

CampaignResult Ledger::result(double seconds) const {
  std::vector<Finding> findings;
  for (const Bug& bug : bugs_) {
    if (!bug.finding) continue;
    findings.push_back(*bug.finding);
    findings.back().count = bug.count;
    findings.back().first_case = bug.first_case;
  }
  CampaignResult result = figures_;
  result.seconds = seconds;
  result.add(std::move(findings));
  return result;
}

}  // namespace irvet
