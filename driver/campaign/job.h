#pragma once

#include <exception>
#include <map>
#include <set>
#include <string>

#include "driver/campaign/campaign.h"
#include "driver/campaign/case_maker.h"
#include "driver/campaign/messages.h"
#include "driver/campaign/scout.h"
#include "driver/campaign/stop.h"
#include "driver/campaign/triage.h"
#include "passes/foreign/lost_workers.h"

namespace irvet {

/// New cases begin within this share of the time. The rest is for shrinking the last findings.
inline constexpr double kSearchShare = 0.95;

/// The work of one process of a campaign. A reply depends only on the request and on the time that is left.
class Job {
 public:
  /// Sends a message ahead of the reply.
  using Notify = std::function<void(const std::string&)>;

  Job(Catalog& catalog, const Suite& suite, const CampaignOptions& options, const StopSignal& stop);

  /// Both are encoded. So is each draft of a finding, as a reply of its own.
  std::string serve(const std::string& request, const Notify& notify = {});

 private:
  /// A case, and the same as its passes will see it, which takes an export and so is made once.
  struct Subject {
    Case drawn;
    Case spelled;
  };
  /// What the parts of one request share.
  struct Work {
    Trial& trial;
    Triage::Hooks hooks;
    LostWorkers lost_workers;
    Reply reply;
    /// By task: a family's own programs, or why there is none.
    std::map<int64_t, Case> drawn;
    std::map<int64_t, std::exception_ptr> undrawn;
  };
  TaskResult run(Work& work, const Task& task);
  void attempt(Work& work, const Task& task, Subject& subject, const Strings& pipeline, TaskResult& result);
  void survey(Work& work, const Task& task, Subject& subject, const Strings& passes, TaskResult& result);
  void keep_firing(Trial& trial, const Case& test_case, const PipelineOutcome& outcome, const Strings& pipeline,
                   TaskResult& result);
  /// Says whether there were any.
  bool report_lost_workers(Work& work, Case test_case, const Triage::Origin& origin) const;
  Triage::Origin origin_of(const Task& task, const Strings& pipeline) const;
  UnmetNeed unmet_need(const Case& spelled, const PipelineOutcome& outcome) const;
  /// The least part of the case on which the pass still fires, and no pass fails.
  Case smallest_firing(Trial& trial, const Case& test_case, const std::string& pass) const;

  Catalog& catalog_;
  const Suite& suite_;
  const CampaignOptions& options_;
  const StopSignal& stop_;
  CaseMaker cases_;
  Scout scout_;
  Trial fast_;
  Trial isolated_;
  std::set<std::string> witnessed_;
};

}  // namespace irvet
