#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "verifier/rules/expression.h"
#include "verifier/text/lexer.h"

namespace irvet {

/// The names of one rule so far. Positions are those of a Scope.
struct RuleNames {
  /// None for a variable whose block has ended.
  std::vector<std::optional<std::string>> vars;
  std::vector<std::pair<std::string, Sort>> attributes;
  bool reads_dtypes = false;
};

/// Reads one expression and checks its sorts. Precedence is C's.
Expression parse_expression(Lexer& lexer, RuleNames& names);

/// The same, for an expression that must have this sort.
Expression parse_expression(Lexer& lexer, RuleNames& names, Sort sort);

Expression constant_expression(Sort sort, RuleValue value);

}  // namespace irvet
