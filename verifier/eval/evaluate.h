#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "verifier/eval/value.h"
#include "verifier/numerics/arithmetic.h"

namespace irvet {

/// One call that is under way.
struct StackFrame {
  const Function* function = nullptr;
  /// The binding that it is at.
  const Binding* binding = nullptr;
  /// By variable id. None for a variable that is not bound now.
  const Values* values = nullptr;
};

/// Where the evaluator has paused. It is valid during the hook's call only.
struct Pause {
  const Function& function;
  const Binding& binding;
  /// Outermost first. A tail call replaces its caller's frame.
  std::vector<StackFrame> stack;
};

/// What a `debug` binding shows its hook.
struct DebugEvent {
  Pause pause;
  /// The binding that made the operand, or null if that is a parameter.
  const Binding* expression = nullptr;
  Value value;
};

struct EvalOptions {
  ArithmeticOptions arithmetic;
  /// How many bindings and loop iterations may run.
  int64_t fuel = 20'000'000;
  /// How deep calls that are not tail calls may nest.
  size_t max_call_depth = 100'000;
  /// Called at each `debug`. An exception from a hook ends the run and reaches the caller.
  std::function<void(const DebugEvent&)> on_debug;
  /// Called before each binding.
  std::function<void(const Pause&)> on_step;
  /// Called with each result of a constant or tensor operator, which it may replace. Unlike the other two, it does not
  /// keep dead values alive.
  std::function<void(const Function&, Var, Array&)> on_value;
  /// Called when a branch or an iteration begins.
  std::function<void(const Block&)> on_block;
  /// Gives the results of an opaque node, or of an operator that draws random numbers, from its operands. Nothing
  /// leaves the binding to the evaluator. It may throw what a kernel may.
  std::function<std::optional<Values>(const Function&, const Binding&, const Values&)> stand_in;
  /// By position: plain values for those of main's parameters that are containers.
  Values containers;
};

enum class EvalStatus : uint8_t {
  Done,
  Failed,       ///< The program is at fault, on these inputs: shapes that do not fit, an index out of range.
  Undecided,    ///< In a bounded run, rounding could change a branch, a shape or an index.
  OutOfFuel,    ///< Or out of call depth.
  OutOfMemory,  ///< A tensor could not be allocated.
  Unsupported,  ///< It reached an opaque node.
};

/// One `debug` that ran.
struct Effect {
  std::string label;
  Value value;
};

struct Evaluation {
  EvalStatus status = EvalStatus::Done;
  /// Why it is not done.
  std::string message;
  /// Closures among them point into the module.
  Values results;
  std::vector<Effect> effects;
  /// The fuel that it used.
  int64_t steps = 0;

  bool done() const { return status == EvalStatus::Done; }
  /// The results of a concrete run that is done, with tuples and data flattened to their tensors.
  std::vector<Tensor> tensors() const;
};

/// Runs main of a valid program. Throws InputError if the inputs do not fit its parameters.
Evaluation evaluate(const Module& module, const Inputs& inputs, const EvalOptions& options = {});

/// Runs one tensor operator, with a null for each operand that is left out. Throws TypeError, RunError, Undecided
/// or OutOfMemory.
std::vector<Array> evaluate_op(const Binding& binding, std::span<const Array* const> operands, const Arithmetic& math);

/// The named sizes that the inputs fix. Throws InputError if they do not fit main's parameters.
SizeMap bind_sizes(const Function& main, const Inputs& inputs);

}  // namespace irvet
