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

void CampaignResult::add(const ModelTally& model) {
  const auto same = std::ranges::find(models, model.name, &ModelTally::name);
  if (same == models.end()) return models.push_back(model);
  if (same->undecided == 0) std::tie(same->pass, same->verdict) = std::tie(model.pass, model.verdict);
  same->cases += model.cases;
  same->undecided += model.undecided;
}

void CampaignResult::add(Finding finding) {
  const auto same = std::ranges::find_if(findings, [&](const Finding& kept) {
    return kept.key == finding.key && kept.standing == finding.standing && kept.held_on == finding.held_on;
  });
  if (same == findings.end()) return findings.push_back(std::move(finding));
  same->count += finding.count;
}

void CampaignResult::add(const CampaignResult& other) {
  cases += other.cases;
  seconds += other.seconds;
  elements += other.elements;
  decided += other.decided;
  lost_violations += other.lost_violations;
  untouched += other.untouched;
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
    ours.respelled += theirs.respelled;
  }
  for (const auto& [name, count] : other.doubts) doubts[name] += count;
  for (const auto& [name, count] : other.checked) checked[name] += count;
  for (const auto& [pipeline, cases] : other.held) held[pipeline].add(cases);
  held_on_models.insert(other.held_on_models.begin(), other.held_on_models.end());
  settings.insert(other.settings.begin(), other.settings.end());
  for (const ModelTally& model : other.models) add(model);
  for (const UnmetNeed& unmet : other.unmet_needs) add(unmet);
  for (const Finding& finding : other.findings) add(finding);
}

}  // namespace irvet
