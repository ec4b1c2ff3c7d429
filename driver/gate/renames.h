#pragma once

#include <map>
#include <set>
#include <string>

#include "driver/campaign/trial.h"
#include "driver/gate/baseline.h"

namespace irvet {

/// New names of passes, by their old ones.
using Renames = std::map<std::string, std::string>;

/// Matches each pass of the user's that the baseline has and the gate no longer tests with one that is new to it: the
/// one of the same name in another file, else one on which a known case fails alike, else the only one there is.
Renames find_renames(const Baseline& baseline, const std::set<std::string>& tested, Trial& trial);

Strings renamed(Strings passes, const Renames& renames);
Baseline renamed(Baseline baseline, const Renames& renames, const OpRegistry& ops);

}  // namespace irvet
