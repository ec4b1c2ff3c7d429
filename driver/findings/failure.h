#pragma once

#include <string>

#include "driver/campaign/trial.h"
#include "generators/shrink.h"

namespace irvet {

/// A case that violates a property, with what was seen.
struct Failure {
  Case test_case;
  PipelineOutcome outcome;
};

/// Narrows a failure to the fewest passes, before its program is shrunk: a set to its smallest failing part, and a
/// pipeline to the guilty pass on the program that it was given. A failure that the target shows with no pass at
/// all comes back with nobody blamed. If it is told to stop, the set stays whole.
Failure isolate_passes(Trial& trial, Failure failure, const std::function<bool()>& should_stop = {});

struct ShrunkFailure {
  Failure smallest;
  bool finished = true;
};

/// Shrinks the case for as long as it shows the same symptom in the same passes.
ShrunkFailure reduce(Trial& trial, const Failure& failure, ShrinkOptions options);

}  // namespace irvet
