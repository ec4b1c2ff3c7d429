#pragma once

#include <map>
#include <optional>
#include <string>

#include "verifier/eval/value.h"
#include "verifier/proofs/instance.h"

// Runs a rule for real: an instance becomes a program, which goes through the matcher and the evaluator.
namespace irvet {

/// A larger leaf is not run.
inline constexpr int64_t kMaxWitnessElements = 1 << 20;

/// A program that a rule gets wrong.
struct Counterexample {
  Module before;
  Module after;
  Inputs inputs;
  /// `well-typed`, `runs`, `same-dtypes`, `same-shapes` or `same-values`.
  std::string property;
  std::string difference;
};

struct RuleRun {
  /// The rule applied, and the original gave some elements.
  bool counts = false;
  std::optional<Counterexample> witness;
};

struct RunSetup {
  /// A name that it lacks is 1.
  SizeMap sizes;
  /// By leaf. A leaf that it lacks gets random elements.
  std::map<Var, Tensor> contents;
  /// The program's inputs have unknown dims, not constants.
  bool hides_sizes = false;
  /// The solver has shown that ONNX specifies the original's value, so even a NaN must stay.
  bool is_specified = false;
};

RuleRun run_rule(const Rule& rule, const Instance& instance, const RunSetup& setup, Random& random);

/// The leaf's shape at these sizes.
Sizes leaf_sizes(const Instance& instance, Var leaf, const SizeMap& sizes);

/// Small random sizes at which the instance's assumptions hold.
std::optional<SizeMap> draw_sizes(const Instance& instance, Random& random);

}  // namespace irvet
