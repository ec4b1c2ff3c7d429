#pragma once

#include "properties/values/evidence.h"

// What a sound regrouping of sums and products can do to infinities.
namespace irvet {

/// The scope of Doubt::Overflow.
SpotTest overflowed_elements(Evidence& evidence);

/// The scope of Doubt::NanForInfinity.
SpotTest regrouped_infinities(Evidence& evidence);

}  // namespace irvet
