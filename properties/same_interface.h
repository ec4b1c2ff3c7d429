#pragma once

#include <optional>
#include <vector>

#include "properties/pair.h"

namespace irvet {

/// For each parameter of `to`, the position of the same one in `from`: by name where the names tell, else by position.
std::vector<std::optional<size_t>> match_params(const Function& to, const Function& from);

/// Every call of `before` is a call of `after`. So a parameter with a default may be added, and dropping one is left to
/// `with_dropped_defaults`. A contract that waives `input.dropped` may drop any.
Observation observe_interface(const Pair& pair);

/// A pass may rightly remove the last use of a default and then drop it, so a dropped one convicts only if a value that
/// was given for it shows a difference.
Observations with_dropped_defaults(const Pair& pair, Observations of_values);

}  // namespace irvet
