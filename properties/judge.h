#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "families/runtime.h"
#include "generators/inputs.h"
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

/// How hard the judge looks for inputs of its own.
enum class Search : uint8_t {
  None,
  /// One more run, at the constants against which the programs compare.
  Quick,
  /// Every source of inputs, and Z3.
  Thorough,
};

struct InputOptions {
  Search search = Search::None;
  /// No input outside them is run or proved.
  Ranges ranges;
  /// The sizes that a search keeps to.
  SizeMap sizes;
  /// How many of the first sets of inputs are the user's own, on which the original must run.
  size_t given = 0;
};

struct JudgeOptions {
  Numerics numerics = Numerics::Rounding;
  /// Universal properties that are not checked. Waiving `same-interface` leaves values compared where parameters and
  /// results can still be matched.
  PropertyNames waived;
  /// What the contract's own conditions say, asked once shapes hold and before values are compared.
  std::function<Observations(const Module& typed_after)> contract;
  /// The target's runtime, for `runs`, for opaque nodes and to confirm differences. It may be null.
  Runtime* runtime = nullptr;
  /// It may be null.
  FormatTools* tools = nullptr;
  SolverOptions solver;
  RuntimeUse runtime_use = RuntimeUse::Full;
  InputOptions inputs;
  /// Told before each set of inputs how many are done.
  std::function<void(int64_t)> on_inputs;
  /// Told how many of the original's operators have been matched on these inputs, if it is judged region by region.
  std::function<void(int64_t)> on_region;
  /// Whether to try no more inputs. Those that the user gave and that were not tried leave the values undecided.
  std::function<bool()> is_out_of_time;
  /// Whether to fill `Coverage::measured`, which takes more runs.
  bool measures = false;

  bool checks(std::string_view property) const { return !waived.contains(property); }
  /// Null unless there is one, and it may be used so far.
  Runtime* runtime_for(RuntimeUse use) const { return runtime_use >= use ? runtime : nullptr; }
};

/// What a verdict rests on. Only a thorough search fills all of it.
struct Coverage {
  /// Whether Z3 has shown that the property holds at all sizes, and for values at all inputs.
  bool shapes_proved = false;
  bool values_proved = false;
  /// The sets of inputs on which the programs were compared, and the values that each named size had in them.
  int64_t runs = 0;
  std::map<std::string, std::set<int64_t>> sizes;
  Strings branches_not_taken;
  Strings assumed;
  /// How the shapes differ for a sentence of no tokens, if that is waived and they do.
  std::string empty_tokens;
  /// How many of the runs were judged region by region.
  int64_t runs_by_regions = 0;
  /// Why irvet tried fewer inputs than it would have, if it did.
  std::string cut_short;
  /// On the inputs that show a violation, or else on the first that both programs ran on.
  Measurements measured;
};

struct PairJudgement {
  /// The verdict on the observations.
  Judgement judgement;
  Observations observations;
  /// Whether `after` is more than a renaming or reordering of `before`.
  bool changed = false;
  /// `after` with its types inferred afresh, if it is valid.
  std::optional<Module> typed_after;
  Coverage covered;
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
