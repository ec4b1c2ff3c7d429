#pragma once

#include "properties/judge.h"

namespace irvet {

/// What the family's runtime sees of a pair that the IR cannot show: which results share memory, and what becomes of
/// the inputs. `with_values` is for a pair that is not lifted, whose results only that runtime can compare.
Observations observe_sightings(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                               const JudgeOptions& options, bool with_values);

}  // namespace irvet
