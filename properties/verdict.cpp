#include "properties/verdict.h"

#include <algorithm>
#include <tuple>

namespace irvet {
namespace {

Verdict verdict_on(const Observation& observation) {
  switch (observation.seen) {
    case Seen::Settled:
      return Verdict::Proved;
    case Seen::Sampled:
      return Verdict::Tested;
    case Seen::Skipped:
      return Verdict::Skipped;
    case Seen::OwnFailure:
      return Verdict::ToolError;
    case Seen::Unknown:
    case Seen::Difference:
      break;
  }
  return observation.convicts() ? Verdict::Violated : Verdict::Inconclusive;
}

/// Among equal verdicts, what says most: a difference before a gap, and a gap before a runtime that was spared.
auto gravity_of(const Observation& observation) {
  const bool is_spared = observation.seen == Seen::Unknown && observation.needs_runtime;
  return std::tuple(verdict_on(observation), observation.seen, !is_spared, !observation.detail.empty());
}

}  // namespace

bool any_convicts(const Observations& observations) {
  return std::ranges::any_of(observations, &Observation::convicts);
}

void append(Observations& observations, Observations more) {
  std::ranges::move(more, std::back_inserter(observations));
}

Judgement verdict_of(const Observations& observations) {
  Judgement judgement;
  const Observation* gravest = nullptr;
  for (const Observation& observation : observations) {
    if (gravest == nullptr || gravity_of(observation) > gravity_of(*gravest)) gravest = &observation;
    judgement.elements += observation.elements;
    judgement.decided += observation.decided;
    const bool was_made = observation.seen <= Seen::Sampled || observation.seen == Seen::Difference;
    if (was_made && !observation.property.empty()) judgement.checked.add(observation.property);
    for (const Doubt doubt : observation.doubts) {
      const std::string_view name = row_of(doubt).name;
      if (std::ranges::count(judgement.doubts, name) == 0) judgement.doubts.emplace_back(name);
    }
  }
  if (gravest == nullptr) return judgement;
  judgement.verdict = verdict_on(*gravest);
  judgement.detail = gravest->detail;
  if (judgement.held()) return judgement;
  judgement.property = gravest->property;
  judgement.site = gravest->site;
  judgement.inputs = gravest->inputs;
  judgement.where = gravest->where;
  judgement.needs_runtime = gravest->needs_runtime && gravest->doubts.empty();
  for (const Doubt doubt : gravest->doubts)
    judgement.detail += fmt::format("\nbut {} [{}]", row_of(doubt).reason, row_of(doubt).name);
  return judgement;
}

}  // namespace irvet
