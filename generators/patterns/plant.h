#pragma once

#include <optional>

#include "generators/generator.h"
#include "generators/program/draft.h"

namespace irvet {

struct Planted {
  Vars results;
  /// By the id of a variable of the pattern's main: the draft's variable that stands for it.
  Vars copies;
};

/// Copies a pattern into the draft with about this many random changes, each to one operator, constant or parameter,
/// or to the dtype or sizes of the whole. Operators that no longer fit are proposed anew. A constant whose name starts
/// with `any` gets new elements each time. With `earlier`, the copy shares some inputs and constants with that one.
/// Gives nothing, and leaves the draft as it was, if the changes lead nowhere.
std::optional<Planted> plant(Draft& draft, const Pattern& pattern, int changes, const Planted* earlier = nullptr);

}  // namespace irvet
