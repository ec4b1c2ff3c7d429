#pragma once

#include <optional>
#include <vector>

#include "properties/judge.h"

// The judge's checks of parameters and result types. Each gives a violation, or nothing.
namespace irvet {

/// For each parameter of `to`, the position of the same one in `from`: by name where the names tell, else by position.
std::vector<std::optional<size_t>> match_params(const Function& to, const Function& from);

/// Every call of `before` is a call of `after`. So a parameter with a default may be added, and dropping one is left to
/// `judge_dropped_defaults`. A contract that waives `input.dropped` may drop any.
std::optional<Judgement> judge_interface(const Module& before, const Module& after, bool may_drop_inputs);

/// Revises the verdict on values. A pass may rightly remove the last use of a default and then drop it, so a dropped
/// one is a violation only if a value that was given for it shows a difference.
Judgement judge_dropped_defaults(const Module& before, const Module& after, Judgement so_far);

std::optional<Judgement> judge_dtypes(const Module& before, const Module& after);

}  // namespace irvet
