#include "properties/search/search.h"

#include <algorithm>

#include "properties/search/crossings.h"
#include "properties/search/larger_sizes.h"
#include "properties/search/survey.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

/// A few seconds.
constexpr int64_t kWork = 100'000'000;
constexpr int64_t kFewestRuns = 6;
constexpr int64_t kFewRuns = 20;
constexpr int64_t kMostRuns = 1500;
constexpr int kMixtures = 96;
constexpr size_t kMixedValues = 12;

/// A value that is meant as data may also give a size or a trip count.
constexpr size_t kLeastBytesOfATensor = size_t{8} << 20;
constexpr int64_t kLeastFuel = 20'000;

InputSpace space_of(const Pair& pair, const Inputs& base) {
  // A fused lookup need not take the indices that count from the end.
  const bool allows_negative_indices = !pair.runner.has_opaque() && !pair.runner.asks_kernels();
  return {pair.before, base, pair.options.inputs.ranges, allows_negative_indices};
}

Candidates at_changed_rows(const InputSpace& space, const Sizes& coordinates) {
  Candidates candidates;
  for (size_t first = 0; first < coordinates.size(); ++first) {
    candidates.push_back(space.varied([&space, &coordinates, first](Inputs& inputs) {
      bool changed = false;
      for (const Slot& slot : space.slots()) {
        if (slot.kind != Slot::Kind::Index) continue;
        changed |= space.edit(inputs, slot, [&](int64_t at, Number) {
          return static_cast<Number>(coordinates[(first + at) % coordinates.size()]);
        });
      }
      return changed;
    }));
  }
  return candidates;
}

/// The next inputs that a source can make, which it then forgets.
std::optional<Inputs> take_next(std::span<const Candidate>& source) {
  std::optional<Inputs> inputs;
  for (; !inputs && !source.empty(); source = source.subspan(1)) inputs = source.front()();
  return inputs;
}

}  // namespace

void search_inputs(const Pair& pair, const Inputs& base, const Visit& visit) {
  const Survey surveyed = survey(pair, base);
  const int64_t affordable = kWork / std::max<int64_t>(surveyed.work, 1);
  const WorkspaceScope scope(
      limited_workspace(std::max<size_t>(8 * kLeastBytesOfATensor, 64 * surveyed.largest_tensor)));
  const EvalOptions limits{.fuel = kLeastFuel + 100 * surveyed.steps};

  const InputSpace space = space_of(pair, base);
  Landmarks landmarks = find_landmarks(pair.before, pair.after);
  landmarks.turns.insert(landmarks.turns.begin(), surveyed.turns.begin(), surveyed.turns.end());
  Crossings crossings = find_crossings(pair, space, landmarks, std::min(affordable, 4 * kMostRuns), limits);
  for (const Slot& slot : space.slots()) {
    std::vector<Number>& centres = crossings.centres[slot.position];
    std::copy_n(landmarks.values.begin(), landmarks.decisive_values, std::back_inserter(centres));
  }
  const Candidates at_larger_sizes = larger_sizes(pair, space.sizes(), surveyed.changed_coordinates, landmarks.sizes,
                                                  std::max(kWork / 4, 3 * (surveyed.work - surveyed.weights)));
  // A model that affords few runs gets a large size for each of its first axes all the same.
  const auto first_sizes =
      std::min<size_t>({at_larger_sizes.size(), space.sizes().size(), affordable < kFewRuns ? 2U : 0U});
  for (const Candidate& candidate : std::span(at_larger_sizes).first(first_sizes)) {
    if (const std::optional<Inputs> inputs = candidate(); inputs && !visit(*inputs, limits)) return;
  }
  const std::vector<Candidates> sources{
      at_changed_rows(space, surveyed.changed_coordinates),
      at_landmarks(space, landmarks),
      {at_larger_sizes.begin() + static_cast<ptrdiff_t>(first_sizes), at_larger_sizes.end()},
      mask_patterns(space),
      magnitudes(space, landmarks),
      mixtures(space, pools_of(space, landmarks, kMixedValues), kMixtures),
      std::move(crossings.candidates),
      spreads(space, crossings.centres),
      mixtures(space, std::move(crossings.pools), kMixtures),
      extremes(space, landmarks),
  };

  std::vector<std::span<const Candidate>> left(sources.begin(), sources.end());
  for (int64_t runs = std::clamp(affordable, kFewestRuns, kMostRuns); !left.empty();) {
    for (std::span<const Candidate>& source : left) {
      const std::optional<Inputs> inputs = take_next(source);
      if (inputs && (!visit(*inputs, limits) || --runs == 0)) return;
    }
    std::erase_if(left, [](const auto& source) { return source.empty(); });
  }
}

void try_decisive_values(const Pair& pair, const Inputs& base, const Visit& visit) {
  const Landmarks landmarks = find_landmarks(pair.before, pair.after);
  if (landmarks.decisive_values == 0) return;
  const WorkspaceScope scope(limited_workspace(kLeastBytesOfATensor));
  const InputSpace space = space_of(pair, base);
  for (const Candidate& mixture : mixtures(space, pools_of(space, landmarks, landmarks.decisive_values), 1)) {
    if (const std::optional<Inputs> inputs = mixture()) visit(*inputs, {.fuel = RunLimits().fuel});
  }
}

}  // namespace irvet
