#pragma once

#include "driver/findings/finding.h"

// A model that a user gives may be private, and reports and the baseline may be public.
namespace irvet {

/// Whether shrinking has left nothing of the model but operators and shapes: no bytes of its own, and no value but
/// those that the shrinker writes.
bool holds_only_plain_values(const Case& test_case);

/// Leaves the programs, the values and the pass's own words to the finding's folder.
void make_private(Finding& finding);

}  // namespace irvet
