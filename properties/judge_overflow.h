#pragma once

#include "verifier/eval/evaluate.h"

namespace irvet {

/// Whether the runs differ only as a sound regrouping of sums and products can make them: in a NaN for an infinity if
/// more than constants changed, or in an overflow where the program or its inputs hold a number at the very end of the
/// range of f32.
bool differs_only_by_overflow(const Module& original, const Module& result, const Inputs& inputs,
                              const Evaluation& bounds, const Evaluation& actual);

}  // namespace irvet
