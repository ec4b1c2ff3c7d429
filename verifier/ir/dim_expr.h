#pragma once

#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "verifier/ir/dim.h"

// The normal form behind Dim and Cond, for the code that builds it and the solver that reads it.
namespace irvet {

/// Named sizes are below this.
inline constexpr int64_t kSizeLimit = int64_t{1} << 40;

/// An expression with more nodes than this becomes unknown, so that walking one stays cheap.
inline constexpr int kMaxWeight = 4000;

/// Encloses an expression's values, at all sizes at which it does not overflow.
struct Bounds {
  int64_t low = INT64_MIN;
  int64_t high = INT64_MAX;
};

enum class AtomKind : uint8_t { Name, Div, Min, Max, Ite };

/// A factor of a term: `name`, `left//right`, `min(left,right)`, `max(left,right)` or `ite(condition,left,right)`.
struct Atom {
  AtomKind kind = AtomKind::Name;
  std::string name;
  Dim left;
  Dim right;
  Cond condition = true;
  Bounds bounds;
  int weight = 1;
};
using AtomPtr = std::shared_ptr<const Atom>;

struct Term {
  int64_t coefficient = 1;
  /// Sorted, and repeated for a power.
  std::vector<AtomPtr> factors;
};
using Terms = std::vector<Term>;

/// A polynomial over atoms. With no terms it is the unknown dim.
struct DimExpr {
  /// Sorted by falling degree. Each has factors, and no two have the same.
  Terms terms;
  int64_t constant = 0;
  Bounds bounds;
  int weight = 1;
};

enum class CondKind : uint8_t { Unknown, Equal, NotEqual, AtMost, AtLeast, And, Or };

/// A condition in negation normal form.
struct CondExpr {
  CondKind kind = CondKind::Unknown;
  /// A comparison is of `subject` with `bound`. The subject has no constant and no common divisor, and its first
  /// coefficient is positive.
  Dim subject;
  int64_t bound = 0;
  /// Of And and Or: sorted, distinct, and none of the same kind as the whole.
  std::vector<Cond> parts;
  int weight = 1;
};

/// The normal form of a sum of terms, each of which has its factors sorted.
Dim sum_of(Terms terms, int64_t constant = 0);
Dim to_dim(const AtomPtr& atom);
/// The atom, if the dim is nothing else.
const Atom* as_atom(const Dim& dim);

Bounds bounds_of(const Dim& dim);
int weight_of(const Dim& dim);
int weight_of(const Cond& condition);

/// Whether folding can tell that it is at least 0 for all sizes.
bool never_negative(const Dim& dim);

/// Whether `a` exceeds `b` at one of a few fixed choices of sizes. It allocates nothing, so it is the quick way to
/// learn that an inequality is not worth trying to show.
bool is_seen_above(const Dim& a, const Dim& b);

/// Total orders on how expressions are written.
std::strong_ordering order(const Atom& a, const Atom& b);
std::strong_ordering order(const Dim& a, const Dim& b);
std::strong_ordering order(const Cond& a, const Cond& b);

inline bool identical(const Cond& a, const Cond& b) { return order(a, b) == 0; }

/// The quotient, rounded down. It must exist and fit.
constexpr int64_t floor_quotient(int64_t a, int64_t b) {
  const bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
  return a / b - (rounded_up ? 1 : 0);
}

}  // namespace irvet
