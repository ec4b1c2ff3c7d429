#pragma once

#include <optional>
#include <set>
#include <string>

#include "verifier/proofs/element_place.h"
#include "verifier/proofs/instance.h"
#include "verifier/proofs/witness.h"

namespace irvet {

/// Proves the instances of one rule, for all sizes and values.
class InstanceProver {
 public:
  InstanceProver(const Rule& rule, const SolverOptions& options);

  /// Whether there may be sizes at which the rule applies to the instance.
  bool may_apply(const Instance& instance) { return facts_.satisfiable(instance.assumed) != Satisfiable::No; }

  /// Each throws Unsupported, with the reason, unless it proves its claim or finds a witness.
  std::optional<Counterexample> prove_shapes(const Instance& instance);
  /// The shapes are proved.
  std::optional<Counterexample> prove_values(const Instance& instance);

  /// The ways in which values were proved, such as `index maps`.
  const std::set<std::string>& methods() const { return methods_; }
  /// How many different questions about sizes were asked, as a measure of work that is the same on every machine.
  int64_t questions() const { return facts_.questions(); }

 private:
  std::optional<Counterexample> prove_case(const Instance& instance, ElementPlace& place, Choices& sides);
  std::optional<Counterexample> confirm(const Instance& instance, RunSetup setup) const;
  std::optional<Counterexample> confirm_values(const Instance& instance, const ElementPlace& place,
                                               const std::vector<Read>& reads, const std::vector<Tensor>& values);

  const Rule& rule_;
  const SolverOptions& options_;
  /// Instances that differ only in dtypes ask the same.
  SizeFacts facts_;
  std::set<std::string> methods_;
};

}  // namespace irvet
