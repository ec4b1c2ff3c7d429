#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "properties/runtime.h"
#include "properties/verdict.h"
#include "verifier/check/check.h"
#include "verifier/numerics/numerics.h"
#include "verifier/solver/same_shapes.h"

namespace irvet {

using PropertyNames = std::set<std::string, std::less<>>;

/// A user's claim about a pair, to which every pass is held as it is to the universal ones.
struct PairProperty {
  std::string name;
  std::string summary;
  /// What is wrong, if anything. Both programs are valid and typed.
  std::function<std::optional<std::string>(const Module& before, const Module& after)> fault;
};

/// Among the waived: `same-shapes` does not cover an input of indices whose rows are empty, as a sentence of no tokens.
inline constexpr std::string_view kEmptyTokens = "empty-tokens";

struct JudgeOptions {
  Numerics numerics = Numerics::Rounding;
  /// Universal properties that are not checked. Waiving `same-interface` leaves values compared where parameters and
  /// results can still be matched.
  PropertyNames waived;
  /// The contract's own conditions, asked once shapes hold and before values are compared. Nothing means that they
  /// hold.
  std::function<std::optional<Judgement>(const Module& typed_after)> contract;
  /// The target's runtime, for `runs` and for values behind opaque nodes. It may be null.
  Runtime* runtime = nullptr;
  SolverOptions solver;
  RuntimeUse runtime_use = RuntimeUse::Full;
  /// Told before each set of inputs how many are done, and of how many.
  std::function<void(size_t, size_t)> on_inputs;
};

struct PairJudgement {
  Judgement judgement;
  /// Whether `after` is more than a renaming or reordering of `before`.
  bool changed = false;
  /// `after` with its types inferred afresh, if it is valid.
  std::optional<Module> typed_after;
  /// Of `same-shapes` alone.
  Judgement shapes;
};

/// Judges what a pass made of a valid, typed program, cheapest check first, and stops at the first violation.
/// `after` may be anything. The inputs are for `before`; `inputs_for` matches them to another program.
PairJudgement judge_pair(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                         const JudgeOptions& options = {});

/// Whether a pass's unchecked output is a valid program again, up to names and the order of independent bindings.
bool is_same_program(const Module& valid, const Module& other);

/// Inputs of `from` as inputs of `to`: matched by name where a parameter was dropped or moved, and cast where a
/// dtype was changed. Nothing if `to` needs one that `from` lacks, or does not take their shapes.
std::optional<Inputs> inputs_for(const Module& to, const Module& from, const Inputs& inputs);

}  // namespace irvet
