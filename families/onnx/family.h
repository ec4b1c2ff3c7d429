#pragma once

#include "families/family.h"

namespace irvet {

/// python/irvet/families/onnx is its other half: the checker, the runtime and the targets.
const Family& onnx_family();

}  // namespace irvet
