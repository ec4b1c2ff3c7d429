#pragma once

#include "properties/pair.h"

namespace irvet {

/// A part of `same-interface`, for programs that have the same shapes. Callers size their buffers by the stated types
/// of results, so a pass may state a dim that the original did not only if no size and no run contradicts it.
Observations observe_stated_results(const Pair& pair);

}  // namespace irvet
