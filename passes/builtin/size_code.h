#pragma once

#include "verifier/ir/builder.h"

namespace irvet {

/// Emits the code that computes a dim at run time, as an `i64[1]`, from the shapes of variables that are in scope.
/// Throws Unsupported if the dim is unknown, or has a named size that none of them shows.
Var emit_size(Builder& builder, const Dim& dim, const Vars& sources);

}  // namespace irvet
