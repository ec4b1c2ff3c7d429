#pragma once

#include <optional>
#include <string>
#include <vector>

#include "driver/files/case_file.h"
#include "driver/gate/baseline.h"
#include "driver/reports/record.h"

namespace irvet {

/// Holds a run against a baseline. It begins by replaying the known bugs, to learn which are still there.
class Gate {
 public:
  Gate(Catalog& catalog, TestOptions options, Baseline baseline);

  /// Adds a finding for each regression case that fails, the baseline's and those in the folder if it exists, and a
  /// problem for each witness on which its pass no longer fires.
  void replay_saved(const std::string& folder, RunRecord& record);

  /// Marks the findings that the baseline has, and lists its bugs that are gone.
  void mark_known(RunRecord& record) const;

  /// The baseline with the run's findings and witnesses added, and with fixed cases as regression cases.
  Baseline updated(const RunRecord& record) const;

 private:
  enum class Fate : uint8_t { Fails, Holds, Unclear, PassIsGone };
  struct Replay {
    Fate fate = Fate::Unclear;
    Failure failure;
  };

  Replay replay(const std::string& text);
  Replay replay(Case test_case);
  bool fires(const Replay& replay, const std::string& pass) const;
  bool went_with_a_fix(const Replay& witness, const std::string& pass) const;
  const KnownBug* bug_of(const Trigger& trigger) const;

  Trial trial_;
  Baseline baseline_;
  /// By a case's text.
  std::map<std::string, Replay> replays_;
};

/// Other shapes that these findings' bugs take, found by perturbing their programs. With those in the baseline, another
/// seed seldom shows a known bug in a shape that is new.
std::vector<Finding> other_shapes(Catalog& catalog, const Suite& suite, CampaignOptions options,
                                  const std::vector<Finding>& findings);

}  // namespace irvet
