#pragma once

#include <optional>
#include <vector>

#include "driver/campaign/campaign.h"
#include "driver/campaign/messages.h"

namespace irvet {

/// Adds up a campaign's results, and keeps one finding for each bug.
class Ledger {
 public:
  explicit Ledger(const Suite& suite);

  /// Results come in the order of their cases. Returns the hits of which findings should be made: those that are
  /// not repeats, and repeats that are smaller than their bug's finding.
  std::vector<Hit> add(const TaskResult& result);
  /// The finding that was made of a hit, if one could be. Returns the hits that seemed its repeats until now.
  std::vector<Hit> add(const Hit& hit, std::optional<Finding> finding);
  /// A finding could not be made of a hit.
  void add_tool_error(const std::string& what);

  bool has_violation() const { return !bugs_.empty(); }
  CampaignResult result(double seconds) const;

 private:
  struct Bug {
    /// As the first, short shrink left it.
    Trigger trigger;
    int64_t first_case = 0;
    int64_t count = 1;
    bool is_finished = false;
    std::optional<Finding> finding;
    /// The first few repeats that came before the finding, which alone says what the bug needs.
    std::vector<Hit> waiting;
  };
  void place(Hit hit, std::vector<Hit>& fresh);

  CampaignResult figures_;
  std::vector<Bug> bugs_;
};

}  // namespace irvet
