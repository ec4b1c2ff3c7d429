#include "properties/sightings.h"

#include <algorithm>

#include "verifier/support/property.h"

namespace irvet {
namespace {

Observation observation_of(Sighting sighting, const Inputs* inputs) {
  const Seen held = sighting.proved ? Seen::Settled : Seen::Sampled;
  const Seen seen = sighting.differs ? Seen::Difference : sighting.detail.empty() ? held : Seen::Unknown;
  Observation observation{.property = std::move(sighting.property),
                          .seen = seen,
                          .detail = std::move(sighting.detail),
                          .site = std::move(sighting.site),
                          .elements = sighting.elements,
                          .decided = sighting.decided};
  if (sighting.differs && inputs != nullptr) observation.inputs = *inputs;
  if (sighting.doubt.empty()) return observation;
  const auto row = std::ranges::find(all_doubts(), sighting.doubt, &DoubtRow::name);
  ensure(row != all_doubts().end(), "a family's doubt is in the table");
  observation.doubts = {row->doubt};
  return observation;
}

}  // namespace

Observations observe_sightings(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                               const JudgeOptions& options, bool with_values) {
  Comparing comparing{to_text(options.numerics), {options.waived.begin(), options.waived.end()}, with_values};
  // The family knows better than the generator what its own programs take, but not what the user has ruled out.
  const bool is_limited = !options.inputs.ranges.empty() || !options.inputs.sizes.empty();
  const bool family_chooses = with_values && !is_limited;
  // Sharing hardly depends on values, so one run is enough for a pair that the evaluator has compared.
  const size_t count = family_chooses ? options.inputs.given : with_values ? inputs.size() : 1;
  std::vector<const Inputs*> sets;
  for (size_t i = 0; i < std::min(count, inputs.size()); ++i) sets.push_back(&inputs[i]);
  if (family_chooses) sets.push_back(nullptr);

  Observations seen;
  for (size_t i = 0; i < sets.size() && options.runtime != nullptr && !any_convicts(seen); ++i) {
    comparing.inputs = sets[i];
    std::vector<Sighting> sightings = options.runtime->compare(before, after, comparing);
    if (sightings.empty() && with_values && i < options.inputs.given)
      seen.push_back({Property::kSameValues, Seen::Unknown, "the original does not run on the given inputs"});
    for (Sighting& sighting : sightings) {
      if (options.checks(sighting.property)) seen.push_back(observation_of(std::move(sighting), sets[i]));
    }
  }
  if (with_values && seen.empty())
    seen.push_back({Property::kSameValues, Seen::Unknown,
                    options.runtime == nullptr ? "irvet cannot lift both programs, and no runtime takes both"
                                               : "irvet has found no inputs on which the original runs"});
  return seen;
}

}  // namespace irvet
