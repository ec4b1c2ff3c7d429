#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "verifier/solver/shape_cases.h"

namespace irvet {

/// Runs a program on types instead of tensors, for `traced_cases`. Loops are in tracer_loops.cpp, and calls and
/// data in tracer_calls.cpp.
class Tracer {
 public:
  /// Where a rank depends on sizes the run takes the next of the `choices`, or appends a true one.
  Tracer(const Module& module, const SizeMap& sizes, std::vector<bool>& choices)
      : module_(module), sizes_(sizes), choices_(choices) {}

  ShapeCase trace();

 private:
  struct Variant;
  struct Traced {
    Type type;
    /// A hash of how the value is computed. That of a parameter of main is its position.
    uint64_t origin = 0;
    /// What a tuple, a function or a value of a data type can be, if that is known. Just one of them applies.
    std::shared_ptr<const std::vector<Variant>> variants;
  };
  using TracedList = std::vector<Traced>;

  struct Variant {
    Cond when = true;
    /// Or the arguments that a closure has bound.
    TracedList fields;
    std::string constructor;
    /// For a function value: its code, and for a lambda also the variables that were around it, and its own.
    const Function* function = nullptr;
    const Block* body = nullptr;
    TracedList captured;
    Var self;
  };

  struct Branch {
    Cond when;
    std::function<TracedList()> run;
  };

  /// A call that is under way.
  struct Call {
    const Block* body = nullptr;
    int open_branches = 0;
    /// In an induction: the arguments of any one level, and what the next is taken to give.
    std::optional<std::pair<TracedList, TracedList>> hypothesis;
  };

  using ConstraintList = std::vector<Constraint>;

  struct Frame {
    const Function& function;
    /// By variable id.
    TracedList vars;

    TracedList read(const Vars& which) const;
  };

  /// A block that runs only under some condition.
  struct Run {
    /// Nothing if it breaks a type rule.
    std::optional<TracedList> results;
    ConstraintList constraints;
  };

  /// What the induction over one loop works with.
  struct Loop {
    Frame& frame;
    const Binding& binding;
    uint64_t origin = 0;
    TracedList initial;
    /// A size that stands for any one iteration.
    Dim iteration;
  };

  static Types types_of(const TracedList& values);
  /// The type that is `a` where the condition holds, and `b` elsewhere.
  static Type either(const Cond& condition, const Type& a, const Type& b);

  TracedList run_block(Frame& frame, const Block& block, const TracedList& arguments);
  Run run_apart(const std::function<TracedList()>& run);
  /// Just one of the conditions holds.
  TracedList run_branches(const std::vector<Branch>& branches, uint64_t origin);
  TracedList run_binding(Frame& frame, const Binding& binding);
  Types run_tensor_op(const Binding& binding, const Types& operands);
  TracedList run_if(Frame& frame, const Binding& binding);
  /// Gives each unknown dim and condition a size of its own, so that two programs that compute alike agree on them.
  void name_unknowns(Types& types, size_t first_constraint, uint64_t origin);
  /// A hash of all that the shapes of an operator's results depend on.
  static uint64_t shape_origin(const Binding& binding, const TracedList& operands);
  /// For what the tracer does not follow: the type checker's types, and no knowledge of validity.
  TracedList give_up(const Frame& frame, const Binding& binding);

  TracedList run_composite(Frame& frame, const Binding& binding);
  TracedList run_variants(const Traced& value, const std::function<TracedList(const Variant&)>& run);
  TracedList run_match(Frame& frame, const Binding& binding);
  TracedList run_call(Frame& frame, const Binding& binding, const Variant& callee, TracedList arguments);
  TracedList enter(const Variant& callee, const TracedList& arguments, Call call);
  std::optional<TracedList> recurse(const Variant& callee, const TracedList& arguments, const Types& stated);
  void require_fit(const Types& stated, const TracedList& given);
  /// An origin that no other value has, in this program or another.
  uint64_t new_origin();

  TracedList run_loop(Frame& frame, const Binding& binding);
  std::optional<TracedList> unroll(const Loop& loop);
  Run run_iteration(const Loop& loop, const Types& carried);
  Dim trip_count(const Loop& loop, const TracedList& yielded) const;
  std::optional<Types> induct(const Loop& loop, const Run& first, const Dim& trips);
  void require_of_first(const Loop& loop, const Run& first, const Cond& runs);

  void require_where(const Cond& condition, const ConstraintList& constraints);
  /// The value of an integer or bool with one element.
  Dim number(const Traced& value) const;
  Dim run_time_size(uint64_t origin) const;
  /// Picks one side of an open condition for this case. Nothing where that cannot be done.
  std::optional<bool> choose(const Cond& condition);

  const Module& module_;
  const SizeMap& sizes_;
  std::vector<bool>& choices_;
  ShapeCase case_;
  std::vector<Call> calls_;
  int open_branches_ = 0;
  /// Of loops and inductions, in which a value stands for many.
  int loop_depth_ = 0;
  /// Bindings that may still be run, since calls and loops can multiply them without limit.
  int64_t fuel_ = 200'000;
};

}  // namespace irvet
