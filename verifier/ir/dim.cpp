#include <algorithm>

#include "verifier/ir/dim_expr.h"
#include "verifier/support/error.h"

// Polynomials. Their atoms are made in dim_atoms.cpp.
namespace irvet {
namespace {

__extension__ using Wide = __int128;

/// No tensor has this many elements, so products of sizes are taken to stay below it.
constexpr int64_t kProductLimit = int64_t{1} << 58;

int64_t saturate(Wide value) { return static_cast<int64_t>(std::clamp<Wide>(value, INT64_MIN, INT64_MAX)); }

bool within(Bounds bounds, int64_t limit) { return bounds.low >= -limit && bounds.high <= limit; }

Bounds multiply(Bounds a, Bounds b) {
  const auto [low, high] =
      std::minmax({Wide{a.low} * b.low, Wide{a.low} * b.high, Wide{a.high} * b.low, Wide{a.high} * b.high});
  return {saturate(low), saturate(high)};
}

Bounds term_bounds(const Term& term) {
  Bounds product{term.coefficient, term.coefficient};
  bool of_sizes = within(product, kSizeLimit);
  for (const AtomPtr& factor : term.factors) {
    product = multiply(product, factor->bounds);
    of_sizes = of_sizes && within(factor->bounds, kProductLimit);
  }
  if (!of_sizes) return product;
  return {std::clamp(product.low, -kProductLimit, kProductLimit),
          std::clamp(product.high, -kProductLimit, kProductLimit)};
}

std::strong_ordering order_factors(const Term& a, const Term& b) {
  if (a.factors.size() != b.factors.size()) return b.factors.size() <=> a.factors.size();
  for (size_t i = 0; i < a.factors.size(); ++i) {
    if (const auto result = order(*a.factors[i], *b.factors[i]); result != 0) return result;
  }
  return std::strong_ordering::equal;
}

Dim from_sorted(Terms terms, int64_t constant) {
  if (terms.empty()) return constant;
  Wide low = constant;
  Wide high = constant;
  int weight = 1;
  for (const Term& term : terms) {
    // Coefficients must survive negation.
    if (term.coefficient == INT64_MIN) return Dim::unknown();
    const Bounds bounds = term_bounds(term);
    low += bounds.low;
    high += bounds.high;
    for (const AtomPtr& factor : term.factors) weight += factor->weight;
    if (weight > kMaxWeight) return Dim::unknown();
  }
  return Dim(
      std::make_shared<const DimExpr>(std::move(terms), constant, Bounds{saturate(low), saturate(high)}, weight));
}

/// With the constant as a term that has no factors.
Terms all_terms(const Dim& dim) {
  if (dim.is_constant()) return {Term{dim.value(), {}}};
  Terms terms = dim.expr()->terms;
  if (dim.expr()->constant != 0) terms.push_back({dim.expr()->constant, {}});
  return terms;
}

int64_t constant_of(const Dim& dim) { return dim.is_constant() ? dim.value() : dim.expr()->constant; }

/// The terms of `a`, plus those of `b` times `sign`, plus the constant.
Dim combine(const Dim& a, const Dim& b, int64_t sign, int64_t constant) {
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  Terms terms = a.is_constant() ? Terms{} : a.expr()->terms;
  if (b.is_constant()) return from_sorted(std::move(terms), constant);
  for (const Term& term : b.expr()->terms) terms.push_back({sign * term.coefficient, term.factors});
  return sum_of(std::move(terms), constant);
}

Dim substitute_atom(const AtomPtr& atom, const SizeMap& sizes) {
  switch (atom->kind) {
    case AtomKind::Name: {
      const auto found = sizes.find(atom->name);
      return found == sizes.end() ? to_dim(atom) : Dim(found->second);
    }
    case AtomKind::Div:
      return floor_div(atom->left.substitute(sizes), atom->right.substitute(sizes));
    case AtomKind::Min:
      return min(atom->left.substitute(sizes), atom->right.substitute(sizes));
    case AtomKind::Max:
      return max(atom->left.substitute(sizes), atom->right.substitute(sizes));
    case AtomKind::Ite:
      break;
  }
  const Cond condition = atom->condition.substitute(sizes);
  if (condition.is_true()) return atom->left.substitute(sizes);
  if (condition.is_false()) return atom->right.substitute(sizes);
  return if_then_else(condition, atom->left.substitute(sizes), atom->right.substitute(sizes));
}

}  // namespace

Dim sum_of(Terms terms, int64_t constant) {
  std::ranges::sort(terms, [](const Term& a, const Term& b) { return order_factors(a, b) < 0; });
  Terms merged;
  merged.reserve(terms.size());
  for (Term& term : terms) {
    if (!term.factors.empty() && (merged.empty() || order_factors(merged.back(), term) != 0)) {
      merged.push_back(std::move(term));
      continue;
    }
    int64_t& sum = term.factors.empty() ? constant : merged.back().coefficient;
    if (__builtin_add_overflow(sum, term.coefficient, &sum)) return Dim::unknown();
  }
  std::erase_if(merged, [](const Term& term) { return term.coefficient == 0; });
  return from_sorted(std::move(merged), constant);
}

Dim to_dim(const AtomPtr& atom) { return from_sorted({Term{1, {atom}}}, 0); }

const Atom* as_atom(const Dim& dim) {
  const DimExpr* expr = dim.expr();
  if (expr == nullptr || expr->constant != 0 || expr->terms.size() != 1) return nullptr;
  const Term& term = expr->terms.front();
  return term.coefficient == 1 && term.factors.size() == 1 ? term.factors.front().get() : nullptr;
}

Bounds bounds_of(const Dim& dim) { return dim.is_constant() ? Bounds{dim.value(), dim.value()} : dim.expr()->bounds; }

int weight_of(const Dim& dim) { return dim.is_constant() ? 1 : dim.expr()->weight; }

std::strong_ordering order(const Atom& a, const Atom& b) {
  if (&a == &b) return std::strong_ordering::equal;
  if (a.kind != b.kind) return a.kind <=> b.kind;
  if (a.kind == AtomKind::Name) return a.name <=> b.name;
  if (const auto result = order(a.left, b.left); result != 0) return result;
  if (const auto result = order(a.right, b.right); result != 0) return result;
  return order(a.condition, b.condition);
}

std::strong_ordering order(const Dim& a, const Dim& b) {
  if (a.is_constant() != b.is_constant()) return a.is_constant() <=> b.is_constant();
  if (a.is_constant()) return a.value() <=> b.value();
  if (a.expr() == b.expr()) return std::strong_ordering::equal;
  const Terms& left = a.expr()->terms;
  const Terms& right = b.expr()->terms;
  if (left.size() != right.size()) return left.size() <=> right.size();
  for (size_t i = 0; i < left.size(); ++i) {
    if (const auto result = order_factors(left[i], right[i]); result != 0) return result;
    if (left[i].coefficient != right[i].coefficient) return left[i].coefficient <=> right[i].coefficient;
  }
  return a.expr()->constant <=> b.expr()->constant;
}

bool identical(const Dim& a, const Dim& b) { return order(a, b) == 0; }

Dim Dim::named(std::string_view name) {
  return to_dim(std::make_shared<const Atom>(Atom{.name = std::string(name), .bounds = {0, kSizeLimit - 1}}));
}

Dim Dim::unknown() {
  static const auto kUnknown = std::make_shared<const DimExpr>();
  return Dim(kUnknown);
}

bool Dim::is_unknown() const { return expr_ && expr_->terms.empty(); }

int64_t Dim::not_constant() const { throw InternalError("the dim " + to_text(*this) + " is not a constant"); }

std::optional<std::string> Dim::name() const {
  const Atom* atom = as_atom(*this);
  if (atom == nullptr || atom->kind != AtomKind::Name) return std::nullopt;
  return atom->name;
}

Dim Dim::substitute(const SizeMap& sizes) const {
  if (is_constant() || is_unknown()) return *this;
  Dim sum = expr_->constant;
  for (const Term& term : expr_->terms) {
    Dim product = term.coefficient;
    for (const AtomPtr& factor : term.factors) product = product * substitute_atom(factor, sizes);
    sum = sum + product;
  }
  return sum;
}

void Dim::collect_names(std::set<std::string>& names) const {
  if (is_constant()) return;
  for (const Term& term : expr_->terms) {
    for (const AtomPtr& factor : term.factors) {
      if (factor->kind == AtomKind::Name) names.insert(factor->name);
      factor->left.collect_names(names);
      factor->right.collect_names(names);
      factor->condition.collect_names(names);
    }
  }
}

Dim operator+(const Dim& a, const Dim& b) {
  int64_t constant = 0;
  if (__builtin_add_overflow(constant_of(a), constant_of(b), &constant)) return Dim::unknown();
  if (a.is_constant() && b.is_constant()) return constant;
  if (a.is(0)) return b;
  if (b.is(0)) return a;
  return combine(a, b, 1, constant);
}

Dim operator-(const Dim& a, const Dim& b) {
  int64_t constant = 0;
  if (__builtin_sub_overflow(constant_of(a), constant_of(b), &constant)) return Dim::unknown();
  if (a.is_constant() && b.is_constant()) return constant;
  if (b.is(0)) return a;
  return combine(a, b, -1, constant);
}

Dim operator-(const Dim& a) { return 0 - a; }

Dim operator*(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) {
    int64_t product = 0;
    return __builtin_mul_overflow(a.value(), b.value(), &product) ? Dim::unknown() : Dim(product);
  }
  if (a.is(1)) return b;
  if (b.is(1)) return a;
  if (a.is_unknown() || b.is_unknown()) return Dim::unknown();
  const Terms right_terms = all_terms(b);
  Terms products;
  for (const Term& left : all_terms(a)) {
    if (products.size() > kMaxWeight) return Dim::unknown();
    for (const Term& right : right_terms) {
      Term& product = products.emplace_back();
      if (__builtin_mul_overflow(left.coefficient, right.coefficient, &product.coefficient)) return Dim::unknown();
      std::ranges::merge(left.factors, right.factors, std::back_inserter(product.factors),
                         [](const AtomPtr& x, const AtomPtr& y) { return order(*x, *y) < 0; });
    }
  }
  return sum_of(std::move(products));
}

}  // namespace irvet
