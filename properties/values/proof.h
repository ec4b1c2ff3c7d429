#pragma once

#include <vector>

#include "properties/pair.h"
#include "verifier/proofs/same_values.h"

namespace irvet {

/// Asks Z3 about the values of a pair, within the user's ranges. Suspects keep to what irvet assumes of inputs.
ValueAnswer prove_values(const Pair& pair);

/// The inputs, changed to what the solver suspects.
Inputs with_suspect(const Pair& pair, Inputs inputs, const Suspect& suspect);

}  // namespace irvet
