#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>

#include "verifier/proofs/index_maps.h"
#include "verifier/proofs/witness.h"

namespace irvet {

/// Proves the instances of one rule, for all sizes and values.
class InstanceProver {
 public:
  InstanceProver(const Rule& rule, const SolverOptions& options) : rule_(rule), options_(options) {}

  /// Whether there may be sizes at which the rule applies to the instance.
  bool may_apply(const Instance& instance) { return satisfiable(instance.assumed) != Satisfiable::No; }

  /// Each throws Unsupported, with the reason, unless it proves its claim or finds a witness.
  std::optional<Counterexample> prove_shapes(const Instance& instance);
  /// The shapes are proved.
  std::optional<Counterexample> prove_values(const Instance& instance);

  /// The ways in which values were proved, such as `index maps`.
  const std::set<std::string>& methods() const { return methods_; }
  /// How many different questions about sizes were asked, as a measure of work that is the same on every machine.
  int64_t questions() const { return std::ssize(answers_); }

 private:
  /// Any one element of the result, on one side of each Concat and Pad.
  struct Case {
    const Instance& instance;
    Index index;
    Conds assumed;
    /// That the index's offset is that of its coordinates. It is nonlinear, so it is assumed only at need.
    Cond offset_fits = true;
  };

  Satisfiable satisfiable(const Conds& conditions);
  bool follows(const Conds& assumed, const Cond& claim);
  std::optional<Counterexample> prove_case(Case& place, Choices& sides);
  std::vector<size_t> classify(const Case& place, const std::vector<Read>& reads);
  std::optional<Counterexample> confirm(const Instance& instance, RunSetup setup) const;
  std::optional<Counterexample> confirm_values(const Case& place, const std::vector<Read>& reads,
                                               const std::vector<Tensor>& values);

  const Rule& rule_;
  const SolverOptions& options_;
  /// Instances that differ only in dtypes ask the same.
  std::unordered_map<std::string, Satisfiable> answers_;
  std::set<std::string> methods_;
};

}  // namespace irvet
