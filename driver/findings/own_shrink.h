#pragma once

#include "driver/catalog.h"
#include "generators/shrink.h"

namespace irvet {

/// The family of a case whose program is an own one.
OwnPrograms& own_programs_of(Catalog& catalog, const Case& test_case);

/// As `shrink`, but a family's own program is made smaller by that family.
Shrunk shrink_any(Catalog& catalog, const Case& failing, const std::function<bool(const Case&)>& still_fails,
                  const ShrinkOptions& options);

}  // namespace irvet
