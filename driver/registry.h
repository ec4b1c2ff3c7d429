#pragma once

#include <vector>

#include "generators/generator.h"
#include "passes/builtin/builtin.h"

namespace irvet {

/// All that irvet knows by name. It starts with irvet's own, and a project adds to it and hands it to `irvet::main`.
struct Registry {
  OpRegistry ops = standard_ops();
  Passes passes = builtin_passes();
  /// Claims about one program, which a contract in `irvet.toml` may name.
  Conditions conditions = named_conditions();
  /// Claims about a pair, to which every pass is held.
  std::vector<PairProperty> properties;
  /// Planted as well as the standard ones.
  std::vector<Pattern> patterns;
};

}  // namespace irvet
