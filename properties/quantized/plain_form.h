#pragma once

#include "verifier/ir/module.h"

namespace irvet {

/// The typed program with each operator on quantized tensors written as DequantizeLinear, an operator on floats, and
/// QuantizeLinear.
Module with_plain_quantizers(const Module& program);

}  // namespace irvet
