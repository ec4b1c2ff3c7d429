#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "driver/campaign/messages.h"

namespace irvet {

/// Takes a violation to a finding in two steps, so that a repeat can be dropped after the cheap one.
class Triage {
 public:
  struct Hooks {
    /// Whether a shrink that is under way should end with what it has.
    std::function<bool()> should_stop;
    /// Hears now and then what a long shrink has so far, so that a kill would not lose it.
    std::function<void(const Finding&)> on_draft;
  };
  /// Where a case is from.
  struct Origin {
    int64_t case_index = -1;
    /// The file, if it was not generated.
    std::string model;
    /// Whether it may hold parts of a user's model.
    bool is_given = false;
    /// If it is known to have held, where.
    std::string held_on;
  };

  /// The precedent may be null. It is made before the case is first run, since a slow case wants a draft soonest.
  Triage(Trial& trial, const Precedent* precedent, Hooks hooks = {})
      : trial_(trial), precedent_(precedent), hooks_(std::move(hooks)) {}

  /// The violation, shrunk just far enough to guess its cause. For a gate, also one that it hides in the same case.
  std::vector<Hit> hits(Failure failure, const Origin& origin);
  /// Shrinks the hit in full, unless it comes to one of the keys that it lists.
  Resolved resolve(const Hit& hit);

  /// A hit that is not to be run again.
  static Hit unrepeatable(const Case& test_case, Strings blamed, const PassFailure& failure, const Origin& origin);

 private:
  Hit hit_of(const Failure& failure, Hit hit);
  std::optional<Failure> hidden_behind(const Failure& failure, const BugKey& found, const Hit& hit);
  std::optional<Failure> at_its_source(const Failure& failure);
  Past past_of(const Failure& failure);
  /// Shrunk, and with the fewest passes that the shrunk case needs.
  ShrunkFailure narrowed(const Failure& failure, const Hit& hit, bool structure_only);
  ShrinkOptions shrink_options(const Hit& hit, bool structure_only) const;
  Finding finding_of(const ShrunkFailure& reduction, const Hit& hit);
  void offer_draft(const Failure& failure, const Hit& hit);

  Trial& trial_;
  const Precedent* precedent_;
  Hooks hooks_;
  std::chrono::steady_clock::time_point next_draft_ = std::chrono::steady_clock::now() + std::chrono::seconds(1);
};

}  // namespace irvet
