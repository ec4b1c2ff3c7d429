#pragma once

#include <map>
#include <string>

#include "verifier/rules/rule.h"

namespace irvet {

struct Rewritten {
  /// Not typed. Bindings that lost their last use are still there.
  Module module;
  /// How often each rule applied, by name.
  std::map<std::string, int> firings;
  /// Some replacement is ill-typed, or its type contradicts that of the value it replaces.
  bool is_suspect = false;
};

/// Goes once through a typed program, and replaces each binding by the first rule that matches there and whose guard
/// holds. Operands of a commutative operator match in either order. Nothing checks the rules: that is `prove`'s job.
/// A program in which nothing matched is returned as it is.
Rewritten apply_rules(const Module& module, const std::vector<const Rule*>& rules);

}  // namespace irvet
