#pragma once

#include <vector>

#include "verifier/eval/value.h"
#include "verifier/support/random.h"

namespace irvet {

/// Several sets of inputs for any typed program, in different profiles: both signs, small dyadic values with ties,
/// positive, tiny, large, special. Indices stay inside their tables, masks are 0 and 1, and parameters with a default
/// are sometimes given. Named and unknown dims take the values in `sizes` (under the names of `name_unknown_sizes`),
/// and otherwise small ones at which the program is valid. Throws Unsupported if a parameter is not a tensor.
std::vector<Inputs> generate_inputs(const Module& program, Random& random, int count, const SizeMap& sizes = {});

}  // namespace irvet
