#pragma once

#include <map>
#include <string>
#include <string_view>

#include "verifier/ir/dim_expr.h"
#include "verifier/solver/smt.h"

namespace irvet {

/// Builds a query about named sizes, each of which is at least 0 and below kSizeLimit.
class SizeQuery {
 public:
  explicit SizeQuery(std::string_view question) { query_.comments.emplace_back(question); }

  /// The condition involves no unknown dim.
  void require(const Cond& condition) { query_.require(formula(condition)); }

  const SmtQuery& query() const { return query_; }
  /// The sizes in a model.
  SizeMap sizes(const SmtAnswer& answer) const;

 private:
  std::string term(const Dim& dim);
  std::string term(const Atom& atom);
  std::string formula(const Cond& condition);

  SmtQuery query_;
  /// Each name's position among the unknowns. The user's names appear in comments only.
  std::map<std::string, size_t> positions_;
};

}  // namespace irvet
