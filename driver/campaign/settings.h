#pragma once

#include <optional>
#include <string>

#include "driver/campaign/campaign.h"

namespace irvet {

/// What a user says of a campaign, in flags or in `irvet.toml`.
struct CampaignSettings {
  std::optional<uint64_t> seed;
  std::optional<int64_t> cases;
  std::optional<double> seconds;
  std::optional<int64_t> ops;
  std::optional<int64_t> jobs;
  Strings models;
  Strings pattern_folders;
  /// Models to cut patterns from.
  Strings mutated;
  std::string numerics;
  Strings waived;
  std::optional<int64_t> edition;
  /// The lists of passes under test, whose seeds are used.
  Strings subjects;
};

/// Those of the default family, of which a user may choose one by their key.
const Editions& choosable_editions();

/// Where `irvet learn` keeps the seeds of a pass. A function's file is left out, since its path depends on the caller.
std::string seeds_folder(const std::string& passes);

/// Reads the files that they name. With no seed one is drawn, and with no limit it is 60 s. Throws InputError.
CampaignOptions campaign_options(const CampaignSettings& settings, Catalog& catalog);

/// Throws InputError for an unknown kind or property. Each of `waived` may be a comma-separated list.
TestOptions test_options(const std::string& numerics, const Strings& waived, const Registry& registry);

/// The seed that was given, or else a fresh one.
uint64_t seed_or_drawn(const std::optional<uint64_t>& seed);

}  // namespace irvet
