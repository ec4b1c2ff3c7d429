#pragma once

#include <optional>
#include <string>

#include "properties/regions/walk.h"

namespace irvet {

/// Whether the region starts from what a correct run need not share: another branch than the result took, or an
/// infinity that an operator has made.
bool starts_from_open_choice(const Walk& walk, const Parting& parting);

/// Whether the result's value is nearer to what the original gives from earlier cuts. A region before it has then
/// hidden a change within its wide bounds, and this one takes it back.
bool undoes_earlier_change(const Walk& walk, const Parting& parting);

/// Runs the rest of the original from the result's value at a parting, and from two values that are within the bounds.
/// If the first moves an output far more than the others do, and the result's own output has moved as far, it says so.
/// Nothing if what follows does not mind the difference, as a softmax does not mind a shift.
std::optional<std::string> lasting_effect(const Walk& walk, const Parting& parting);

}  // namespace irvet
