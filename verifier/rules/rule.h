#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "verifier/numerics/numerics.h"
#include "verifier/ops/op.h"
#include "verifier/rules/expression.h"

// Rewrite rules as data. docs/proofs.md has their syntax. A rule's Vars index its own table of names.
namespace irvet {

/// A number that takes the dtype of its place.
struct Literal {
  enum class Kind : uint8_t { Number, Lowest, Highest };
  Kind kind = Kind::Number;
  double number = 0;

  /// As a scalar. Nothing if the dtype has no such value.
  std::optional<Tensor> in(DType dtype) const;
};

struct RuleAttr {
  const AttrSpec* spec = nullptr;
  /// In a pattern: the name that takes the attribute's value, whatever it is. Without one it must equal `value`.
  std::optional<size_t> binds;
  Expression value;
};

/// A tensor operator with one result, or a constant.
struct RuleBinding {
  Var result;
  /// Null for a constant.
  const Op* op = nullptr;
  Vars operands;
  /// In a pattern, the attributes that are not listed have their defaults.
  std::vector<RuleAttr> attrs;

  /// What each element of the constant is.
  std::optional<Literal> fill;
  /// Outside a pattern: the dtype of a scalar that has a `fill`, or else the elements of an i64 constant.
  Expression contents;
};

struct RuleBlock {
  std::vector<RuleBinding> bindings;
  Var result;
};

struct RuleVar {
  std::string name;
  /// It may stand for an operand that is left out.
  bool optional = false;
};

struct Rule {
  std::string name;
  /// Exact or Rounding.
  Numerics licence = Numerics::Exact;
  std::vector<RuleVar> vars;
  size_t attribute_count = 0;

  /// Its result is the last binding's. An operand that it does not bind matches any tensor.
  RuleBlock pattern;
  /// The guard, which fails unless all of it is known to hold: conditions on types and attributes, and blocks that
  /// compute, from the pattern's constants, a tensor that is all true.
  std::vector<Expression> conditions;
  std::vector<RuleBlock> tests;
  RuleBlock replacement;

  /// Whether some expression asks for a dtype.
  bool reads_dtypes = false;

  /// The binding of a variable in any of the blocks, or null for an input.
  const RuleBinding* definition(Var var) const;
  /// All of `conditions`.
  Cond guard(const Scope& scope) const;
  /// A scope in which nothing is bound yet.
  Scope empty_scope() const { return {Types(vars.size()), std::vector<RuleValue>(attribute_count)}; }
};
using Rules = std::vector<Rule>;

/// The operator and attributes of a rule's binding, with the rule's variables as operands. Nothing if an attribute is
/// not known. Names that it binds have their values in the scope already.
std::optional<Binding> resolve(const RuleBinding& binding, const Scope& scope);

/// The type of a constant of a guard or replacement, with its contents, which may be symbolic. None if they are not
/// known.
Type constant_type(const RuleBinding& binding, const Scope& scope);

/// An i64 vector or scalar that holds these values: a constant, if they all are.
Type integers_type(bool is_scalar, const Shape& values);

/// The types of the binding's operands.
Types operand_types(const RuleBinding& binding, const Scope& scope);

/// Throws InputError, with the nearest name, unless one of the rules has this one.
void require_rule(const Rules& rules, std::string_view name);

/// The rules of a file. Throws InputError, with line and column. Operators are shared with the registry.
Rules parse_rules(std::string_view text, std::string_view origin, const OpRegistry& ops = standard_ops());

}  // namespace irvet
