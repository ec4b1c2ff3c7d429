#pragma once

#include <optional>
#include <vector>

#include "properties/judge.h"

namespace irvet {

/// `well-formed` and `well-typed`. Gives the result with its types inferred afresh, if the other checks can take it.
std::optional<Module> observe_validity(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                                       const JudgeOptions& options, Observations& seen);

/// As `infer_types`. A type that is stated as the format's own inference gives it is nobody's claim, so it is not
/// stale even where irvet and the runtimes find another.
Inference infer_types_as_written(const Module& program, FormatTools* tools);

}  // namespace irvet
