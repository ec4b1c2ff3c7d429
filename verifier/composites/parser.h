#pragma once

#include <map>
#include <memory>
#include <string>

#include "verifier/composites/definition.h"
#include "verifier/rules/expression_parser.h"

// The grammar of one composite. signature_parser.cpp reads up to the body, and body_parser.cpp the body.
namespace irvet::composite {

using PrivateOps = std::map<std::string, std::shared_ptr<const Op>, std::less<>>;

/// One definition, as far as it has been read.
struct Parse {
  Lexer& lexer;
  /// All that the lexer reads, after any byte order mark.
  std::string_view text;
  Op op;
  Composite definition;
  RuleNames names;

  std::optional<size_t> find_slot(std::string_view name) const;
  /// Fails at the token unless its name is free.
  size_t add_slot(const Token& name, Sort sort);
  size_t add_var(const std::string& name, bool is_list);

  /// A dtype, a name that stands for one, or an expression in brackets.
  Expression dtype();
  /// The value of an attribute: as a program would write it, or an expression.
  Expression attr_value(AttrKind kind);
};

void parse_signature(Parse& parse);
void parse_body(Parse& parse, const OpRegistry& ops, const PrivateOps& private_ops);

}  // namespace irvet::composite
