#pragma once

#include <set>
#include <string>

#include "driver/campaign/campaign.h"
#include "driver/campaign/case_maker.h"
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
  /// A case, and the same as its passes will see it, which takes an export and so is made once.
  struct Subject {
    Case drawn;
    Case spelled;
  };
  void attempt(Trial& trial, const Task& task, Subject& subject, const Strings& pipeline, TaskResult& result);
  void survey(Trial& trial, const Task& task, Subject& subject, const Strings& passes, TaskResult& result);
  UnmetNeed unmet_need(const Case& spelled, const PipelineOutcome& outcome) const;
  /// The least part of the case on which the pass still fires, and no pass fails.
  Case smallest_firing(Trial& trial, const Case& test_case, const std::string& pass) const;
  /// Shrunk, and with the fewest passes that the shrunk case needs.
  ShrunkFailure narrowed(Trial& trial, const Failure& failure, bool structure_only) const;
  Hit triage(Trial& trial, Failure failure) const;
  Finding finish(Trial& trial, const Hit& hit) const;
  ShrinkOptions shrink_options(bool structure_only) const;

  Catalog& catalog_;
  const CampaignOptions& options_;
  const StopSignal& stop_;
  CaseMaker cases_;
  Trial fast_;
  Trial isolated_;
  std::set<std::string> witnessed_;
};

}  // namespace irvet
