#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>

namespace irvet {

struct DimExpr;
struct CondExpr;

/// A value for each named size.
using SizeMap = std::map<std::string, int64_t, std::less<>>;

/// A condition on sizes. It does not convert to bool, so that no type rule can branch on a symbol by accident.
class Cond {
 public:
  Cond(bool value) : value_(value) {}
  /// A condition that involves an unknown dim.
  static Cond unknown();

  /// Whether it holds, or fails, for all sizes, as far as folding can tell.
  bool is_true() const { return !expr_ && value_; }
  bool is_false() const { return !expr_ && !value_; }
  bool is_unknown() const;

  /// With the given sizes put in. Other names stay.
  Cond substitute(const SizeMap& sizes) const;
  void collect_names(std::set<std::string>& names) const;

  explicit Cond(std::shared_ptr<const CondExpr> expr) : expr_(std::move(expr)) {}
  const CondExpr* expr() const { return expr_.get(); }

 private:
  bool value_ = false;
  std::shared_ptr<const CondExpr> expr_;
};

/// An integer that may depend on named sizes: a constant, an expression in normal form, or unknown.
/// Named sizes are never negative, though an expression may be. Constants fold without allocating.
/// Arithmetic on an unknown gives an unknown, and so does arithmetic that overflows.
class Dim {
 public:
  Dim(int64_t value = 0) : value_(value) {}
  static Dim named(std::string_view name);
  static Dim unknown();

  bool is_constant() const { return !expr_; }
  bool is_unknown() const;
  /// The value of a constant. Asking any other dim is an InternalError.
  int64_t value() const { return expr_ ? not_constant() : value_; }
  /// Whether it is that very constant.
  bool is(int64_t value) const { return !expr_ && value_ == value; }
  /// The name, if it is just a named size.
  std::optional<std::string> name() const;

  /// With the given sizes put in. Other names stay. Division by 0 gives an unknown.
  Dim substitute(const SizeMap& sizes) const;
  void collect_names(std::set<std::string>& names) const;

  explicit Dim(std::shared_ptr<const DimExpr> expr) : expr_(std::move(expr)) {}
  const DimExpr* expr() const { return expr_.get(); }

 private:
  int64_t not_constant() const;

  int64_t value_ = 0;
  std::shared_ptr<const DimExpr> expr_;
};

Dim operator+(const Dim& a, const Dim& b);
Dim operator-(const Dim& a, const Dim& b);
Dim operator-(const Dim& a);
Dim operator*(const Dim& a, const Dim& b);
Dim floor_div(const Dim& a, const Dim& b);
Dim ceil_div(const Dim& a, const Dim& b);
/// a - b * floor_div(a, b).
Dim floor_mod(const Dim& a, const Dim& b);
Dim min(const Dim& a, const Dim& b);
Dim max(const Dim& a, const Dim& b);
Dim if_then_else(const Cond& condition, const Dim& if_true, const Dim& if_false);

Cond operator==(const Dim& a, const Dim& b);
Cond operator!=(const Dim& a, const Dim& b);
Cond operator<(const Dim& a, const Dim& b);
Cond operator<=(const Dim& a, const Dim& b);
Cond operator>(const Dim& a, const Dim& b);
Cond operator>=(const Dim& a, const Dim& b);
Cond operator&&(const Cond& a, const Cond& b);
Cond operator||(const Cond& a, const Cond& b);
Cond operator!(const Cond& a);

/// Whether the two are written alike. Two unknowns are, though they need not be equal: for that, use `(a ==
/// b).is_true()`.
bool identical(const Dim& a, const Dim& b);

/// As the text form writes them: `?`, `2*N+1`, `(N+1)//2`, `min(N,3)`, `max(N,3)`, `ite(N==1,M,N)`; and
/// `N==1||M<=2&&!(K==0)`, `true`, `false`, `?`. Precedence is C's. A name that is not a word is quoted.
std::string to_text(const Dim& dim);
std::string to_text(const Cond& condition);

}  // namespace irvet
