#pragma once

#include "driver/findings/finding.h"

namespace irvet {

/// Version 1 of the baseline kept one case for all the keys of a cause, with fewer marks and no rule of types. This
/// says whether such a case stood for the finding: `stored` is what the file says, and `replayed` is the cause that the
/// case shows now. An update stores the keys themselves.
bool stood_for_in_version_1(const BugKey& stored, const BugKey& replayed, const Finding& finding);

}  // namespace irvet
