#pragma once

#include "properties/pair.h"

namespace irvet {

/// What the format's checker and the runtime's loader accept of the original, they must accept of the result. It is
/// checked if the runtime may be used so far.
Observations observe_loading(const Pair& pair, RuntimeUse use);

/// The same, and a run on the runtime, which may refuse what our evaluator accepts.
Observations observe_runs(const Pair& pair);

/// The site of a checker's objection.
inline constexpr std::string_view kCheckerSite = "checker";

}  // namespace irvet
