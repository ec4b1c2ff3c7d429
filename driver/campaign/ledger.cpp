#include "driver/campaign/ledger.h"

#include <algorithm>
#include <tuple>

namespace irvet {

Ledger::Ledger(const Suite& suite) {
  for (const Strings& pipeline : suite.pipelines) {
    for (const std::string& pass : pipeline) tally(pass);
  }
}

PassTally& Ledger::tally(const std::string& pass) {
  const auto [entry, is_new] = tally_of_.try_emplace(pass, figures_.passes.size());
  if (is_new) figures_.passes.push_back({pass});
  return figures_.passes[entry->second];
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
    PassTally& pass = tally(run.name);
    ++pass.runs;
    pass.changed += run.changed ? 1 : 0;
  }

  std::vector<Hit> fresh;
  for (const Hit& hit : result.hits) {
    const auto known = std::ranges::find_if(bugs_, [&](const Bug& bug) { return bug.trigger.covers(hit.trigger); });
    if (known != bugs_.end()) {
      ++known->count;
    } else {
      bugs_.push_back({hit.trigger, result.index});
      fresh.push_back(hit);
    }
  }
  return fresh;
}

void Ledger::add(const Trigger& of_hit, Finding finding) {
  std::ranges::find(bugs_, of_hit, &Bug::trigger)->finding = std::move(finding);
}

void Ledger::add_tool_error(const std::string& what) {
  ++figures_.verdicts[static_cast<size_t>(Verdict::ToolError)];
  --figures_.verdicts[static_cast<size_t>(Verdict::Violated)];
  figures_.examples.try_emplace(Verdict::ToolError, what);
}

CampaignResult Ledger::result(double seconds) const {
  // The smallest first, so that each bug is shown by its best case and takes in the larger forms of itself.
  std::vector<const Bug*> finished;
  for (const Bug& bug : bugs_) {
    if (bug.finding) finished.push_back(&bug);
  }
  std::ranges::stable_sort(
      finished, {}, [](const Bug* bug) { return std::pair(bug->finding->trigger.ops.size(), bug->finding->ops); });

  CampaignResult result = figures_;
  result.seconds = seconds;
  for (const Bug* bug : finished) {
    const auto same = std::ranges::find_if(
        result.findings, [&](const Finding& kept) { return kept.trigger.covers(bug->finding->trigger); });
    if (same != result.findings.end()) {
      same->count += bug->count;
      continue;
    }
    Finding& finding = result.findings.emplace_back(*bug->finding);
    finding.count = bug->count;
    finding.first_case = bug->first_case;
  }
  std::ranges::stable_sort(result.findings, {}, &Finding::first_case);
  return result;
}

}  // namespace irvet
