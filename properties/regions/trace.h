#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "properties/values/cuts.h"
#include "verifier/eval/evaluate.h"

namespace irvet {

/// The position of a value in its trace, where operands come before results.
using ValueId = int;
inline constexpr ValueId kNoValue = -1;
using ValueIds = std::vector<ValueId>;

/// A tensor with its digest. Equal digests stand for equal bits.
struct Sample {
  Tensor tensor;
  uint64_t digest = 0;

  static Sample of(Tensor tensor) { return {tensor, tensor.digest()}; }
};
/// Nothing for an operand that is left out, or for a result that was not computed.
using Samples = std::vector<std::optional<Sample>>;

/// One use of an operator.
struct Step {
  const Function* function = nullptr;
  const Binding* binding = nullptr;
  ValueIds operands;
  ValueIds results;
};

/// One run of a program as straight-line code: its calls, the branches that it took and its loops are written out.
class Trace {
 public:
  struct Entry {
    std::string_view name;
    /// Null for an input or a constant.
    const Step* step = nullptr;
    /// It depends on no input and no random number.
    bool is_constant = false;
    /// It is a float, or depends on the elements of one that is not constant. All else is sizes, indices and the like.
    bool may_round = false;
    bool is_computed = false;
    DType dtype = DType::F32;
    Sizes shape;
    uint64_t digest = 0;
  };
  /// Gives each of the step's results its value with `set`.
  using Executor = std::function<void(const Step&)>;

  /// The cuts stand in for what the evaluator cannot run.
  Trace(const Module& program, const Inputs& inputs, Cuts& cuts, Numerics budget);
  Trace(const Trace&) = delete;
  Trace& operator=(const Trace&) = delete;

  /// Throws what a kernel may, and Unsupported for a program with closures, data types or effects, or too long a run.
  void run(const Executor& execute, int64_t fuel);

  const Entry& operator[](ValueId id) const { return entries_[id]; }
  ValueId size() const { return static_cast<ValueId>(entries_.size()); }
  const std::deque<Step>& steps() const { return steps_; }
  /// With tuples flattened.
  const ValueIds& outputs() const { return outputs_; }
  /// Main's results, from an array for each of the outputs.
  Values results(const std::vector<Array>& outputs) const;
  /// In order, the conditions and trip counts that rounding may have swayed.
  const Sizes& choices() const { return choices_; }
  const std::set<const Block*>& entered() const { return entered_; }

  /// A large value that is computed from constants is not kept, but computed again.
  Sample sample(ValueId id) const;
  Samples samples(const ValueIds& ids) const;
  void set(ValueId id, const Sample& sample);

  /// Whether the step draws random numbers.
  bool draws(const Step& step) const;
  /// The step's results for any operands.
  Samples compute(const Step& step, const Samples& operands) const;
  std::vector<std::optional<Array>> compute_bounds(const Step& step, std::span<const Array* const> operands) const;
  const Arithmetic& bounding() const { return bounding_; }

 private:
  class Unroller;
  /// What a variable holds: one value, or a tuple's fields.
  struct Held {
    ValueId id = kNoValue;
    std::vector<Held> fields;
  };

  const Module& program_;
  const Inputs& inputs_;
  EvalOptions concrete_;
  EvalOptions bounded_;
  Arithmetic bounding_;
  std::deque<Entry> entries_;
  std::deque<std::optional<Tensor>> tensors_;
  std::deque<Step> steps_;
  /// Those that stack a loop's values.
  std::deque<Binding> added_;
  std::vector<Held> results_;
  ValueIds outputs_;
  Sizes choices_;
  std::set<const Block*> entered_;
};

/// The steps that a value needs, in order, back to the values at which `stops` holds or that no step makes.
struct Cone {
  std::vector<const Step*> steps;
  /// Those values, in order.
  ValueIds leaves;
};
Cone cone_in(const Trace& trace, ValueId value, const std::function<bool(ValueId)>& stops);

}  // namespace irvet
