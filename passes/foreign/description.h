#pragma once

#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "families/family.h"
#include "generators/constraints.h"
#include "passes/pass.h"

// The reply to `describe`. python/irvet/targets/adapter.py is the other side.
namespace irvet {

/// What an adapter says of its target. Passes have the target's own names.
struct TargetDescription {
  std::string version;
  std::vector<PassInfo> passes;
  Strings group;
  Strings default_pipeline;
  /// Whether it runs any set of passes as one unit.
  bool runs_sets = false;
  /// Of a run with no pass.
  Contract control;
  /// What the target's usual call adds to the contracts of its passes.
  Contract of_default;
  /// Whether its passes are Python, and so may depend on the hash seed.
  bool in_python = false;
  Constraints constraints;
  /// Empty if the environment has none.
  std::string runtime_name;
  /// A second implementation, if the runtime is the target itself and so is worth testing. Else empty.
  std::string reference_name;
  bool has_slow_runtime = false;
  bool has_own_programs = false;
  /// The time that one call of it may take, over the usual.
  double slowness = 1;
  int cases_at_once = 1;
  /// Whether a run with no pass rewrites some programs.
  bool control_rewrites = false;
  /// The only operators that such a run may remove from live, straight-line code, if that is known.
  std::optional<Strings> control_removes;
};

/// `own` has the conditions that the worker checks. Any other is one of irvet's named ones.
TargetDescription read_description(const nlohmann::json& reply, const Conditions& own, Constraints of_family);

/// What a hosted family says of itself. Throws InputError for a name that irvet does not know.
Language read_language(const nlohmann::json& family, const OpRegistry& ops);

}  // namespace irvet
