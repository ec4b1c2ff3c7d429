#pragma once

#include <optional>

#include "properties/values/evidence.h"

namespace irvet {

/// What is left of a difference once the contract's waivers and the budget have been taken off: nothing, or an
/// observation. That has doubts only if together they cover all of it, and otherwise describes what they do not.
std::optional<Observation> weigh(Evidence& evidence, const RunComparison& comparison);

}  // namespace irvet
