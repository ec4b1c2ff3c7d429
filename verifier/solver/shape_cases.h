#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verifier/check/check.h"
#include "verifier/solver/size_search.h"

// What the type rules say of a program, in the form that the solver compares.
namespace irvet {

/// A program's types at those sizes at which some conditions hold. Its cases cover all sizes between them.
struct ShapeCase {
  Conds when;
  /// It is valid where all of these hold. One may be false or unknown.
  std::vector<Constraint> constraints;
  /// Empty if a constraint is false.
  Types results;
};
using ShapeCases = std::vector<ShapeCase>;

/// The type checker's one case, with these sizes put in.
ShapeCases checked_cases(const Inference& program, const SizeMap& sizes = {});

/// Whether `traced_cases` could know more than the type checker.
bool is_worth_tracing(const Module& program);

/// Follows the flow of a typed program, where the type checker merges it: into calls and closures, through each
/// branch of an `if` or a `match`, and around loops and recursions by induction. A rank that depends on sizes makes
/// several cases.
///
/// A condition or trip count that is known only at run time gets a size of its own, named after the way it is
/// computed, so that two programs agree on it. For a parameter of main that is `steering_name`, and `sizes` may fix it.
ShapeCases traced_cases(const Module& program, const SizeMap& sizes = {});

std::string steering_name(size_t parameter);

}  // namespace irvet
