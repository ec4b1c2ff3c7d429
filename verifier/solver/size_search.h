#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "verifier/ir/dim.h"
#include "verifier/solver/smt.h"

// Sizes at which conditions hold: by the normal form if it can tell, then by trying a few, and only then by Z3.
namespace irvet {

using Conds = std::vector<Cond>;

struct FoundSizes {
  Satisfiable satisfiable = Satisfiable::Unknown;
  /// A value for each name in the conditions.
  SizeMap sizes;

  bool found() const { return satisfiable == Satisfiable::Yes; }
};

/// Any sizes at which all the conditions hold. None of them is unknown. The last is looked at first, so put the
/// likeliest contradiction there. `question` heads a dumped query.
FoundSizes find_sizes(const Conds& conditions, std::string_view question, const SolverOptions& options = {});

/// The same, with the least sum that the solver can reach.
FoundSizes smallest_sizes(const Conds& conditions, std::string_view question, const SolverOptions& options = {});

/// Like `find_sizes`, but without Z3, so it is quick and often does not know.
FoundSizes guess_sizes(const Conds& conditions);

bool all_hold(const Conds& conditions, const SizeMap& sizes);

/// Such as `M=1, N=70000`.
std::string to_text(const SizeMap& sizes);

}  // namespace irvet
