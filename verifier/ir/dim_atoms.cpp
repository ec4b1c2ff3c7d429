#include <algorithm>
#include <numeric>

#include "verifier/ir/dim_expr.h"

// Division, min, max and if-then-else: folded where they can be, and made atoms where they cannot. Building an atom
// again from its own operands gives that atom, which is what lets the text form round-trip.
namespace irvet {
namespace {

Dim new_atom(AtomKind kind, const Dim& left, const Dim& right, Bounds bounds, const Cond& condition = true) {
  if (left.is_unknown() || right.is_unknown()) return Dim::unknown();
  if (bounds.low == bounds.high) return bounds.low;
  const int weight = weight_of(left) + weight_of(right) + weight_of(condition);
  return to_dim(std::make_shared<const Atom>(kind, std::string(), left, right, condition, bounds, weight));
}

bool atom_before(const AtomPtr& a, const AtomPtr& b) { return order(*a, *b) < 0; }

/// The atom of a term that has one factor.
const Atom* sole_factor(const Term& term) { return term.factors.size() == 1 ? term.factors.front().get() : nullptr; }

Dim divide_by_constant(const DimExpr& dividend, int64_t divisor) {
  // Multiples of the divisor come out whole.
  Terms whole;
  Terms rest;
  int64_t common = divisor;
  for (const Term& term : dividend.terms) {
    common = std::gcd(common, term.coefficient);
    if (term.coefficient % divisor == 0) {
      whole.push_back({term.coefficient / divisor, term.factors});
    } else {
      rest.push_back(term);
    }
  }
  const Dim outside = sum_of(std::move(whole), floor_quotient(dividend.constant, divisor));
  if (rest.empty()) return outside;

  const int64_t remainder = dividend.constant % divisor;
  const int64_t offset = (remainder < 0 ? remainder + divisor : remainder) / common;
  divisor /= common;
  for (Term& term : rest) term.coefficient /= common;
  const Term first = rest.front();
  const Dim inside = sum_of(std::move(rest), offset);
  if (first.coefficient < 0) return outside - floor_div(divisor - 1 - inside, divisor);

  // (x//a + k)//b is (x + k*a)//(a*b).
  const Atom* inner = as_atom(inside - offset);
  if (inner != nullptr && inner->kind == AtomKind::Div && inner->right.is_constant()) {
    return outside + floor_div(inner->left + offset * inner->right, inner->right * divisor);
  }
  const Bounds bounds = bounds_of(inside);
  const Bounds quotient{floor_quotient(bounds.low, divisor), floor_quotient(bounds.high, divisor)};
  return outside + new_atom(AtomKind::Div, inside, divisor, quotient);
}

/// The first term, which for a constant has no factors.
Term leading_term(const Dim& dim) { return dim.is_constant() ? Term{dim.value(), {}} : dim.expr()->terms.front(); }

/// The polynomial that gives `a` when multiplied by `b`, if there is one.
std::optional<Dim> exact_quotient(Dim a, const Dim& b) {
  const Term divisor = leading_term(b);
  Dim quotient = 0;
  while (!a.is(0)) {
    if (a.is_unknown()) return std::nullopt;
    const Term lead = leading_term(a);
    if (!std::ranges::includes(lead.factors, divisor.factors, atom_before)) return std::nullopt;
    if (lead.coefficient % divisor.coefficient != 0) return std::nullopt;
    Term step{lead.coefficient / divisor.coefficient, {}};
    std::ranges::set_difference(lead.factors, divisor.factors, std::back_inserter(step.factors), atom_before);
    const Dim part = sum_of({std::move(step)});
    quotient = quotient + part;
    a = a - part * b;
  }
  return quotient;
}

/// The largest term that divides every term of both.
Dim common_term(const Dim& a, const Dim& b) {
  Term common = leading_term(b);
  for (const Dim* dim : {&a, &b}) {
    const int64_t constant = dim->is_constant() ? dim->value() : dim->expr()->constant;
    if (constant == INT64_MIN) return 1;
    if (constant != 0) common = {std::gcd(common.coefficient, constant), {}};
    if (dim->is_constant()) continue;
    for (const Term& term : dim->expr()->terms) {
      Term shared{std::gcd(common.coefficient, term.coefficient), {}};
      std::ranges::set_intersection(common.factors, term.factors, std::back_inserter(shared.factors), atom_before);
      common = std::move(shared);
    }
  }
  return sum_of({std::move(common)});
}

/// Folds as if the divisor were not 0, which whoever divides must require.
Dim divide_by_expression(const Dim& a, const Dim& b) {
  if (const std::optional<Dim> quotient = exact_quotient(a, b)) return *quotient;
  if (const Dim common = common_term(a, b); !common.is(1)) {
    return floor_div(exact_quotient(a, common).value_or(Dim::unknown()),
                     exact_quotient(b, common).value_or(Dim::unknown()));
  }
  const Bounds dividend = bounds_of(a);
  Bounds quotient;
  if (bounds_of(b).low >= 0) quotient = {std::min<int64_t>(dividend.low, 0), std::max<int64_t>(dividend.high, 0)};
  return new_atom(AtomKind::Div, a, b, quotient);
}

/// Puts each operand of a min or max in its place, `depth` times over.
bool never_negative_by_cases(const Dim& dim, int depth) {
  const Bounds bounds = bounds_of(dim);
  if (bounds.low >= 0) return true;
  if (bounds.high < 0 || depth == 0 || is_seen_above(0, dim)) return false;
  for (const Term& term : dim.expr()->terms) {
    const Atom* atom = sole_factor(term);
    if (atom == nullptr || (atom->kind != AtomKind::Min && atom->kind != AtomKind::Max)) continue;
    const Dim others = dim - sum_of({term});
    const auto holds_with = [&](const Dim& operand) {
      return never_negative_by_cases(others + term.coefficient * operand, depth - 1);
    };
    const bool is_larger_case = (atom->kind == AtomKind::Max) == (term.coefficient > 0);
    if (is_larger_case) return holds_with(atom->left) || holds_with(atom->right);
    return holds_with(atom->left) && holds_with(atom->right);
  }
  return false;
}

bool never_above(const Dim& a, const Dim& b) {
  return bounds_of(a).high <= bounds_of(b).low || (!is_seen_above(a, b) && never_negative(b - a));
}

Dim extremum(AtomKind kind, const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  if (order(a, b) > 0) return extremum(kind, b, a);
  const auto wins = [kind](const Dim& x, const Dim& y) {
    return kind == AtomKind::Min ? never_above(x, y) : never_above(y, x);
  };
  if (wins(a, b)) return a;
  if (wins(b, a)) return b;
  for (const auto& [nested, other] : {std::pair(a, b), std::pair(b, a)}) {
    const Atom* atom = as_atom(nested);
    if (atom == nullptr || atom->kind != kind) continue;
    if (wins(other, atom->left)) return extremum(kind, atom->right, other);
    if (wins(other, atom->right)) return extremum(kind, atom->left, other);
  }
  const Bounds x = bounds_of(a);
  const Bounds y = bounds_of(b);
  if (kind == AtomKind::Min) return new_atom(kind, a, b, {std::min(x.low, y.low), std::min(x.high, y.high)});
  return new_atom(kind, a, b, {std::max(x.low, y.low), std::max(x.high, y.high)});
}

/// The dim, given whether the condition holds.
Dim branch_under(const Dim& dim, const Cond& condition, bool holds) {
  const Atom* atom = as_atom(dim);
  if (atom == nullptr || atom->kind != AtomKind::Ite || !identical(atom->condition, condition)) return dim;
  return holds ? atom->left : atom->right;
}

/// Whether the two are equal wherever this equation holds.
bool equal_under(const Cond& equation, const Dim& a, const Dim& b) {
  if (identical(a == b, equation)) return true;
  const std::optional<std::string> name = equation.expr()->subject.name();
  if (!name) return false;
  const SizeMap sizes{{*name, equation.expr()->bound}};
  return (a.substitute(sizes) == b.substitute(sizes)).is_true();
}

Dim choice(const Cond& condition, const Dim& if_true, const Dim& if_false) {
  if (condition.is_true()) return if_true;
  if (condition.is_false()) return if_false;
  if (condition.is_unknown()) return Dim::unknown();
  const CondKind kind = condition.expr()->kind;
  if (kind == CondKind::NotEqual || kind == CondKind::AtLeast || kind == CondKind::Or) {
    return if_then_else(!condition, if_false, if_true);
  }
  const Dim left = branch_under(if_true, condition, true);
  const Dim right = branch_under(if_false, condition, false);
  if (identical(left, right) || (kind == CondKind::Equal && equal_under(condition, left, right))) return right;
  const Bounds x = bounds_of(left);
  const Bounds y = bounds_of(right);
  return new_atom(AtomKind::Ite, left, right, {std::min(x.low, y.low), std::max(x.high, y.high)}, condition);
}

/// Appends the dims that were broadcast to make this one, which is the first of them that is not 1.
void collect_broadcast(const Dim& dim, std::vector<Dim>& dims) {
  const Atom* atom = as_atom(dim);
  if (atom != nullptr && atom->kind == AtomKind::Ite && identical(atom->condition, atom->right == 1)) {
    collect_broadcast(atom->right, dims);
    collect_broadcast(atom->left, dims);
  } else if (std::ranges::none_of(dims, [&](const Dim& seen) { return identical(seen, dim); })) {
    dims.push_back(dim);
  }
}

/// `ite(a==1,b,a)` as one flat chain, since nesting would double its size at each operator.
Dim broadcast(const Dim& a, const Dim& b) {
  std::vector<Dim> dims;
  collect_broadcast(a, dims);
  collect_broadcast(b, dims);
  Dim result = dims.back();
  for (auto dim = dims.rbegin() + 1; dim != dims.rend(); ++dim) result = choice(*dim == 1, result, *dim);
  return result;
}

}  // namespace

bool never_negative(const Dim& dim) { return never_negative_by_cases(dim, 3); }

Dim floor_div(const Dim& a, const Dim& b) {
  if (a.is_unknown() || b.is_unknown() || b.is(0)) return Dim::unknown();
  if (!b.is_constant()) return divide_by_expression(a, b);
  if (b.is(1)) return a;
  if (b.is(-1)) return -a;
  if (a.is_constant()) return floor_quotient(a.value(), b.value());
  if (b.value() < 0) return floor_div(-a, -b);
  return divide_by_constant(*a.expr(), b.value());
}

Dim ceil_div(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    if (b.is(0) || b.is(-1)) return floor_div(a, b);
    return floor_quotient(a.value(), b.value()) + (a.value() % b.value() != 0 ? 1 : 0);
  }
  if (b.is(0)) return Dim::unknown();
  // A step near INT64_MAX would overflow the general form.
  if (bounds_of(a).low >= 0 && bounds_of(a).high <= bounds_of(b).low) return min(a, 1);
  return -floor_div(-a, b);
}

Dim floor_mod(const Dim& a, const Dim& b) { return a - b * floor_div(a, b); }

Dim min(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::min(a.value(), b.value());
  return extremum(AtomKind::Min, a, b);
}

Dim max(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::max(a.value(), b.value());
  return extremum(AtomKind::Max, a, b);
}

Dim if_then_else(const Cond& condition, const Dim& if_true, const Dim& if_false) {
  if (condition.is_true()) return if_true;
  if (condition.is_false()) return if_false;
  if (if_true.is_unknown() || if_false.is_unknown()) return Dim::unknown();
  if (identical(if_true, if_false)) return if_true;
  if (!condition.is_unknown() && identical(condition, if_false == 1)) return broadcast(if_false, if_true);
  return choice(condition, if_true, if_false);
}

}  // namespace irvet
