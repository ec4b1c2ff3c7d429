#pragma once

#include <string>
#include <vector>

#include "passes/builtin/common.h"

// Faulty passes, each modelled on a bug report against a real optimizer.
namespace irvet::faults {

struct Fault {
  int number = 0;
  /// The properties through which it can show.
  Strings properties;
  PassPtr pass;
};
using Faults = std::vector<Fault>;

/// Faults in a rule for tensor operators.
Faults rule_faults();
/// Faults in the handling of uses, scopes and functions.
Faults structure_faults();

/// A pass of one rule.
inline PassPtr pass_of(std::string name, Rewriter::Rule rule, Contract contract = {}) {
  const auto transform = [rule = std::move(rule)](const Module& module, PassContext&) { return rewrite(module, rule); };
  return module_pass(std::move(name), transform, std::move(contract));
}

/// Adds a binding without the builder's type check, as a pass on a foreign IR would.
inline Var emit_unchecked(Rewriter& rewriter, std::string_view op, Vars operands, Attrs attrs, const Type& type) {
  const Var result = rewriter.new_var(type.plain());
  rewriter.append({standard_op(op), std::move(operands), std::move(attrs), {result}});
  return result;
}

}  // namespace irvet::faults
