#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "driver/registry.h"
#include "passes/foreign/target.h"

namespace irvet {

/// What a campaign tests, by the names of passes.
struct Suite {
  /// Each is tested as it is.
  std::vector<Strings> pipelines;
  /// For a group: its passes, which are also run in sampled orders.
  Strings pool;
};

/// Passes that their target runs as one unit. The name is `TARGET:{a+b}`.
struct PassSet {
  std::string target;
  /// Full names. With none, the target only loads and saves the program.
  Strings members;

  std::string name() const;
};

/// Finds passes by the names that the command line and case files use, and starts targets as they are needed.
/// Every lookup throws InputError for an unknown name, with the nearest known one.
class Catalog {
 public:
  explicit Catalog(Passes own_passes = builtin_passes(), WorkerOptions workers = {});
  Catalog(Registry registry, WorkerOptions workers);

  PassPtr find(const std::string& name);
  Passes find(const Strings& names);

  /// The names in a comma-separated list, with each group replaced by its default pipeline.
  Strings pipeline(const std::string& list);
  /// A group's passes, each alone and in its default pipeline; or else the list as one pipeline.
  Suite suite(const std::string& list);

  /// The pipeline, with each pass after those that prepare for it.
  Strings prepared(const Strings& pipeline);
  /// From now on the pass is held to this contract in place of its own.
  void set_contract(const std::string& name, Contract contract);

  /// The target that a pass comes from, or null for one that runs in this process.
  Target* target_of(const std::string& name);
  Target& target(const std::string& name);
  /// One of that family's that has been started, or null.
  const Target* open_target_of(const std::string& family) const;
  /// The name under which the pass's target is opened, or empty.
  std::string target_name(const std::string& name) const;
  /// The target whose `TARGET:kernels` this is, or null.
  const Target* kernels_named(const std::string& name);
  /// The set that the name stands for, if it is a `TARGET:{a+b}` or a target's whole pipeline.
  std::optional<PassSet> as_set(const std::string& name);
  /// The set of just these passes, if one target has them all and can run sets.
  std::optional<PassSet> set_of(const Strings& names);

  const Passes& own_passes() const { return registry_.passes; }
  const Registry& registry() const { return registry_; }
  const WorkerOptions& worker_options() const { return workers_; }

 private:
  PassPtr look_up(const std::string& name);
  bool is_target(const std::string& name) const;

  Registry registry_;
  WorkerOptions workers_;
  std::map<std::string, std::shared_ptr<Target>> targets_;
  std::map<std::string, PassPtr> found_;
};

/// The names in a comma-separated list, as they are written.
Strings names_in_list(const std::string& list);

Strings names_of(const Passes& passes);

}  // namespace irvet
