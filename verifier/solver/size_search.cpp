#include "verifier/solver/size_search.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "verifier/solver/size_query.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

using Names = std::set<std::string>;

/// Conditions that share names only with each other, and so can be solved alone.
struct Group {
  Conds conditions;
  Names names;
};

void add_conjuncts(const Cond& condition, Conds& conjuncts) {
  if (condition.is_true()) return;
  if (condition.expr() != nullptr && condition.expr()->kind == CondKind::And) {
    for (const Cond& part : condition.expr()->parts) add_conjuncts(part, conjuncts);
  } else if (std::ranges::none_of(conjuncts, [&](const Cond& seen) { return identical(seen, condition); })) {
    conjuncts.push_back(condition);
  }
}

/// The condition, given that the facts hold.
Cond under(const Cond& condition, const Conds& facts) {
  const auto is_fact = [&](const Cond& claim) {
    return std::ranges::any_of(facts, [&](const Cond& fact) { return &fact != &condition && identical(fact, claim); });
  };
  if (condition.expr() == nullptr) return condition;
  if (is_fact(!condition)) return false;
  const CondKind kind = condition.expr()->kind;
  if (kind != CondKind::And && kind != CondKind::Or) return condition;
  Cond result = kind == CondKind::And;
  for (const Cond& part : condition.expr()->parts) {
    const Cond simpler = is_fact(part) ? Cond(true) : under(part, facts);
    result = kind == CondKind::And ? result && simpler : result || simpler;
  }
  return result;
}

/// Simplifies the conditions by each other, and moves each size that they fix into `fixed`. False on a contradiction.
bool propagate(Conds& conditions, SizeMap& fixed) {
  const Conds original = conditions;
  for (bool changed = true; changed;) {
    changed = false;
    Conds conjuncts;
    for (const Cond& condition : conditions) {
      const Cond simpler = fixed.empty() ? condition : condition.substitute(fixed);
      if (simpler.is_unknown()) {
        // Some part of it divides by 0 or overflows there, and that part may not matter.
        conditions = original;
        std::erase_if(conditions, [](const Cond& each) { return each.is_true(); });
        fixed.clear();
        return std::ranges::none_of(conditions, &Cond::is_false);
      }
      add_conjuncts(simpler, conjuncts);
    }
    for (Cond& conjunct : conjuncts) {
      const Cond simpler = under(conjunct, conjuncts);
      if (simpler.is_false()) return false;
      changed |= !identical(simpler, conjunct);
      conjunct = simpler;
      const CondExpr* expr = conjunct.expr();
      if (expr == nullptr || expr->kind != CondKind::Equal) continue;
      if (const auto name = expr->subject.name()) changed |= fixed.emplace(*name, expr->bound).second;
    }
    conditions = std::move(conjuncts);
  }
  return true;
}

/// The group of the last condition comes last.
std::vector<Group> independent_groups(const Conds& conditions) {
  std::vector<Group> groups;
  for (const Cond& condition : conditions) {
    Group joined{{condition}, {}};
    condition.collect_names(joined.names);
    std::erase_if(groups, [&](const Group& group) {
      if (std::ranges::none_of(group.names, [&](const std::string& name) { return joined.names.contains(name); })) {
        return false;
      }
      joined.conditions.insert(joined.conditions.end(), group.conditions.begin(), group.conditions.end());
      joined.names.insert(group.names.begin(), group.names.end());
      return true;
    });
    groups.push_back(std::move(joined));
  }
  return groups;
}

/// Tries sizes in order of their sum, so the first that fit are the smallest.
class SmallSizes {
 public:
  explicit SmallSizes(const Group& group) : group_(group) {
    for (const std::string& name : group.names) sizes_[name] = 0;
  }

  std::optional<SizeMap> search() {
    for (int64_t sum = 0; tries_left_ > 0; ++sum) {
      if (share_out(sizes_.begin(), sum)) return sizes_;
    }
    return std::nullopt;
  }

 private:
  bool share_out(SizeMap::iterator size, int64_t sum) {
    if (std::next(size) == sizes_.end()) {
      size->second = sum;
      --tries_left_;
      return all_hold(group_.conditions, sizes_);
    }
    for (size->second = 0; size->second <= sum && tries_left_ > 0; ++size->second) {
      if (share_out(std::next(size), sum - size->second)) return true;
    }
    return false;
  }

  const Group& group_;
  SizeMap sizes_;
  int tries_left_ = 128;
};

/// Real models are mostly valid where all their sizes are one round number.
std::optional<SizeMap> equal_sizes(const Group& group) {
  SizeMap sizes;
  for (const int64_t value : {1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 224, 256, 768, 1024}) {
    for (const std::string& name : group.names) sizes[name] = value;
    if (all_hold(group.conditions, sizes)) return sizes;
  }
  return std::nullopt;
}

FoundSizes ask_z3(const Conds& conditions, std::string_view question, const SolverOptions& options) {
  SizeQuery query(question);
  for (const Cond& condition : conditions) query.require(condition);
  const SmtAnswer answer = solve(query.query(), options);
  if (answer.satisfiable != Satisfiable::Yes) return {answer.satisfiable};
  // Z3 neither overflows nor minds a divisor of 0, so its model may be none of ours.
  SizeMap sizes = query.sizes(answer);
  if (!all_hold(conditions, sizes)) return {};
  return {Satisfiable::Yes, std::move(sizes)};
}

/// Lowers each size in turn by bisection, which is cheap and mostly leaves Z3 only to confirm the result.
void descend(const Conds& conditions, SizeMap& sizes) {
  for (auto& [name, size] : sizes) {
    int64_t fits = size;
    for (int64_t low = 0; low < fits;) {
      size = low == 0 ? 0 : low + (fits - low) / 2;
      if (all_hold(conditions, sizes)) {
        fits = size;
      } else {
        low = size + 1;
      }
    }
    size = fits;
  }
}

SizeMap minimise(const Group& group, SizeMap best, std::string_view question, const SolverOptions& options) {
  Dim total = 0;
  for (const std::string& name : group.names) total = total + Dim::named(name);
  descend(group.conditions, best);
  int64_t least_possible = 0;
  for (bool first = true; least_possible < total.substitute(best).value(); first = false) {
    const int64_t below = total.substitute(best).value() - 1;
    const int64_t limit = first ? below : least_possible + (below - least_possible) / 2;
    Conds smaller = group.conditions;
    smaller.push_back(total <= limit);
    if (FoundSizes found = ask_z3(smaller, question, options); found.found()) {
      best = std::move(found.sizes);
      descend(group.conditions, best);
    } else {
      least_possible = limit + 1;
    }
  }
  return best;
}

/// `fall_back` gets each group that no small sizes satisfy.
FoundSizes search(Conds conditions, const std::function<FoundSizes(const Group&)>& fall_back) {
  Names names;
  for (const Cond& condition : conditions) condition.collect_names(names);
  FoundSizes all{Satisfiable::Yes};
  if (!propagate(conditions, all.sizes)) return {Satisfiable::No};
  const std::vector<Group> groups = independent_groups(conditions);
  for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
    const std::optional<SizeMap> small = SmallSizes(*group).search();
    FoundSizes found = small ? FoundSizes{Satisfiable::Yes, *small} : fall_back(*group);
    if (found.satisfiable == Satisfiable::No) return found;
    if (!found.found()) all.satisfiable = Satisfiable::Unknown;
    all.sizes.merge(found.sizes);
  }
  for (const std::string& name : names) all.sizes.emplace(name, 0);
  return all;
}

FoundSizes any_sizes(const Group& group, std::string_view question, const SolverOptions& options) {
  if (std::optional<SizeMap> sizes = equal_sizes(group)) return {Satisfiable::Yes, std::move(*sizes)};
  return ask_z3(group.conditions, question, options);
}

}  // namespace

bool all_hold(const Conds& conditions, const SizeMap& sizes) {
  return std::ranges::all_of(conditions, [&](const Cond& condition) { return condition.substitute(sizes).is_true(); });
}

FoundSizes find_sizes(const Conds& conditions, std::string_view question, const SolverOptions& options) {
  return search(conditions, [&](const Group& group) { return any_sizes(group, question, options); });
}

FoundSizes smallest_sizes(const Conds& conditions, std::string_view question, const SolverOptions& options) {
  return search(conditions, [&](const Group& group) {
    FoundSizes found = any_sizes(group, question, options);
    if (found.found()) found.sizes = minimise(group, std::move(found.sizes), question, options);
    return found;
  });
}

FoundSizes guess_sizes(const Conds& conditions) {
  return search(conditions, [](const Group& group) {
    const std::optional<SizeMap> sizes = equal_sizes(group);
    return sizes ? FoundSizes{Satisfiable::Yes, *sizes} : FoundSizes{};
  });
}

std::string to_text(const SizeMap& sizes) {
  return join(sizes, ", ",
              [](const auto& size) { return fmt::format("{}={}", word_or_quoted(size.first), size.second); });
}

}  // namespace irvet
