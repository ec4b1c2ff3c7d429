#pragma once

#include "properties/pair.h"

namespace irvet {

/// `same-values`, `same-specials` and `same-effects` of two programs that have as many results, and `runs` and
/// `same-shapes` on the inputs that are tried. Nothing is known unless something was decided of every result.
Observations observe_values(Pair& pair);
/// The same by whole runs alone, however large the programs are.
Observations observe_whole_values(Pair& pair);

}  // namespace irvet
