#pragma once

#include <cstdint>
#include <vector>

#include "properties/pair.h"
#include "properties/search/input_space.h"

namespace irvet {

/// Inputs in which each free size in turn is just beyond one of the `wanted`, beyond all that are `mentioned`, and a
/// realistic one, as far as the original is valid there and a run takes no more than `most_work` elements.
Candidates larger_sizes(const Pair& pair, const SizeMap& base, const Sizes& wanted, const Sizes& mentioned,
                        int64_t most_work);

/// For inputs on which the original fails: others, with one size made the sum of two. Nothing if it adds no sizes up.
std::optional<Inputs> at_tied_sizes(const Pair& pair, const Inputs& failing);

/// Inputs on which the original fails, at other sizes in turn. Those of a fixed shape, such as one that picks a branch,
/// stay. The types cannot tell which sizes a branch needs if data decides whether it runs.
Candidates other_sizes(const Pair& pair, const Inputs& failing);

}  // namespace irvet
