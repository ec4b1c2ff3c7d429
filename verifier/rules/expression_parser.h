#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "verifier/rules/rule.h"
#include "verifier/text/lexer.h"

namespace irvet {

/// The names of one rule or composite so far. Positions are those of a Scope.
struct RuleNames {
  /// None for a variable whose block has ended.
  std::vector<std::optional<std::string>> vars;
  std::vector<std::pair<std::string, Sort>> attributes;
  bool reads_dtypes = false;
  /// Whether some expression asks for a shape, a rank or the elements of a tensor.
  bool reads_shapes = false;
  /// A new word becomes the name of an integer.
  bool declares_sizes = false;
  /// How the error for any other new word begins.
  std::string_view unknown_name = "the pattern binds no attribute to";
};

/// Reads one expression and checks its sorts. Precedence is C's.
Expression parse_expression(Lexer& lexer, RuleNames& names);

/// The same, for an expression that must have this sort.
Expression parse_expression(Lexer& lexer, RuleNames& names, Sort sort);

/// A number, `lowest`, `highest`, `inf`, `nan`, `true` or `false`.
Literal parse_literal(Lexer& lexer);

Expression constant_expression(Sort sort, RuleValue value);

}  // namespace irvet
