#pragma once

#include <functional>

#include "driver/c_api/irvet.h"

namespace irvet {

/// Runs the body of a C function, and turns whatever it throws into a status, the last error and the hooks' calls.
/// An InputError gives `bad_input`, since only the function knows what its input is.
irvet_status call_from_c(irvet_status bad_input, const std::function<void()>& body) noexcept;

}  // namespace irvet
