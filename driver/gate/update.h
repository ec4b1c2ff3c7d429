#pragma once

#include <vector>

#include "driver/gate/gate.h"

// `ci --update-baseline`.
namespace irvet {

/// Adds to a run what the baseline should hold besides: the other keys that its findings' bugs have, so that another
/// seed seldom shows an old bug as new, and more cases that hold, above all of a pass that seldom fired. Beside given
/// models it only draws cases that hold.
void explore(Catalog& catalog, const Suite& suite, CampaignOptions options, CampaignResult& run);

/// The gate's baseline with the run's findings and held cases added, and with fixed cases as regression cases. What it
/// drops of the user's is said in the record's notes.
Baseline updated(Gate& gate, RunRecord& record);

}  // namespace irvet
