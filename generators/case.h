#pragma once

#include <vector>

#include "families/spelling.h"
#include "verifier/eval/value.h"

namespace irvet {

/// All that one test needs. Each part is drawn from the seed, and each shrinks.
struct Case {
  /// Valid and typed.
  Module program;
  /// Each is a run.
  std::vector<Inputs> inputs;
  /// The names of the passes, in order.
  Strings pipeline;
  Spelling spelling;
};

}  // namespace irvet
