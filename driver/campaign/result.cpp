#include <algorithm>
#include <tuple>

#include "driver/campaign/campaign.h"

namespace irvet {

PassTally& CampaignResult::tally(const std::string& pass) {
  const auto found = std::ranges::find(passes, pass, &PassTally::name);
  return found != passes.end() ? *found : passes.emplace_back(PassTally{pass});
}

void CampaignResult::add(const UnmetNeed& unmet) {
  const auto same = std::ranges::find_if(
      unmet_needs, [&](const UnmetNeed& kept) { return kept.pass == unmet.pass && kept.need == unmet.need; });
  if (same == unmet_needs.end()) return unmet_needs.push_back(unmet);
  same->cases += unmet.cases;
  same->failures += unmet.failures;
  if (same->example.empty()) same->example = unmet.example;
}

void CampaignResult::add(Finding finding) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& kept) {
    return kept.standing == finding.standing &&
           (kept.trigger.is_bug_of(finding.trigger) || finding.trigger.is_bug_of(kept.trigger));
  });
  if (same != findings.end()) {
    same->count += finding.count;
    return;
  }
  finding.is_variant = std::ranges::count(findings, finding.trigger.id(), &Finding::id) > 0;
  findings.push_back(std::move(finding));
}

void CampaignResult::add(std::vector<Finding> more) {
  std::ranges::stable_sort(more, {}, [](const Finding& finding) {
    return std::tuple(finding.trigger.passes.size(), finding.trigger.ops.size(), finding.ops,
                      finding.trigger.marks.size(), finding.trigger.marks);
  });
  for (Finding& finding : more) add(std::move(finding));
  std::ranges::stable_sort(findings, {}, &Finding::first_case);
}

void CampaignResult::add(const CampaignResult& other) {
  cases += other.cases;
  seconds += other.seconds;
  elements += other.elements;
  decided += other.decided;
  interrupted |= other.interrupted;
  std::ranges::transform(verdicts, other.verdicts, verdicts.begin(), std::plus());
  examples.insert(other.examples.begin(), other.examples.end());
  witnesses.insert(other.witnesses.begin(), other.witnesses.end());
  for (const PassTally& theirs : other.passes) {
    PassTally& ours = tally(theirs.name);
    ours.runs += theirs.runs;
    ours.changed += theirs.changed;
    ours.judged += theirs.judged;
    ours.undecided += theirs.undecided;
  }
  for (const UnmetNeed& unmet : other.unmet_needs) add(unmet);
  for (const Finding& finding : other.findings) add(finding);
}

}  // namespace irvet
