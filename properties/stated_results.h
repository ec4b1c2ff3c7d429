#pragma once

#include <optional>
#include <vector>

#include "properties/pair.h"

// A part of `same-interface`: callers size their buffers by the stated types of results, so a pass may state a dim that
// the original did not only if that is true.
namespace irvet {

/// By sizes at which the original gives another dim.
std::optional<Observation> refute_stated_results(const Pair& pair);

/// By one run, for dims that only a run can tell.
std::optional<Observation> refute_stated_results(const Pair& pair, const Inputs& inputs, const Evaluation& original);

}  // namespace irvet
