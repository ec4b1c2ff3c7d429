#pragma once

#include <map>

#include "properties/search/input_space.h"
#include "properties/search/landmarks.h"

// Inputs that take no run to find. The candidates refer to the space.
namespace irvet {

/// By the positions of parameters: values that are worth giving to them.
using Pools = std::map<size_t, std::vector<Number>>;

/// The first so many landmarks, with their neighbours.
Pools pools_of(const InputSpace& space, const Landmarks& landmarks, size_t count);

/// Each element from its pool or as it was, at random, so that conditions on several inputs meet.
Candidates mixtures(const InputSpace& space, Pools pools, int count);

/// Each landmark and its neighbours, in one parameter and in all.
Candidates at_landmarks(const InputSpace& space, const Landmarks& landmarks);

/// Distinct elements above each centre, below it and around it. Equal ones hide an order that is lost.
Candidates spreads(const InputSpace& space, const Pools& centres);

/// The inputs scaled by powers of ten, so that an epsilon or an overflow shows.
Candidates magnitudes(const InputSpace& space, const Landmarks& landmarks);

/// Padding at either end, holes, and rows with nothing.
Candidates mask_patterns(const InputSpace& space);

/// The ends of each parameter's range or dtype, and NaNs for a program that tests for them.
Candidates extremes(const InputSpace& space, const Landmarks& landmarks);

}  // namespace irvet
