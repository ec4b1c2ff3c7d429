#pragma once

#include "properties/verdict.h"

namespace irvet {

/// Of the parameters and the results of two typed programs.
Observation observe_dtypes(const Module& before, const Module& after);

}  // namespace irvet
