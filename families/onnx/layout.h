#pragma once

#include "families/onnx/spelling.h"
#include "verifier/ir/module.h"

// The order and the names that a function has in ONNX.
namespace irvet {

/// Orders the bindings of every block.
void reorder(Function& function, NodeOrder order);

/// Gives every variable its ONNX name, by variable id. Adds an Identity where ONNX does not let a block give a value
/// directly: one that it did not define, or under a second name.
Strings assign_names(Function& function, NameStyle style);

}  // namespace irvet
