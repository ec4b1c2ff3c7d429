#include <algorithm>
#include <cmath>

#include "verifier/ir/dim_expr.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// Evaluates in doubles, which are exact for sizes this small. A division by 0 gives NaN, which exceeds nothing.
class Sample {
 public:
  /// Each name gets a size of its own, below the limit.
  explicit Sample(uint64_t limit) : limit_(limit) {}

  double of(const Dim& dim) const {
    if (dim.is_constant()) return exact(static_cast<double>(dim.value()));
    double sum = dim.is_unknown() ? NAN : exact(static_cast<double>(dim.expr()->constant));
    for (const Term& term : dim.expr()->terms) {
      auto product = static_cast<double>(term.coefficient);
      for (const AtomPtr& factor : term.factors) product *= of(*factor);
      sum += exact(product);
    }
    return sum;
  }

 private:
  static double exact(double value) { return std::abs(value) < 0x1p40 ? value : NAN; }

  double of(const Atom& atom) const {
    if (atom.kind == AtomKind::Name) return static_cast<double>(hash_combine(hash_text(atom.name), limit_) % limit_);
    const double left = of(atom.left);
    const double right = of(atom.right);
    if (std::isnan(left) || std::isnan(right)) return NAN;
    if (atom.kind == AtomKind::Div) return exact(std::floor(left / right));
    if (atom.kind != AtomKind::Ite) return atom.kind == AtomKind::Min ? std::min(left, right) : std::max(left, right);
    const std::optional<bool> holds = truth(*atom.condition.expr());
    return holds ? (*holds ? left : right) : NAN;
  }

  std::optional<bool> truth(const CondExpr& expr) const {
    if (expr.kind == CondKind::And || expr.kind == CondKind::Or) {
      for (const Cond& part : expr.parts) {
        if (const std::optional<bool> holds = truth(*part.expr()); holds != (expr.kind == CondKind::And)) return holds;
      }
      return expr.kind == CondKind::And;
    }
    const double excess = of(expr.subject) - static_cast<double>(expr.bound);
    if (std::isnan(excess)) return std::nullopt;
    if (expr.kind == CondKind::AtMost) return excess <= 0;
    if (expr.kind == CondKind::AtLeast) return excess >= 0;
    return (excess == 0) == (expr.kind == CondKind::Equal);
  }

  uint64_t limit_;
};

}  // namespace

bool is_seen_above(const Dim& a, const Dim& b) {
  constexpr uint64_t kLimits[] = {1000, 1, 3, 7, 29};
  return std::ranges::any_of(kLimits, [&](uint64_t limit) { return Sample(limit).of(a) > Sample(limit).of(b); });
}

}  // namespace irvet
