#pragma once

#include <vector>

#include "properties/judge.h"

namespace irvet {

/// Judges a runtime, with no pass on, against the evaluator's bounds for a valid, typed program. The fault could be in
/// irvet's reading of an operator, so a difference or a crash convicts only where a second implementation sides with
/// irvet. Of the options, only the numerics and what is waived count.
Judgement judge_kernels(const Module& program, const std::vector<Inputs>& inputs, Runtime& runtime, Runtime& reference,
                        const JudgeOptions& options = {});

}  // namespace irvet
