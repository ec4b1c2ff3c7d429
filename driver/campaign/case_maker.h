#pragma once

#include <map>
#include <set>
#include <string>

#include "driver/campaign/campaign.h"
#include "driver/campaign/messages.h"

namespace irvet {

/// Turns a campaign's task into a case, and says how hard to check it. Both depend only on the seed and the task.
class CaseMaker {
 public:
  CaseMaker(Catalog& catalog, const Suite& suite, const CampaignOptions& options)
      : catalog_(catalog), suite_(suite), options_(options) {}

  Case make(const Task& task);
  Effort effort_for(Trial& trial, const Task& task, const Strings& pipeline) const;

 private:
  struct Maker {
    Generator generator;
    std::map<const Pattern*, bool> plantable;
  };
  Maker& maker_for(const Strings& pipeline);
  /// Null for random operators, and in place of a pattern that the passes do not take.
  const Pattern* pattern_for(const Task& task, Maker& maker);

  Catalog& catalog_;
  const Suite& suite_;
  const CampaignOptions& options_;
  std::map<std::set<std::string>, Maker> makers_;
  /// By number: the seeds that were mutated lately.
  std::map<int64_t, Pattern> seeds_;
};

/// What programs must keep to for the pipeline's needs and its targets' limits. Throws InputError.
Constraints constraints_for(Catalog& catalog, const Strings& pipeline);

}  // namespace irvet
