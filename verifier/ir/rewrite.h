#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "verifier/ir/analysis.h"
#include "verifier/ir/builder.h"

namespace irvet {

/// The function being rebuilt by `rewrite`, with what a rule needs to know about the part before its binding.
class Rewriter : public Builder {
 public:
  /// Returns the variables that stand for the binding's results, having emitted what they need; or nothing, to keep
  /// it. The binding's operands and blocks are already rewritten.
  using Rule = std::function<std::optional<Vars>(Rewriter&, const Binding&)>;

  /// The binding that makes the variable, as rewritten, or null for a parameter. Emitting does not move it.
  /// It lacks its nested blocks.
  const Binding* definition(Var var) const;
  /// The definition, if it applies that operator.
  const Binding* definition(Var var, std::string_view op) const;
  /// The variable's value if it is a constant. Null for an operand that is left out.
  const Tensor* constant_value(Var var) const { return var ? function().type(var).constant() : nullptr; }
  /// The reads of the variable in the original, plus those of the variables that it has replaced.
  int uses(Var var) const;
  /// Whether a variable that was bound earlier can be read here: its block has not ended.
  bool in_scope(Var var) const;

  /// Emits a copy of a block's bindings with new variables, and with its parameters bound to the arguments.
  /// Returns the copy's results. `owner` has the block's variables: `function()`, or a callee.
  Vars splice(const Function& owner, const Block& block, const Vars& arguments);

  void append(Binding binding) override;

 private:
  friend std::optional<Function> rewrite(const Module&, const Function&, const Rule&);
  struct Facts {
    Var replacement;
    int uses = 0;
    bool out_of_scope = false;
    const Binding* definition = nullptr;
  };
  Rewriter(const Module& module, const Function& function, const Rule& rule);
  Facts& facts(Var var);
  Var replaced(Var var) const;
  Vars rewrite_bindings(const Block& block);
  void rewrite_binding(const Binding& original);

  const Rule& rule_;
  std::vector<Facts> facts_;
  std::deque<Binding> definitions_;
  bool changed_ = false;
};

/// Offers each binding of a typed function to the rule, in order, inner blocks first. Returns nothing if the rule
/// replaced none. Bindings that lose their last use stay; see remove_dead_bindings.
std::optional<Function> rewrite(const Module& module, const Function& function, const Rewriter::Rule& rule);

/// The same for every function. A module in which nothing changed is returned as it is.
Module rewrite(const Module& module, const Rewriter::Rule& rule);

}  // namespace irvet
