#pragma once

#include <optional>
#include <vector>

#include "passes/blame.h"
#include "passes/context.h"

namespace irvet {

/// Follows one run of a pipeline: checks each pass as it goes, and remembers enough to say whose fault a failure is.
/// PassContext::run and test_pipeline are its public faces. Whatever ends the run is thrown as PipelineFailure.
class Referee {
 public:
  /// Checks the contracts' conditions, and that each result is valid.
  Referee(PassContext& context, Module input);
  /// Also holds every pass to the universal properties, on these inputs.
  Referee(PassContext& context, Module input, const std::vector<Inputs>& inputs, const TestOptions& test);

  /// Runs a whole pipeline, and checks that it has not drifted.
  PipelineOutcome run_pipeline(const Passes& pipeline);

  /// Runs one pass or Sequential on the current program, between its checks. Gives the result typed.
  Module supervise(const Pass& pass, const Module& before);

 private:
  /// A pass that has run, other than a Sequential.
  struct Step {
    const Pass* pass = nullptr;
    Module before;
    Module after;
    bool changed = false;
  };

  void check_needs(const Pass& pass, const Module& before);
  [[noreturn]] void blame_need(const Pass& pass, const Condition& need, const Holds& holds, const Module& before);
  /// What the contract says of the output.
  Observations observe_promises(const Pass& pass, const Module& before, const Module& after) const;
  Observations observe_properties(const Pass& pass, const Module& before, const Module& after) const;
  Module run_sequential(const Pass& pass, const Passes& children, const Module& before);
  Module run_checked(const Pass& pass, const Module& before);
  Module run_tested(const Pass& pass, const Module& before);
  Module transform_or_blame(const Pass& pass, const Module& before);
  void check_deterministic(const Pass& pass, const Module& before, const Module& after);
  void check_idempotent(const Pass& pass, const Module& before, const Module& after);
  void check_drift();

  bool is_waived(const Pass& pass, std::string_view property) const;
  JudgeOptions judge_options(const Pass& pass) const;
  std::vector<Inputs> inputs_of(const Module& program) const;
  /// Keeps what was seen of the pass, and ends the run if that is a violation.
  void record(Observations seen, const Pass& pass, const Module& before, const Module& after);
  [[noreturn]] void stop(Observations last, Culprit culprit, Strings blamed, const Module& before,
                         std::optional<Module> after = {});

  PassContext& context_;
  Module input_;
  const std::vector<Inputs>* inputs_ = nullptr;
  const TestOptions* test_ = nullptr;
  std::vector<Step> steps_;
  Observations observations_;
  PipelineOutcome outcome_;
};

}  // namespace irvet
