#pragma once

#include "generators/program/draft.h"

namespace irvet {

/// Adds one thing that a rewrite must allow for around the innermost block's bindings from `first` on: a second reader
/// of a value or a constant, a twin of an operator, or an inner value, constant or input that is also a result.
void decorate(Draft& draft, size_t first, Vars& results);

}  // namespace irvet
