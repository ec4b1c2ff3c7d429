#pragma once

#include <set>
#include <string>

#include "driver/campaign/campaign.h"
#include "driver/json.h"

// A campaign's figures for people and for scripts. `paths` has the folder of each finding.
namespace irvet {

/// Each finding's report, the firing table, and the verdicts.
std::string summary_text(const CampaignResult& result, const Strings& paths, uint64_t seed);

Json::Members summary_json(const CampaignResult& result, const Strings& paths, uint64_t seed);

/// Progress on stderr: one line that is kept up to date on a terminal, and a plain line now and then elsewhere.
class ProgressLine {
 public:
  void show(const CampaignResult& so_far);
  void clear() const;

 private:
  double shown_at_ = 0;
};

}  // namespace irvet
