#pragma once

#include <optional>

#include "verifier/ir/module.h"

// The current forms of operators, rewritten as an old opset has them.
namespace irvet {

/// The first opset from the wish upwards, or else downwards, that can express a typed program. Opaque nodes may fix it.
/// Throws Unsupported if there is none.
int choose_opset(const Module& module, int wish, std::optional<int> fixed);

/// Whether a typed tensor operator would let `choose_opset` keep this wish. A value that its type states counts as a
/// constant.
bool fits_opset(const Function& function, const Binding& binding, int opset);

/// Gives each tensor operator of a typed function the operands and attributes that it has in the chosen opset, so the
/// function is no longer valid IR. With `defaults`, every attribute that has a default is stated.
void downgrade(Function& function, int opset, bool defaults);

}  // namespace irvet
