#pragma once

#include <map>
#include <string>

#include "driver/reports/record.h"

namespace irvet {

/// By name, what all the shards of a run must have alike: whatever decides which cases are run and how they are judged.
std::map<std::string, std::string> settings_of(Catalog& catalog, const Suite& suite, const CampaignOptions& options);

/// A short stand-in for a file's text among the settings. The ends of its lines do not count.
std::string digest_of_file(const std::string& path);

/// Joins what all the shards of one run saved in these folders. Throws InputError if one is missing or is of another.
RunRecord merge_shards(const Strings& folders);

}  // namespace irvet
