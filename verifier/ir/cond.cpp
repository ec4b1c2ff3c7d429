#include <algorithm>
#include <numeric>

#include "verifier/ir/dim_expr.h"

namespace irvet {
namespace {

Cond comparison(CondKind kind, const Dim& subject, int64_t bound) {
  return Cond(std::make_shared<const CondExpr>(kind, subject, bound, std::vector<Cond>(), weight_of(subject) + 1));
}

/// A polynomial as `scale * subject + constant`, with the subject as CondExpr wants it.
struct Scaled {
  Dim subject;
  int64_t scale = 0;
  int64_t constant = 0;
};

Scaled factor_out(const DimExpr& expr) {
  int64_t scale = 0;
  for (const Term& term : expr.terms) scale = std::gcd(scale, term.coefficient);
  if (expr.terms.front().coefficient < 0) scale = -scale;
  Terms terms = expr.terms;
  for (Term& term : terms) term.coefficient /= scale;
  return {sum_of(std::move(terms)), scale, expr.constant};
}

Cond equals(const Dim& subject, int64_t bound) {
  const Bounds bounds = bounds_of(subject);
  if (bound < bounds.low || bound > bounds.high) return false;
  return comparison(CondKind::Equal, subject, bound);
}

Cond at_most(const Dim& subject, int64_t bound) {
  const Bounds bounds = bounds_of(subject);
  if (bound >= bounds.high) return true;
  if (bound <= bounds.low) return equals(subject, bound);
  if (!is_seen_above(subject, bound) && never_negative(bound - subject)) return true;
  if (!is_seen_above(bound + 1, subject) && never_negative(subject - bound - 1)) return false;
  return comparison(CondKind::AtMost, subject, bound);
}

bool cond_before(const Cond& a, const Cond& b) { return order(a, b) < 0; }

bool is_junction(const CondExpr& expr) { return expr.kind == CondKind::And || expr.kind == CondKind::Or; }

/// An And or an Or of open conditions.
Cond junction(CondKind kind, const std::vector<Cond>& operands) {
  std::vector<Cond> parts;
  for (const Cond& operand : operands) {
    if (operand.is_unknown()) return operand;
    if (operand.expr()->kind == kind) {
      parts.insert(parts.end(), operand.expr()->parts.begin(), operand.expr()->parts.end());
    } else {
      parts.push_back(operand);
    }
  }
  std::ranges::sort(parts, cond_before);
  const auto repeats = std::ranges::unique(parts, [](const Cond& a, const Cond& b) { return identical(a, b); });
  parts.erase(repeats.begin(), repeats.end());
  if (parts.size() == 1) return parts.front();
  int weight = 1;
  for (const Cond& part : parts) {
    weight += weight_of(part);
    if (!is_junction(*part.expr()) && std::ranges::binary_search(parts, !part, cond_before)) {
      return kind == CondKind::Or;
    }
  }
  if (weight > 4 * kMaxWeight) return Cond::unknown();
  return Cond(std::make_shared<const CondExpr>(kind, Dim(), 0, std::move(parts), weight));
}

}  // namespace

Cond Cond::unknown() {
  static const auto kUnknown = std::make_shared<const CondExpr>();
  return Cond(kUnknown);
}

bool Cond::is_unknown() const { return expr_ && expr_->kind == CondKind::Unknown; }

Cond Cond::substitute(const SizeMap& sizes) const {
  if (!expr_) return *this;
  switch (expr_->kind) {
    case CondKind::Unknown:
      return *this;
    case CondKind::Equal:
      return expr_->subject.substitute(sizes) == expr_->bound;
    case CondKind::NotEqual:
      return expr_->subject.substitute(sizes) != expr_->bound;
    case CondKind::AtMost:
      return expr_->subject.substitute(sizes) <= expr_->bound;
    case CondKind::AtLeast:
      return expr_->subject.substitute(sizes) >= expr_->bound;
    case CondKind::And:
    case CondKind::Or:
      break;
  }
  const bool all = expr_->kind == CondKind::And;
  Cond result = all;
  for (const Cond& part : expr_->parts) {
    result = all ? result && part.substitute(sizes) : result || part.substitute(sizes);
    if (all ? result.is_false() : result.is_true()) break;
  }
  return result;
}

void Cond::collect_names(std::set<std::string>& names) const {
  if (!expr_) return;
  expr_->subject.collect_names(names);
  for (const Cond& part : expr_->parts) part.collect_names(names);
}

int weight_of(const Cond& condition) { return condition.expr() ? condition.expr()->weight : 1; }

std::strong_ordering order(const Cond& a, const Cond& b) {
  const CondExpr* left = a.expr();
  const CondExpr* right = b.expr();
  if (left == nullptr && right == nullptr) return a.is_true() <=> b.is_true();
  if (left == nullptr || right == nullptr) return (left != nullptr) <=> (right != nullptr);
  if (left == right) return std::strong_ordering::equal;
  if (left->kind != right->kind) return left->kind <=> right->kind;
  if (left->bound != right->bound) return left->bound <=> right->bound;
  if (const auto result = order(left->subject, right->subject); result != 0) return result;
  return std::lexicographical_compare_three_way(left->parts.begin(), left->parts.end(), right->parts.begin(),
                                                right->parts.end(),
                                                [](const Cond& x, const Cond& y) { return order(x, y); });
}

Cond operator==(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a.value() == b.value();
  if (a.is_unknown() || b.is_unknown()) return Cond::unknown();
  if (identical(a, b)) return true;
  if (bounds_of(a).high < bounds_of(b).low || bounds_of(b).high < bounds_of(a).low) return false;
  const Dim difference = a - b;
  if (difference.is_constant()) return difference.is(0);
  if (difference.is_unknown() || difference.expr()->constant == INT64_MIN) return Cond::unknown();
  const auto [subject, scale, constant] = factor_out(*difference.expr());
  if (constant % scale != 0) return false;
  return equals(subject, -constant / scale);
}

Cond operator<=(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return a.value() <= b.value();
  if (a.is_unknown() || b.is_unknown()) return Cond::unknown();
  if (bounds_of(a).high <= bounds_of(b).low) return true;
  if (bounds_of(a).low > bounds_of(b).high) return false;
  const Dim difference = a - b;
  if (difference.is_constant()) return difference.value() <= 0;
  if (difference.is_unknown() || difference.expr()->constant == INT64_MIN) return Cond::unknown();
  const auto [subject, scale, constant] = factor_out(*difference.expr());
  if (scale > 0) return at_most(subject, floor_quotient(-constant, scale));
  return !at_most(subject, floor_quotient(constant - 1, -scale));
}

Cond operator!=(const Dim& a, const Dim& b) { return !(a == b); }
Cond operator<(const Dim& a, const Dim& b) { return !(b <= a); }
Cond operator>(const Dim& a, const Dim& b) { return !(a <= b); }
Cond operator>=(const Dim& a, const Dim& b) { return b <= a; }

Cond operator&&(const Cond& a, const Cond& b) {
  if (a.is_false() || b.is_true()) return a;
  if (b.is_false() || a.is_true()) return b;
  return junction(CondKind::And, {a, b});
}

Cond operator||(const Cond& a, const Cond& b) {
  if (a.is_true() || b.is_false()) return a;
  if (b.is_true() || a.is_false()) return b;
  return junction(CondKind::Or, {a, b});
}

Cond operator!(const Cond& a) {
  const CondExpr* expr = a.expr();
  if (expr == nullptr) return a.is_false();
  switch (expr->kind) {
    case CondKind::Unknown:
      return a;
    case CondKind::Equal:
      return comparison(CondKind::NotEqual, expr->subject, expr->bound);
    case CondKind::NotEqual:
      return comparison(CondKind::Equal, expr->subject, expr->bound);
    case CondKind::AtMost:
      return comparison(CondKind::AtLeast, expr->subject, expr->bound + 1);
    case CondKind::AtLeast:
      return comparison(CondKind::AtMost, expr->subject, expr->bound - 1);
    case CondKind::And:
    case CondKind::Or:
      break;
  }
  std::vector<Cond> negated;
  for (const Cond& part : expr->parts) negated.push_back(!part);
  return junction(expr->kind == CondKind::And ? CondKind::Or : CondKind::And, negated);
}

}  // namespace irvet
