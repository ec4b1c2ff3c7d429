#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"
#include "verifier/ops/proposal.h"

namespace irvet {

/// What a value's readers ask of its elements, directly or through operators that only move or cast them.
struct Role {
  Domain domain = Domain::Any;
  /// It gives axes, sizes, a trip count or the like.
  bool steers = false;
  /// It steers by naming axes.
  bool names_axes = false;
  /// The dims of the tables that it indexes.
  Shape tables;

  bool is_data() const { return !steers && tables.empty(); }
};

/// Whether an operand or attribute of this name holds axes.
inline bool names_axes(std::string_view name) { return name == "axis" || name == "axes"; }

/// By variable id, for a typed function.
std::vector<Role> find_roles(const Function& function);

/// The domain of each operand of a typed tensor operator, as its record asks for them.
std::vector<Domain> operand_domains(const Function& function, const Binding& binding);

}  // namespace irvet
