#pragma once

#include <vector>

#include "properties/judge.h"

namespace irvet {

/// `runs`, `same-values`, `same-specials` and `same-effects` of two typed programs that have as many results, and
/// `same-shapes` at these inputs. It is inconclusive unless something was decided of every result.
Judgement judge_values(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                       const JudgeOptions& options);

}  // namespace irvet
