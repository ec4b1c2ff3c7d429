#include <fmt/core.h>

#include "verifier/ir/dim_expr.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

std::string name_text(const std::string& name) {
  const bool reserved = name == "min" || name == "max" || name == "ite" || name == "true" || name == "false";
  return reserved ? in_quotes(name) : word_or_quoted(name);
}

std::string operand_text(const Dim& dim) {
  const Atom* atom = as_atom(dim);
  const bool bare = dim.is_constant() ? dim.value() >= 0 : atom != nullptr && atom->kind != AtomKind::Div;
  return bare ? to_text(dim) : "(" + to_text(dim) + ")";
}

std::string atom_text(const Atom& atom) {
  switch (atom.kind) {
    case AtomKind::Name:
      return name_text(atom.name);
    case AtomKind::Div:
      return operand_text(atom.left) + "//" + operand_text(atom.right);
    case AtomKind::Min:
      return fmt::format("min({},{})", to_text(atom.left), to_text(atom.right));
    case AtomKind::Max:
      return fmt::format("max({},{})", to_text(atom.left), to_text(atom.right));
    case AtomKind::Ite:
      break;
  }
  return fmt::format("ite({},{},{})", to_text(atom.condition), to_text(atom.left), to_text(atom.right));
}

void append_term(std::string& text, const Term& term) {
  const bool leading_minus = text.empty() && term.coefficient < 0;
  if (term.coefficient < 0 || !text.empty()) text += term.coefficient < 0 ? '-' : '+';
  const int64_t magnitude = std::abs(term.coefficient);
  const bool stands_alone = magnitude == 1 && term.factors.size() == 1 && !leading_minus;
  if (magnitude != 1) text += fmt::format("{}*", magnitude);
  for (const AtomPtr& factor : term.factors) {
    const bool bare = factor->kind != AtomKind::Div || stands_alone;
    text += bare ? atom_text(*factor) : "(" + atom_text(*factor) + ")";
    text += '*';
  }
  text.pop_back();
}

void append_constant(std::string& text, int64_t constant) {
  if (constant == INT64_MIN) {
    // Its magnitude is not a number that the lexer's callers can read.
    text += fmt::format("{}-1", INT64_MIN + 1);
  } else if (text.empty()) {
    text += fmt::format("{}", constant);
  } else if (constant != 0) {
    text += fmt::format("{:+}", constant);
  }
}

/// With negative terms moved to the right: `N<=M+1`.
std::string comparison_text(const CondExpr& expr, std::string_view relation) {
  std::string left;
  std::string right;
  for (const Term& term : expr.subject.expr()->terms) {
    append_term(term.coefficient > 0 ? left : right, {std::abs(term.coefficient), term.factors});
  }
  append_constant(right, expr.bound);
  return fmt::format("{}{}{}", left, relation, right);
}

std::string junction_text(const CondExpr& expr, std::string_view connective) {
  std::string text;
  for (const Cond& part : expr.parts) {
    if (!text.empty()) text += connective;
    text += part.expr()->kind == CondKind::Or ? "(" + to_text(part) + ")" : to_text(part);
  }
  return text;
}

}  // namespace

std::string to_text(const Dim& dim) {
  if (dim.is_unknown()) return "?";
  std::string text;
  if (dim.expr() != nullptr) {
    for (const Term& term : dim.expr()->terms) append_term(text, term);
  }
  append_constant(text, dim.is_constant() ? dim.value() : dim.expr()->constant);
  return text;
}

std::string to_text(const Cond& condition) {
  const CondExpr* expr = condition.expr();
  if (expr == nullptr) return condition.is_true() ? "true" : "false";
  switch (expr->kind) {
    case CondKind::Equal:
      return comparison_text(*expr, "==");
    case CondKind::NotEqual:
      return comparison_text(*expr, "!=");
    case CondKind::AtMost:
      return comparison_text(*expr, "<=");
    case CondKind::AtLeast:
      return comparison_text(*expr, ">=");
    case CondKind::And:
      return junction_text(*expr, "&&");
    case CondKind::Or:
      return junction_text(*expr, "||");
    case CondKind::Unknown:
      break;
  }
  return "?";
}

}  // namespace irvet
