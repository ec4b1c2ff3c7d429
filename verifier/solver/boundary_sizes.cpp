#include <algorithm>

#include "verifier/ir/analysis.h"
#include "verifier/ir/dim_expr.h"
#include "verifier/solver/same_shapes.h"
#include "verifier/solver/size_search.h"

namespace irvet {
namespace {

constexpr size_t kMaxPoints = 4;
constexpr size_t kMaxSwitches = 24;
constexpr int64_t kMaxElements = 1 << 18;

bool contains(const Conds& conditions, const Cond& wanted) {
  return std::ranges::any_of(conditions, [&](const Cond& condition) { return identical(condition, wanted); });
}

/// The comparisons on which a program's dims, values and constraints turn.
class Switches {
 public:
  explicit Switches(const Inference& program) {
    for (const Constraint& constraint : program.constraints) visit(constraint.condition);
    for (const Module::FunctionPtr& function : program.module.functions()) {
      for (const VarInfo& var : function->vars) {
        if (!var.type.has_rank() || var.type.constant() != nullptr) continue;
        for (const Dim& dim : var.type.shape()) visit(dim);
        for (const Dim& value : var.type.values().value_or(Shape())) visit(value);
      }
    }
  }

  const Conds& all() const { return switches_; }

 private:
  void add(const Cond& condition) {
    if (condition.expr() != nullptr && !condition.is_unknown() && !contains(switches_, condition)) {
      switches_.push_back(condition);
    }
  }

  void visit(const Dim& dim) {
    if (dim.is_constant() || !seen_.insert(dim.expr()).second) return;
    held_.push_back(dim);
    for (const Term& term : dim.expr()->terms) {
      for (const AtomPtr& atom : term.factors) {
        if (atom->kind == AtomKind::Min || atom->kind == AtomKind::Max) add(atom->left <= atom->right);
        if (atom->kind == AtomKind::Div) add(floor_mod(atom->left, atom->right) == 0);
        visit(atom->left);
        visit(atom->right);
        visit(atom->condition);
      }
    }
  }

  void visit(const Cond& condition) {
    const CondExpr* expr = condition.expr();
    if (expr == nullptr) return;
    if (expr->parts.empty()) add(condition);
    visit(expr->subject);
    for (const Cond& part : expr->parts) visit(part);
  }

  Conds switches_;
  std::set<const DimExpr*> seen_;
  /// So that no address in `seen_` is reused.
  Shape held_;
};

/// Those of one program alone come first, since that is where the two may part.
Conds switches_of_pair(const Inference& before, const Inference& after, const std::set<std::string>& names) {
  const Conds old_switches = Switches(before).all();
  const Conds new_switches = Switches(after).all();
  Conds switches;
  for (const Cond& condition : new_switches) {
    if (!contains(old_switches, condition)) switches.push_back(condition);
  }
  for (const bool shared : {false, true}) {
    for (const Cond& condition : old_switches) {
      if (contains(new_switches, condition) == shared) switches.push_back(condition);
    }
  }
  for (const int64_t size : {1, 0}) {
    for (const std::string& name : names) switches.push_back(Dim::named(name) == size);
  }
  if (switches.size() > kMaxSwitches) switches.erase(switches.begin() + kMaxSwitches, switches.end());
  return switches;
}

bool is_small(const Module& program, const SizeMap& sizes) {
  return std::ranges::all_of(program.main().vars, [&](const VarInfo& var) {
    if (!var.type.has_rank()) return true;
    Dim count = 1;
    bool varies = false;
    for (const Dim& dim : var.type.shape()) {
      varies |= !dim.is_constant();
      if (!dim.is_unknown()) count = count * dim.substitute(sizes);
    }
    return !varies || (count >= 0 && count <= kMaxElements).is_true();
  });
}

/// Values of one size around the least at which the comparison's subject passes its bound, taking it to be monotone.
Sizes values_near_bound(const CondExpr& comparison, SizeMap sizes, const std::string& name) {
  int64_t& size = sizes[name];
  const auto is_above = [&](int64_t value) {
    size = value;
    return (comparison.subject.substitute(sizes) > comparison.bound).is_true();
  };
  const int64_t usual = size;
  const bool starts_above = is_above(0);
  int64_t low = 0;
  int64_t high = 1;
  for (; is_above(high) == starts_above; high *= 2) {
    if (high > kMaxElements) return {usual + 1, usual + 2, 1, 0};
    low = high;
  }
  while (high - low > 1) {
    const int64_t middle = low + (high - low) / 2;
    (is_above(middle) == starts_above ? low : high) = middle;
  }
  return {high, low, high + 1, std::max<int64_t>(low - 1, 0), usual + 1};
}

/// Sizes near `base` at which the program is valid and the switch is the other way.
std::optional<SizeMap> flip(const Cond& condition, const SizeMap& base, const Conds& valid) {
  const Cond wanted = condition.substitute(base).is_true() ? !condition : condition;
  std::set<std::string> names;
  condition.collect_names(names);
  for (const std::string& name : names) {
    if (!base.contains(name)) return std::nullopt;
    for (const int64_t value : values_near_bound(*condition.expr(), base, name)) {
      SizeMap alone = base;
      alone[name] = value;
      if (!wanted.substitute(alone).is_true()) continue;
      if (all_hold(valid, alone)) return alone;
      // Sizes that are equal are often so because they must be.
      SizeMap together = base;
      for (auto& [other, size] : together) size = size == base.at(name) ? value : size;
      if (wanted.substitute(together).is_true() && all_hold(valid, together)) return together;
    }
  }
  return std::nullopt;
}

/// Valid sizes, above 1 if they can be, since nothing special happens there.
std::optional<SizeMap> ordinary_sizes(const Conds& valid, const std::set<std::string>& names) {
  for (const int64_t least : {2, 1, 0}) {
    SizeMap sizes;
    for (const std::string& name : names) sizes[name] = least;
    if (all_hold(valid, sizes)) return sizes;
    Conds wanted = valid;
    for (const std::string& name : names) wanted.push_back(Dim::named(name) >= least);
    FoundSizes found = guess_sizes(wanted);
    found.sizes.merge(sizes);
    if (found.found()) return found.sizes;
  }
  return std::nullopt;
}

}  // namespace

std::vector<SizeMap> boundary_sizes(const Inference& before, const Inference& after) {
  const std::set<std::string> names = size_names(before.module);
  if (names.empty()) return {};
  Conds valid;
  for (const Constraint& constraint : before.constraints) {
    if (!constraint.condition.is_unknown()) valid.push_back(constraint.condition);
  }
  const std::optional<SizeMap> base = ordinary_sizes(valid, names);
  if (!base) return {};

  std::vector<SizeMap> points;
  for (const Cond& condition : switches_of_pair(before, after, names)) {
    const bool usually = condition.substitute(*base).is_true();
    const auto flips = [&](const SizeMap& point) { return condition.substitute(point).is_true() != usually; };
    if (std::ranges::any_of(points, flips)) continue;
    std::optional<SizeMap> point = flip(condition, *base, valid);
    if (point && is_small(before.module, *point) && is_small(after.module, *point)) points.push_back(std::move(*point));
    if (points.size() == kMaxPoints) break;
  }
  return points;
}

}  // namespace irvet
