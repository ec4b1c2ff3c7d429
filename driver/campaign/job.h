#pragma once

#include <map>
#include <set>
#include <string>

#include "driver/campaign/campaign.h"
#include "driver/campaign/messages.h"
#include "driver/campaign/stop.h"

namespace irvet {

/// New cases begin within this share of the time. The rest is for shrinking the last findings.
inline constexpr double kSearchShare = 0.95;

/// The work of one process of a campaign. A reply depends only on the request and on the time that is left.
class Job {
 public:
  Job(Catalog& catalog, const Suite& suite, const CampaignOptions& options, const StopSignal& stop);

  Reply serve(const Request& request);
  /// The same, encoded.
  std::string serve(const std::string& request) { return encode(serve(decode_request(request))); }

 private:
  TaskResult run(Trial& trial, const Task& task);
  Case make_case(const Task& task);
  struct Maker {
    Generator generator;
    std::map<const Pattern*, bool> plantable;
  };
  Maker& maker_for(const Strings& pipeline);
  const Pattern* pattern_for(const Task& task);
  /// A case, and the same as its passes will see it, which takes an export and so is made once.
  struct Subject {
    Case drawn;
    Case spelled;
  };
  void attempt(Trial& trial, const Task& task, Subject& subject, const Strings& pipeline, TaskResult& result);
  void survey(Trial& trial, const Task& task, Subject& subject, const Strings& passes, TaskResult& result);
  Effort effort_for(Trial& trial, const Task& task, const Strings& pipeline) const;
  UnmetNeed unmet_need(const Case& spelled, const PipelineOutcome& outcome) const;
  /// The least part of the case on which the pass still fires, and no pass fails.
  Case smallest_firing(Trial& trial, const Case& test_case, const std::string& pass) const;
  /// Shrunk, and with the fewest passes that the shrunk case needs.
  ShrunkFailure narrowed(Trial& trial, const Failure& failure, bool structure_only) const;
  Hit triage(Trial& trial, Failure failure) const;
  Finding finish(Trial& trial, const Hit& hit) const;
  ShrinkOptions shrink_options(bool structure_only) const;

  Catalog& catalog_;
  const Suite& suite_;
  const CampaignOptions& options_;
  const StopSignal& stop_;
  Trial fast_;
  Trial isolated_;
  std::map<std::set<std::string>, Maker> makers_;
  std::map<int, Pattern> learned_;
  std::set<std::string> witnessed_;
};

/// What programs must keep to for the pipeline's needs and its targets' limits. Throws InputError.
Constraints constraints_for(Catalog& catalog, const Strings& pipeline);

}  // namespace irvet
