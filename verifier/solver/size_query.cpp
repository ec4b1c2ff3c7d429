#include "verifier/solver/size_query.h"

#include <fmt/core.h>

#include "verifier/support/error.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

std::string apply_to_all(std::string_view function, const std::vector<std::string>& operands) {
  return operands.size() == 1 ? operands.front() : fmt::format("({} {})", function, join(operands, " "));
}

}  // namespace

SizeMap SizeQuery::sizes(const SmtAnswer& answer) const {
  SizeMap sizes;
  for (const auto& [name, position] : positions_) sizes[name] = answer.values[position].bits;
  return sizes;
}

std::string SizeQuery::term(const Atom& atom) {
  if (atom.kind == AtomKind::Name) {
    const auto [entry, is_new] = positions_.try_emplace(atom.name, query_.unknowns.size());
    if (is_new) {
      const std::string symbol = query_.declare("Int");
      query_.comments.push_back(fmt::format("{} is the size {}", symbol, in_quotes(atom.name)));
      query_.require(fmt::format("(and (<= 0 {0}) (< {0} {1}))", symbol, kSizeLimit));
    }
    return query_.unknowns[entry->second].first;
  }
  const std::string left = term(atom.left);
  const std::string right = term(atom.right);
  if (atom.kind == AtomKind::Ite) return fmt::format("(ite {} {} {})", formula(atom.condition), left, right);
  // SMT-LIB's division rounds down only for a positive divisor.
  if (atom.kind == AtomKind::Div && bounds_of(atom.right).low >= 0) return fmt::format("(div {} {})", left, right);
  const std::string_view body = atom.kind == AtomKind::Div   ? "(ite (< b 0) (div (- a) (- b)) (div a b))"
                                : atom.kind == AtomKind::Min ? "(ite (<= a b) a b)"
                                                             : "(ite (<= a b) b a)";
  return fmt::format("(let ((a {}) (b {})) {})", left, right, body);
}

std::string SizeQuery::term(const Dim& dim) {
  ensure(!dim.is_unknown(), "the solver is given no unknown dim");
  if (dim.is_constant()) return smt_integer(dim.value());
  std::vector<std::string> summands;
  for (const Term& summand : dim.expr()->terms) {
    std::vector<std::string> factors;
    if (summand.coefficient != 1) factors.push_back(smt_integer(summand.coefficient));
    for (const AtomPtr& factor : summand.factors) factors.push_back(term(*factor));
    summands.push_back(apply_to_all("*", factors));
  }
  if (dim.expr()->constant != 0) summands.push_back(smt_integer(dim.expr()->constant));
  return apply_to_all("+", summands);
}

std::string SizeQuery::formula(const Cond& condition) {
  const CondExpr* expr = condition.expr();
  if (expr == nullptr) return to_text(condition);
  const auto compare = [&](std::string_view relation) {
    return fmt::format("({} {} {})", relation, term(expr->subject), smt_integer(expr->bound));
  };
  switch (expr->kind) {
    case CondKind::Unknown:
      throw InternalError("the solver was given an unknown condition");
    case CondKind::Equal:
      return compare("=");
    case CondKind::NotEqual:
      return compare("distinct");
    case CondKind::AtMost:
      return compare("<=");
    case CondKind::AtLeast:
      return compare(">=");
    case CondKind::And:
    case CondKind::Or:
      break;
  }
  std::vector<std::string> parts;
  for (const Cond& part : expr->parts) parts.push_back(formula(part));
  return apply_to_all(expr->kind == CondKind::And ? "and" : "or", parts);
}

}  // namespace irvet
