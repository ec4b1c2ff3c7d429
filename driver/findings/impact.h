#pragma once

#include "driver/findings/failure.h"

namespace irvet {

/// How much a bug matters to those who use the pass.
struct Impact {
  /// The target's usual call shows it.
  bool is_default = false;
  /// The result runs, and gives wrong values.
  bool is_silent = false;
  /// It needs nothing that real models seldom have.
  bool is_ordinary = false;
  /// Such things that it does need, as `an empty tensor`.
  Strings needs;

  /// Higher for one that matters more.
  int rank() const;
};

/// Reruns a shrunk failure without each unusual thing in it, and under the usual call.
Impact impact_of(Trial& trial, Failure failure);

/// Such as `silent, default, needs an empty tensor`. Empty if nothing is known.
std::string to_text(const Impact& impact);

}  // namespace irvet
