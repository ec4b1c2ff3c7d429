#pragma once

#include <string_view>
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
  /// The texts that `add_ops` has taken, which a saved case carries with it.
  Strings ops_texts;

  /// Adds composite operators, and their bodies as patterns, since that is what a pass fuses. A text that it has
  /// already adds nothing. Throws InputError, located in the text.
  void add_ops(std::string_view text, std::string_view origin);
};

}  // namespace irvet
