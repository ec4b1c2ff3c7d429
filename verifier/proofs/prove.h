#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "verifier/proofs/witness.h"
#include "verifier/solver/smt.h"

namespace irvet {

enum class RuleVerdict : uint8_t {
  Proved,        ///< Shapes, dtypes and values, as far as `RuleProof` says.
  Tested,        ///< Something was not proved, and no run showed a fault.
  Inconclusive,  ///< No program was found to which it applies.
  Refuted,       ///< A run shows a fault.
};

std::string_view to_text(RuleVerdict verdict);

struct ProveOptions {
  /// Prove up to this rank. By default up to 4, or as far as a fixed amount of work reaches.
  std::optional<int64_t> max_rank;
  /// How many random programs each rule is also run on.
  int64_t tests = 100;
  uint64_t seed = 0;
  SolverOptions solver;
};

struct RuleProof {
  RuleVerdict verdict = RuleVerdict::Proved;

  /// What is proved holds at all sizes, for inputs of up to this rank and lists of up to this length,
  int64_t max_rank = 0;
  /// where the pattern's first input has one of these dtypes,
  DTypeSet dtypes;
  /// and with these further limits, such as `steps of 1, -1, 2 and -2`.
  Strings limits;

  /// Dtypes count as shapes here.
  bool shapes_proved = false;
  /// How the values were proved. Empty if they were not.
  Strings value_methods;
  /// Why something was not proved.
  std::string gap;

  /// The random programs that it was run on. They reach higher ranks than the proof.
  int64_t tests = 0;
  std::optional<Counterexample> witness;
};

/// The result depends only on the rule and the options.
RuleProof prove(const Rule& rule, const ProveOptions& options = {});

}  // namespace irvet
