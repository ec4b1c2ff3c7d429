#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "passes/foreign/target.h"

namespace irvet {

/// A module of a hosted family, in a build that irvet only watches.
struct WatchedModule {
  /// The conditions that it breaks.
  Strings unmet;
  /// In the text form and as the family saves it. Both are empty if it is not to be compared.
  std::string lifted;
  std::string saved;
};

/// What one pass was seen to do.
struct WatchedPass {
  std::string name;
  /// Its contract, with conditions by name.
  Strings needs;
  Strings ensures;
  Strings preserves;
  std::string numerics;
  Strings waives;
  WatchedModule before;
  WatchedModule after;
  /// `well-formed` or `no-crash`, with what was seen, if it left no module to judge.
  std::string failure;
  std::string failure_detail;
};

struct WatchedVerdict {
  std::string verdict;
  bool held = false;
  bool was_compared = false;
  std::string property;
  /// For the order of passes, the one that lost what a later one needs.
  std::string culprit;
  std::string detail;
  std::string report;
};

/// Judges the passes of a user's own build one by one, by replaying each through `test_pipeline`.
class Watch {
 public:
  /// The family is one that irvet ships.
  Watch(std::string family, WorkerOptions workers);
  ~Watch();

  WatchedVerdict judge(const WatchedPass& pass);
  /// Notes what a pass that runs no others has done to the conditions, so that it can be blamed for a later one's need.
  void note(const std::string& pass, const Strings& unmet_before, const Strings& unmet_after);

 private:
  class LateRuntime;
  struct Change {
    std::string pass;
    Strings unmet;
  };

  std::string family_;
  std::unique_ptr<LateRuntime> runtime_;
  /// The first is the input.
  std::vector<Change> changes_;
};

}  // namespace irvet
