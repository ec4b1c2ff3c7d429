#pragma once

#include <map>
#include <unordered_set>
#include <vector>

#include "driver/campaign/campaign.h"
#include "driver/campaign/messages.h"

namespace irvet {

/// Shares out the cases whose program a family draws itself, and keeps those that fire in a new way as parents. See
/// families/own_program.h. Its choices depend on the seed and what it was told, in order.
class OwnPlanner {
 public:
  /// Throws InputError for patterns that no pass of the suite can be given.
  OwnPlanner(Catalog& catalog, const Suite& suite, const CampaignOptions& options);

  /// The part of the suite that generated programs can test. It is never empty.
  const Suite& rest() const { return rest_; }
  /// How many cases one request should have, at least.
  int64_t least_batch() const { return least_batch_; }
  /// Puts cases of its own in the place of some of these.
  std::vector<Task> take_share(std::vector<Task> tasks);
  /// False for a task that is not its own.
  bool learn(const Task& task, const TaskResult& result);

 private:
  struct Arm {
    Strings pipeline;
    /// Those of its passes for which the family draws programs.
    Strings aimed_at;
    double share = 0;
    double cost = 0;
    double runs = 0;
    double fired = 0;
    double violated = 0;
    /// The programs that were drawn afresh, and those of them that fired.
    double fresh_runs = 0;
    double fresh_fired = 0;
    Strings parents;
    std::unordered_set<uint64_t> features;
    std::set<BugKey> bugs;

    double weight() const;
    void offer(const Seed& seed, uint64_t lot);
  };

  std::string parent_for(const Arm& arm, Random& random) const;

  const CampaignOptions& options_;
  Suite rest_;
  std::vector<Arm> arms_;
  std::map<Strings, size_t> arm_of_;
  size_t taken_ = 0;
  int64_t least_batch_ = 1;
};

/// An own program that fired, as a parent.
Seed own_seed(const PipelineOutcome& outcome, const Module& program, const Strings& pipeline);

}  // namespace irvet
