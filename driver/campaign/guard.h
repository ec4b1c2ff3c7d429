#pragma once

#include <cmath>
#include <string>

#include "passes/pass.h"

// A pass that runs in our own process can take the process with it. These make that a finding like any other.
namespace irvet {

enum class Guard : uint8_t {
  None,
  /// A pass that overruns ends the process by SIGALRM, so that its parent can run the case again, isolated.
  Timer,
  /// Each call is first tried in a forked child, and throws PassFailure if that crashes, exits, overruns or grows
  /// too large.
  Isolate,
};

/// The pass, guarded. A foreign pass has a worker for this, and is returned as it is.
PassPtr guarded(const PassPtr& pass, Guard guard, double timeout_seconds, double megabytes = INFINITY);

}  // namespace irvet
