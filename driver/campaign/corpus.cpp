#include "driver/campaign/corpus.h"

#include <algorithm>

namespace irvet {

void Tally::add(bool has_changed, bool was_violated, double weight) {
  runs += weight;
  changed += has_changed || was_violated ? weight : 0;
  violated += was_violated ? weight : 0;
}

double Tally::yield(double prior) const {
  // The first few violations may be new bugs. After that they are repeats, and each takes many runs to recognise.
  const double repeats = std::max(0.0, violated - 5) / (changed + 1);
  return firing_rate(prior) / (1 + 20 * repeats);
}

double Corpus::Entry::worth() const {
  constexpr double kUsualOps = 4;
  const double promise = (1 + std::min(children, 4)) / (4 + mutants.runs) / (1 + mutants.violated * mutants.violated);
  return promise * (fires ? mutants.firing_rate(0.7) : 0.7) * kUsualOps / std::max<double>(ops, kUsualOps);
}

Corpus::News Corpus::offer(const Seed& seed, int64_t number) {
  constexpr size_t kMostEntries = 192;
  const auto has_new = [&](const std::vector<uint64_t>& signs) {
    const size_t known = seen_.size();
    seen_.insert(signs.begin(), signs.end());
    return seen_.size() > known;
  };
  const News news{has_new(seed.features), has_new(seed.branches)};
  if (news.branches) numbers_.insert(seed.numbers.begin(), seed.numbers.end());
  if ((!news.features && !news.branches) || seed.program.empty()) return news;
  if (entries_.size() == kMostEntries) {
    const auto rank = [](const Entry& entry) { return entry.worth() * (entry.fires ? 1 : 0.2); };
    entries_.erase(std::ranges::min_element(entries_, {}, rank));
  }
  entries_.push_back({number, seed.program, seed.spelling, seed.ops, seed.fires});
  has_fired_ |= seed.fires;
  return news;
}

Corpus::Entry* Corpus::find(int64_t number) {
  const auto found = std::ranges::lower_bound(entries_, number, {}, &Entry::number);
  return found != entries_.end() && found->number == number ? &*found : nullptr;
}

const Corpus::Entry& Corpus::pick(Random& random) const {
  constexpr double kNearMisses = 0.1;
  const bool wants_firing = !random.chance(kNearMisses);
  std::vector<double> weights;
  weights.reserve(entries_.size());
  for (const Entry& entry : entries_) weights.push_back(entry.worth() * (entry.fires == wants_firing ? 1 : 1e-6));
  return entries_[random.weighted(weights)];
}

std::vector<double> Corpus::some_numbers(Random& random) const {
  std::vector<double> some;
  while (some.size() < std::min<size_t>(numbers_.size(), 2))
    some.push_back(*std::next(numbers_.begin(), random.between(0, std::ssize(numbers_) - 1)));
  return some;
}

}  // namespace irvet
