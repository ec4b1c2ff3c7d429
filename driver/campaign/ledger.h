#pragma once

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "driver/campaign/campaign.h"
#include "driver/campaign/messages.h"

namespace irvet {

/// Adds up a campaign's results, says which violations are worth shrinking in full, and keeps a finding for each key.
class Ledger {
 public:
  Ledger(const Suite& suite, const CampaignOptions& options);

  /// Results come in the order of their cases. Each `add` returns the hits that are now to be resolved.
  std::vector<Hit> add(const Task& task, const TaskResult& result);
  std::vector<Hit> add(Hit hit);
  /// What came of such a hit, unless irvet failed on it.
  std::vector<Hit> add(const Hit& hit, std::optional<Resolved> resolved);
  void add_tool_error(const std::string& what);

  bool has_violation() const { return !groups_.empty(); }
  /// How many hits have been resolved since the last that had a key of its own.
  int64_t repeats_in_a_row() const { return repeats_in_a_row_; }
  /// With findings that are made but do not count yet, and with drafts of those that nothing else stands for.
  CampaignResult result(double seconds, std::vector<Finding> early = {}, const std::vector<Finding>& drafts = {}) const;

 private:
  /// The hits that seem to have one cause.
  struct Group {
    /// The places of the findings that they came to.
    std::vector<size_t> findings;
    int resolved = 0;
    bool is_resolving = false;
    /// Those that came meanwhile, since the outcome says whether they are repeats.
    std::vector<Hit> waiting;
    /// Those that were too many to wait.
    int64_t more = 0;
  };
  Group& group_of(const Hit& hit);
  bool needs_exact_key(const Group& group, const Hit& hit) const;
  void place(Hit hit, std::vector<Hit>& fresh);
  size_t enter(const Hit& hit, Resolved resolved);
  void refute(const Hit& hit);
  void count(const Task& task, const TaskResult& result);

  const CampaignOptions& options_;
  CampaignResult figures_;
  /// By cause, whether the base has it, and where it held.
  std::map<std::tuple<BugKey, bool, std::string>, Group> groups_;
  /// With a count of 0 for a known key that no case has shown.
  std::vector<Finding> findings_;
  int64_t repeats_in_a_row_ = 0;
};

}  // namespace irvet
