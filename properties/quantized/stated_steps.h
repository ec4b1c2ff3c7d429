#pragma once

#include <functional>
#include <optional>

#include "properties/pair.h"

namespace irvet {

/// Judges the values of a result whose constant scales state its steps, in two parts: with its rounding taken out it
/// must be the original, and its ranges must suit the data. `observe` judges the first. Nothing for any other result.
std::optional<Observations> observe_stated_steps(Pair& pair, const std::function<Observations(Pair&)>& observe);

}  // namespace irvet
