#pragma once

#include <string>
#include <vector>

#include "driver/campaign/trial.h"
#include "generators/shrink.h"

namespace irvet {

/// A case that violates a property, with what was seen.
struct Failure {
  Case test_case;
  PipelineOutcome outcome;
};

/// The judge may have found the violation on inputs of its own. This puts them first in the case, so that it repeats.
Failure with_its_inputs(Failure failure);

/// Whether the first is a violation with the same symptom as the second, in the same passes.
bool fails_alike(const PipelineOutcome& a, const PipelineOutcome& b);

/// Whether a few more runs all fail alike.
bool repeats(Trial& trial, const Failure& failure);

/// The case cut short at each of its inner values, in order: that is then the only result.
std::vector<Case> beginnings_of(const Case& test_case);

/// Narrows a failure to the fewest passes, before its program is shrunk: a set to its smallest failing part, and a
/// pipeline to the guilty pass on the program that it was given. A failure that the target shows with no pass at
/// all comes back with nobody blamed. If it is told to stop, the set stays whole.
Failure isolate_passes(Trial& trial, Failure failure, const std::function<bool()>& should_stop = {});

struct ShrunkFailure {
  Failure smallest;
  bool finished = true;
  bool repeats = true;
  /// Whether it was stopped at a case that `Guide::is_far_enough` accepts.
  bool is_far_enough = false;
};

/// Steers shrinking by what each smaller case shows. Any part may be left out.
struct Guide {
  /// Whether a case that fails alike may be taken.
  std::function<bool(const Failure&)> allows;
  /// Hears of each that is taken, and says whether to stop there.
  std::function<bool(const Failure&)> is_far_enough;
};

/// Shrinks the case for as long as it fails alike.
ShrunkFailure reduce(Trial& trial, const Failure& failure, ShrinkOptions options, const Guide& guide = {});

/// As a family that has own programs is told of it.
OwnFailure own_failure(Trial& trial, const Failure& failure);

}  // namespace irvet
