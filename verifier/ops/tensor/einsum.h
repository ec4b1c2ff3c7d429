#pragma once

#include "verifier/ir/module.h"

namespace irvet::ops {

/// Whether a well-typed Einsum keeps a letter that first stands for a dim of 1, and later for another. ONNX's own shape
/// inference takes the first, so its checker refuses the result's true type.
bool widens_a_letter(const Function& function, const Binding& einsum);

}  // namespace irvet::ops
