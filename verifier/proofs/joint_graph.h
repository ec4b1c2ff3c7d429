#pragma once

#include <deque>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "verifier/ir/builder.h"
#include "verifier/proofs/index_maps.h"

namespace irvet {

/// Two programs as one straight line, in which what they compute alike is one variable. Calls are inlined, a branch is
/// a Where, and every dim is a constant or an expression in named sizes.
class JointGraph {
 public:
  /// Whether a value of the first program and one of the second are always the same.
  using Equality = std::function<bool(Var, Var)>;

  /// Over the parameters of this typed function, whose unknown sizes are named.
  explicit JointGraph(const Function& first);

  /// Adds what a program's results need, and gives those. An operator that cannot be traced becomes one with its
  /// like in the first program if `equal` says that their operands are. Throws Unsupported for loops, recursion,
  /// effects and random operators.
  Vars add(const Module& program, const Vars& arguments, const Equality& equal = {});

  /// They come first, so that a parameter's id is its position.
  const Vars& params() const { return builder_.function().body.params; }
  const Type& type(Var var) const { return builder_.function().type(var); }
  /// The operator that makes it, if that can be traced.
  const Binding* traced(Var var) const { return facts_[var.id].is_traced ? facts_[var.id].binding : nullptr; }
  bool is_shared(Var var) const { return facts_[var.id].uses == kBoth; }
  /// Whether tracing it reaches an operator of the second program that the first lacks.
  bool is_foreign(Var var) const { return facts_[var.id].is_foreign; }

 private:
  static constexpr int kBoth = 3;
  struct Facts {
    const Binding* binding = nullptr;
    bool is_traced = false;
    bool is_foreign = false;
    /// A bit for each program that computes it.
    int uses = 0;
  };
  using Scope = std::map<Var, Var>;

  Vars add_function(const Module& program, const Function& function, const Vars& arguments);
  Vars add_block(const Module& program, const Function& function, const Block& block, Scope& scope);
  Vars add_binding(const Module& program, const Function& function, const Binding& binding, Scope& scope);
  Vars add_operator(Binding binding, const Types& stated);
  std::optional<Vars> folded(const Binding& binding);
  const Binding* find_twin(const Binding& binding) const;
  const Binding* find_equal(const Binding& binding) const;
  Vars emit(Binding binding, const Types& stated);
  Vars used(const Binding& binding);

  Builder builder_;
  std::vector<Facts> facts_;
  std::deque<Binding> bindings_;
  std::unordered_multimap<uint64_t, const Binding*> by_content_;
  /// The first program's operators that cannot be traced, by their operation.
  std::unordered_map<uint64_t, std::vector<const Binding*>> untraced_;
  int programs_ = 0;
  int depth_ = 0;
  Equality equal_;
};

}  // namespace irvet
