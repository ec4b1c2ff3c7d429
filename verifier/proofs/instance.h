#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verifier/proofs/choices.h"
#include "verifier/rules/rule.h"
#include "verifier/solver/size_search.h"

namespace irvet {

/// A rule at one choice of dtypes, ranks, attributes and axes. Its sizes, and the other integers that steer, are names.
struct Instance {
  Scope scope;
  /// By the rule's variables: the operator that makes it, with its attributes.
  std::vector<std::optional<Binding>> operations;
  /// The pattern's inputs and constants, in order of first use.
  Vars leaves;
  /// The largest of their ranks and list lengths.
  int64_t rank = 0;

  /// The pattern is valid, and the guard's conditions hold.
  Conds assumed;
  /// The replacement is valid, and has the type of what it replaces.
  Conds claimed;

  /// Why `assumed` and `claimed` are not the whole story, if they are not.
  std::string gap;
  /// Which options were tried, where there are too many to try them all.
  std::string limit;

  const Type& type(Var var) const { return scope.types[var.id]; }
};

/// Nothing if the rule cannot apply with these choices. Data inputs take the given dtypes.
std::optional<Instance> instantiate(const Rule& rule, Choices& choices, int64_t max_rank, DTypeSet dtypes = kAnyDType);

/// Whether the rule only moves elements and never looks at a dtype, so that one dtype can stand for all.
bool ignores_dtypes(const Rule& rule);

}  // namespace irvet
