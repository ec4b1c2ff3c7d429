#pragma once

#include <optional>
#include <vector>

#include "verifier/ir/rewrite.h"
#include "verifier/numerics/array.h"

// The steps of built-in passes that work on one binding, for use in other rewrites.
namespace irvet {

/// A tensor operator's results. Nothing unless every operand is a constant, the operator accepts them, and no result
/// is larger than both `max_elements` and the operands.
std::optional<std::vector<Array>> evaluate_on_constants(const Rewriter& rewriter, const Binding& binding,
                                                        int64_t max_elements);

std::optional<Vars> fold_batchnorm(Rewriter& rewriter, const Binding& norm);
std::optional<Vars> fuse_pad(Rewriter& rewriter, const Binding& reader);

}  // namespace irvet
