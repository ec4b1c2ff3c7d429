#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "driver/campaign/campaign.h"
#include "driver/campaign/corpus.h"
#include "driver/campaign/messages.h"

namespace irvet {

/// Chooses each case's pipeline and pattern, and learns which pairs of them pay: those that make a pass change the
/// program, and have not only been showing known bugs. Other cases are mutants of seeds. Its choices depend on the seed
/// and what it was told, in order.
///
/// A compiled pass may read stray memory, and then what it does differs from run to run. So in a group of such passes,
/// what is learned of one steers only that one's own cases.
class Planner {
 public:
  Planner(Catalog& catalog, const Suite& suite, const CampaignOptions& options);

  /// The tasks for the next `count` cases.
  std::vector<Task> plan(int64_t count);
  void learn(const Task& task, const TaskResult& result);
  /// What it has learned of each pass that is tested alone.
  Aims aims() const;

 private:
  /// A pipeline of the suite.
  struct Arm {
    Strings pipeline;
    Tally total;
    /// On programs that were not aimed at it.
    Tally surveyed;
    /// Random operators first, then each pattern.
    std::vector<Tally> by_source;
    /// By source: how many of its operators the pass's name or code mentions.
    std::vector<int> mentions;
    Strings operators_in_code;
    std::vector<double> source_weights;
    /// From their squares, under which a few good patterns are not drowned by hundreds of poor ones.
    std::vector<double> sharp_weights;
    /// By source: how wholly it is made of those operators, and of how many. Empty if that tells nothing.
    std::vector<double> suspicion;
    Corpus corpus;
    /// The mutants of its seeds, which `by_source` leaves out.
    Tally mutants;
    /// The cases in which its code was watched. Those that reached new code count as changed.
    Tally traced;
    /// That of its dearest pass.
    double cost = 1;
    bool is_foreign = false;
    /// Whether its passes are a target's compiled code, so that a call's time hardly depends on the size of the
    /// program.
    bool is_native = false;
    bool has_aim = false;
    /// The causes of its violations.
    std::set<BugKey> bugs;

    /// Whether patterns and random programs seldom make it fire.
    bool is_shy() const;
    bool wants_seeds() const;
  };

  /// What one arm may know of another.
  const Arm& other_arm(const std::string& pass) const;
  void take_aim(Arm& arm) const;
  bool has_surveys() const;
  /// Whether the surveys are in their first sweep, which is for the passes with no aim.
  bool is_sweeping() const { return !unknown_passes_.empty() && surveys_ < survey_order_.size(); }
  void read_mentions(Arm& arm) const;
  double breadth_of(const Arm& arm) const;
  /// From a quarter up to 1, over the first cases of a large group.
  double warmth() const;
  void weigh();
  size_t draw_arm(Random& random) const;
  void weigh_sources(Arm& arm) const;
  void favour_variety(Arm& arm) const;
  Strings passes_to_survey(Random& random) const;
  Task plan_model(Random& random, int64_t index);
  Task plan_generated(Random& random, int64_t index);
  Task plan_survey(Random& random, int64_t index);
  Task plan_aimed(Random& random, int64_t index);
  size_t draw_source(Random& random, const Arm& arm) const;
  static double share_of_mutants(const Arm& arm);
  void plan_scouting(Random& random, const Arm& arm, Task& task) const;
  void learn_seeds(const Task& task, const TaskResult& result);
  /// One of the patterns that are not standard, for most cases if there are any.
  std::optional<size_t> users_source(Random& random, const Arm& arm) const;
  bool surveys_next(Random& random) const;
  Strings sample_order(Random& random, const Strings& lead, size_t source);
  size_t source_count() const { return 1 + options_.patterns.size(); }

  Catalog& catalog_;
  const Suite& suite_;
  const CampaignOptions& options_;
  std::vector<Arm> arms_;
  /// If the arms learn apart: each as it was before it learned anything, which is all that the others may go by.
  std::vector<Arm> untaught_;
  std::map<Strings, size_t> arm_of_;
  std::vector<double> arm_weights_;
  Strings unknown_passes_;
  Strings shy_passes_;
  int64_t seeds_ = 0;
  std::map<Feature, double> control_failures_;
  int64_t planned_ = 0;
  size_t surveys_ = 0;
  /// By source. Patterns named `a/1` and `a/2` are of one family, and tend to fire the same passes.
  std::vector<size_t> family_of_;
  /// By source: how much a perturbation has to choose from.
  std::vector<double> size_of_;
  /// The order in which surveys go through the sources.
  std::vector<size_t> survey_order_;
};

}  // namespace irvet
