#pragma once

#include <optional>
#include <string>

#include "verifier/eval/value.h"
#include "verifier/numerics/numerics.h"

namespace irvet {

/// The first operator of `before` at which two typed programs part on these inputs, as a line of the text form.
/// Values are matched by name, so it is nothing if the pass kept none.
std::optional<std::string> first_divergence(const Module& before, const Module& after, const Inputs& inputs,
                                            Numerics numerics);

}  // namespace irvet
