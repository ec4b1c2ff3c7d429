#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "generators/constraints.h"
#include "properties/judge.h"

namespace irvet {

/// What a condition says of one program.
struct Holds {
  /// Proved, Violated or Inconclusive.
  Verdict verdict = Verdict::Proved;
  /// Why it fails or is not known.
  std::string detail;
};

/// A claim about one valid, typed program: a named property, or a user's predicate.
struct Condition {
  std::string name;
  std::string summary;
  std::function<Holds(const Module&)> check;
  /// Narrows the generator to programs that meet it. Without this, they are filtered.
  std::function<void(Constraints&)> steer;
};
using Conditions = std::vector<Condition>;

/// The named properties of one program, such as `no-control-flow`.
const Conditions& named_conditions();
/// Throws InputError, with the nearest name, if there is none.
Condition condition(std::string_view name);
Conditions conditions(std::initializer_list<std::string_view> names);
Condition predicate(std::string name, std::function<bool(const Module&)> holds);

/// Whether one of them has that name. Conditions with one name are one condition.
bool mentions(const Conditions& conditions, std::string_view name);

/// Throws InputError if there is no such kind.
Numerics numerics_named(const std::string& name);

/// What a pass declares. The default needs and ensures nothing.
struct Contract {
  /// Of its input.
  Conditions needs;
  /// Of its output, if the needs held.
  Conditions ensures;
  /// Of its output, if they held of its input.
  Conditions preserves;
  Numerics numerics = Numerics::Rounding;
  /// Universal properties that it does not promise.
  PropertyNames waives;
  /// Running it on its own output changes nothing.
  bool idempotent = false;
};

}  // namespace irvet
