#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "driver/campaign/triage.h"
#include "driver/gate/base_build.h"
#include "driver/gate/baseline.h"
#include "driver/gate/renames.h"
#include "driver/reports/record.h"

namespace irvet {

/// Holds a run against a baseline. It begins by replaying the known bugs, to learn which are still there.
class Gate : public Precedent {
 public:
  /// `options` are those of the run's campaigns. The base may be null.
  Gate(Catalog& catalog, const std::vector<Suite>& suites, const CampaignOptions& options, Baseline baseline,
       BaseBuild* base, bool updates);

  const std::set<BugKey>& known_keys() const override { return keys_; }
  void recognise(Finding& finding) const override;
  bool held_on_model(const Strings& pipeline, const std::string& model) const override;
  Past on_base(const Failure& failure) const override;
  bool held_by_luck(const Failure& failure) const override;
  bool wants_every_key() const override { return updates_; }

  /// Runs what must hold: the regression cases, the baseline's and those in the folder if it exists, the witnesses, the
  /// held cases and their variants. Adds a finding for what fails, and a problem for a witness that no longer fires.
  void replay_saved(const std::string& folder, RunRecord& record);

  /// The ids of the known bugs that are gone.
  Strings fixed(const CampaignResult& result) const;

  /// One finding for each cause and each known bug, under ids that keep them apart.
  std::vector<Finding> shown(std::vector<Finding> findings) const;

  enum class Fate : uint8_t { Fails, Holds, Unclear, PassIsGone };
  struct Replay {
    Fate fate = Fate::Unclear;
    Failure failure;

    bool fires(const std::string& pass) const;
  };
  /// Each text is run once.
  const Replay& replay(const std::string& text);
  /// Whether the known case no longer stands for a bug, after this run.
  bool is_fixed(const KnownCase& known, const CampaignResult& result) const;
  /// The key that it has now, if it fails in the way that it was stored with.
  std::optional<BugKey> key_now(const KnownCase& known) const;

  /// With the passes under the names that they have now.
  const Baseline& baseline() const { return baseline_; }
  const Renames& renames() const { return renames_; }
  Trial& trial() { return trial_; }

 private:
  Replay replay(Case test_case);
  const KnownBug* bug_of(const Finding& finding) const;
  /// One finding is made for each cause, since the gate fails on any.
  void report(const Failure& failure, const Triage::Origin& origin, RunRecord& record, const std::string& reason = {});
  void replay_known(RunRecord& record);
  void replay_regressions(const std::string& folder, RunRecord& record);
  void replay_witnesses(RunRecord& record);
  void replay_held(RunRecord& record);
  bool went_with_a_fix(const Replay& witness, const std::string& pass) const;

  Trial trial_;
  Baseline baseline_;
  Renames renames_;
  BaseBuild* base_;
  bool updates_;
  bool has_models_;
  /// By a case's text.
  std::map<std::string, Replay> replays_;
  std::set<BugKey> keys_;
  std::map<BugKey, const KnownBug*> bugs_;
  /// For showing a known key that a campaign only counts.
  std::map<BugKey, Finding> examples_;
  std::set<std::pair<Strings, std::string>> reported_;
};

}  // namespace irvet
