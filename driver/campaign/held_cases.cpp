#include "driver/campaign/held_cases.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "driver/campaign/features.h"
#include "driver/findings/difference.h"
#include "families/family.h"
#include "families/own_program.h"
#include "verifier/support/hash.h"

namespace irvet {

std::vector<uint64_t> features_of(const PipelineOutcome& outcome, const Spelling& spelling) {
  if (is_own_program(outcome.before)) {
    const std::set<uint64_t> features = own_features(outcome.before, outcome.after.value_or(outcome.before));
    return {features.begin(), features.end()};
  }
  const std::set<const Binding*> touched = touched_bindings(outcome.before, outcome.after.value_or(outcome.before));
  std::set<uint64_t> features = features_of(outcome.before, touched, Feeders::ByName);
  features.insert(hash_combine(0, edition_of(outcome.before, spelling)));
  return {features.begin(), features.end()};
}

void HeldCases::offer(uint64_t feature, const std::shared_ptr<const HeldCase>& held) {
  std::shared_ptr<const HeldCase>& shortest = shortest_[feature];
  if (!shortest || held->text.size() < shortest->text.size()) shortest = held;
}

void HeldCases::add(const HeldCase& held) {
  const auto shared = std::make_shared<const HeldCase>(held);
  for (const uint64_t feature : held.features) offer(feature, shared);
}

void HeldCases::add(const HeldCases& others) {
  for (const auto& [feature, held] : others.shortest_) offer(feature, held);
}

std::vector<HeldCase> HeldCases::choose(size_t count, const std::vector<HeldCase>& kept) const {
  std::set<uint64_t> covered;
  for (const HeldCase& held : kept) covered.insert(held.features.begin(), held.features.end());
  std::vector<HeldCase> chosen;
  while (chosen.size() < count) {
    const HeldCase* best = nullptr;
    double best_worth = 0;
    for (const auto& [feature, held] : shortest_) {
      if (covered.contains(feature)) continue;
      const auto gain = std::ranges::count_if(held->features, [&](uint64_t each) { return !covered.contains(each); });
      const double worth = static_cast<double>(gain) / std::sqrt(static_cast<double>(held->text.size()));
      if (worth > best_worth) std::tie(best, best_worth) = std::pair(held.get(), worth);
    }
    if (best == nullptr) break;
    covered.insert(best->features.begin(), best->features.end());
    chosen.push_back(*best);
  }
  return chosen;
}

}  // namespace irvet
