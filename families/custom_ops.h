#pragma once

#include "verifier/ir/module.h"

namespace irvet {

/// The program with the body in place of each operator of a user's, and then without its source. One that has none, or
/// that is not valid, comes back as it is.
Module as_runtimes_know_it(const Module& program);

}  // namespace irvet
