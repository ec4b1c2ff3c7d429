#pragma once

#include "verifier/check/check.h"

namespace irvet {

/// The error as a diagnostic of that binding, or of the function itself if the binding is null.
Diagnostic locate(const TypeError& error, const Function& function, const Binding* binding);

}  // namespace irvet
