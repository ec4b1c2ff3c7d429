#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "passes/pass.h"
#include "properties/judge.h"

namespace irvet {

enum class Culprit : uint8_t {
  None,
  Input,  ///< A need failed, and already failed on the pipeline's input.
  Pass,   ///< A pass broke a property or its own contract.
  Order,  ///< A need failed, though every pass kept its contract.
  Drift,  ///< Each pass kept its budget, but a prefix of them left the loosest.
};

/// Flags that loosen or tighten the contract of every pass under test.
struct TestOptions {
  std::optional<Numerics> numerics;
  PropertyNames waived;
  /// Whether a pass that changed the program is run again, for `deterministic`.
  bool rerun = true;
  SolverOptions solver;
  /// The context to run in, with its settings and instruments. Null for a default one.
  PassContext* context = nullptr;
  RuntimeUse runtime_use = RuntimeUse::Full;
  std::vector<PairProperty> properties;
  InputOptions inputs;
};

struct PassRun {
  std::string name;
  bool changed = false;
  /// It was skipped or inconclusive, other than for being left out of a sample.
  bool undecided = false;
  /// It left the program as it was, but wrote it in another way. That is firing too.
  bool respelled = false;
};

struct PipelineOutcome {
  /// The worst of all. A need that fails on the input is a skip, whose site is the pass; one that the order breaks is a
  /// violation.
  Judgement judgement;
  Culprit culprit = Culprit::None;
  /// The pass at fault; or, for the order or a drift, the passes involved.
  Strings blamed;
  /// The passes that ran, in order, with Sequentials flattened.
  std::vector<PassRun> runs;
  /// What the blamed pass was given and what it returned. With no violation, the input and the final program, typed.
  /// `judgement.inputs` are for `before`.
  Module before;
  std::optional<Module> after;
  /// What a foreign pass returned, if that could not be lifted.
  std::shared_ptr<const Source> unlifted;
};

/// What PassContext::run throws when a contract is broken or a pass returns an invalid program.
class PipelineFailure : public Error {
 public:
  explicit PipelineFailure(PipelineOutcome failed) : Error(failed.judgement.detail), outcome(std::move(failed)) {}

  PipelineOutcome outcome;
};

/// Who is at fault, such as `the input` or `pass cse`.
std::string culprit_text(const PipelineOutcome& outcome);

/// Runs the passes on a valid, typed program, judges after each, stops at the first violation and says whose fault it
/// is. A gap of irvet's own is a skip or a tool error.
PipelineOutcome test_pipeline(const Passes& pipeline, const Module& program, const std::vector<Inputs>& inputs,
                              const TestOptions& options = {});

/// What programs must keep to so that the pipeline's needs hold: those that no earlier pass ensures.
/// Throws InputError if they contradict each other.
Constraints input_constraints(const Passes& pipeline);
/// The names of those needs.
std::set<std::string> input_needs(const Passes& pipeline);

/// Checks that each need is met by the input or ensured earlier, and is preserved since. If one is not, says which,
/// and suggests an order that works where there is one.
std::optional<std::string> check_order(const Passes& pipeline);
/// The same for the passes that a context selects. A typed `input` is asked for the needs that fall to it; with none,
/// they are taken to hold.
std::optional<std::string> check_order(const Passes& pipeline, const PassContext& context, const Module* input);

}  // namespace irvet
