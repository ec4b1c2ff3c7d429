#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string_view>
#include <variant>
#include <vector>

#include "verifier/ir/attrs.h"
#include "verifier/ir/type.h"

// The expressions of a rule's guard and attributes. They compute on Dim and Cond, so the matcher and the prover
// share one meaning of them.
namespace irvet {

/// What an expression gives, known when it is parsed. Other is any attribute that can only be compared and passed on.
enum class Sort : uint8_t { Int, List, Bool, DType, Tensor, Other };

std::string_view to_text(Sort sort);
Sort sort_of(AttrKind kind);

/// No value means that it is not known, such as the shape of an unranked tensor. A DType is an Attr.
using RuleValue = std::variant<std::monostate, Dim, Shape, Cond, Type, Attr>;

RuleValue to_rule_value(const Attr& attr);
/// Nothing unless the value is known and constant.
std::optional<Attr> to_attr(const RuleValue& value, AttrKind kind);
Cond to_cond(const RuleValue& value);

/// What a rule's names stand for in one match.
struct Scope {
  /// By the rule's variables. None for an operand that is left out.
  Types types;
  /// By the rule's attribute names.
  std::vector<RuleValue> attributes;
  /// It stands for every program with these ranks, however that writes its dims.
  bool is_generic = false;
};

struct Expression {
  Sort sort = Sort::Int;
  std::function<RuleValue(const Scope&)> evaluate;
};

/// One signature of a function or operator. Each argument has a value when `apply` is called.
struct RuleFunction {
  std::string_view name;
  std::vector<Sort> parameters;
  Sort result = Sort::Int;
  std::function<RuleValue(std::span<const RuleValue>)> apply;
};

const std::vector<RuleFunction>& rule_functions();

}  // namespace irvet
