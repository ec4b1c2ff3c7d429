#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "generators/program/swarm.h"
#include "verifier/check/check.h"
#include "verifier/ops/proposal.h"
#include "verifier/support/limits.h"

namespace irvet {

/// One run at which a generated program is known to be valid.
struct Witness {
  SizeMap sizes;
  /// The named sizes that become unknown dims when the program is finished.
  std::set<std::string> hidden;
  /// By parameter name: inputs that steer operators, so that no other value is known to fit.
  std::map<std::string, Tensor> inputs;
};

/// A program under construction. It takes only bindings that are well-typed, valid at the witness, small, and within
/// the constraints, and refuses others with a TypeError.
class Draft {
 public:
  Draft(Random& draws, const Vocabulary& words) : random(draws), vocabulary(words), swarm(draws, words) {}

  Random& random;
  const Vocabulary& vocabulary;
  Swarm swarm;
  /// Take conditions that only a run can settle, and results of unknown rank. Whoever finishes the program runs it.
  bool trusting = false;
  /// Take only operators that this edition of the family can express, unless it is 0.
  int edition = 0;
  /// As `Recipe::is_mutant`.
  bool is_mutating = false;

  /// Main so far. It lacks the bindings of blocks that are still open.
  Function& function() { return function_; }
  /// The other functions, and the data types.
  const Module& module() const { return module_; }
  void set_module(Module module) { module_ = std::move(module); }
  const Witness& witness() const { return witness_; }
  /// By value, since adding a variable moves the table.
  Type type(Var var) const { return function_.type(var); }
  /// The tensors that may be built on here, oldest first. Each has a rank.
  const Vars& scope() const { return scope_; }
  /// The bindings of the innermost open block.
  const std::vector<Binding>& bindings() const { return open_.empty() ? function_.body.bindings : open_.back(); }
  size_t depth() const { return open_.size(); }
  /// The bindings so far at any depth, constants aside.
  int op_count() const { return op_count_; }

  /// The dim's size at the witness.
  int64_t size(const Dim& dim) const;
  /// Refuses a shape that is far too large, before a tensor of it is made.
  Sizes sizes(const Shape& shape) const;
  int64_t draw_size(int64_t at_least);
  /// The swarm's large size, as the constraints allow it, or 0.
  int64_t large_size() const;
  /// A named size that has this value at the witness: a new one, or one that is in use.
  Dim name_size(int64_t size);
  /// Brings in a pattern's own named size, unless the name is in use.
  void declare_size(const std::string& name, int64_t size, bool hidden);
  Shape draw_shape(int min_rank, int max_rank);
  DType draw_dtype(DTypeSet among);
  Tensor draw_constant(DType dtype, Sizes shape, Domain domain = Domain::Any);

  /// A new parameter of main. Dims that a parameter cannot have take their size at the witness.
  Var input(DType dtype, Shape shape);
  /// A new parameter that every run gives this value.
  Var pinned_input(const Tensor& value);
  Var input_with_default(const Tensor& value);
  /// A constant that later operators may share.
  Var constant(Tensor value);
  /// A constant for one purpose, such as axes or a bound.
  Var private_constant(Tensor value);
  Var list(const Sizes& values) { return private_constant(Tensor::list(values)); }
  Var scalar(DType dtype, double value) { return private_constant(Tensor::scalar(dtype, value)); }
  /// A value of this type: one in scope, else a new constant with that chance, else a new input.
  Var value_of(DType dtype, const Shape& shape, double constant_chance, Domain domain = Domain::Any);

  /// Adds a binding, with new results if it has none.
  Vars place(Binding binding);
  /// A standard operator with one result.
  Var emit(std::string_view op, Vars operands, Attrs attrs = {});
  /// Puts a variable in scope as the newest, if it can be built on.
  void offer(Var var);

  /// The block that `fill` emits, whose results it returns.
  Block block(Vars params, const std::function<Vars()>& fill);

  /// Runs `step`, and undoes all that it added if it returns false or is refused.
  template <class Step>
  bool attempt(const Step& step) {
    const Mark before = mark();
    try {
      if (step()) return true;
    } catch (const TypeError&) {
      // A refusal is an ordinary answer to a random proposal.
    } catch (const PastLimit&) {
      // So is a long vector that is taken for a shape.
    }
    undo(before);
    return false;
  }

  /// Ends the current attempt.
  [[noreturn]] static void refuse(const std::string& why);

 private:
  struct Mark {
    size_t vars, params, depth, bindings, scope;
    int op_count;
    Module module;
  };
  Mark mark() const;
  void undo(const Mark& mark);
  std::vector<Binding>& open_bindings() { return open_.empty() ? function_.body.bindings : open_.back(); }
  Var new_param(Type type);
  void check_operator(const Binding& binding) const;
  void check_result(const Type& type) const;

  Function function_;
  Module module_;
  std::vector<std::vector<Binding>> open_;
  Vars scope_;
  Witness witness_;
  int op_count_ = 0;
};

/// Whether the two shapes are equal for all sizes.
bool same_shape(const Shape& a, const Shape& b);

}  // namespace irvet
