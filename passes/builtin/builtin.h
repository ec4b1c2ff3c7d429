#pragma once

#include "passes/pass.h"

namespace irvet {

/// Every built-in pass, in its default configuration.
const Passes& builtin_passes();

/// The built-in optimizer: the passes that keep the interface and round at most, in a good order.
Passes default_pipeline();

}  // namespace irvet
