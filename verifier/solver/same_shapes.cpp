#include "verifier/solver/same_shapes.h"

#include <algorithm>
#include <functional>

#include "verifier/ir/analysis.h"
#include "verifier/ir/dim_expr.h"
#include "verifier/solver/shape_cases.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using CasesAt = std::function<ShapeCases(const Inference&, const SizeMap&)>;

constexpr std::string_view kQuestion =
    "Are there sizes at which the original is valid, and the result is not or differs?";

/// Appends the conditions under which two types have the same dims. Unknown dims give unknown conditions.
void collect_equalities(const Type& before, const Type& after, Conds& equalities) {
  if (before.kind() == TypeKind::Tuple && after.kind() == TypeKind::Tuple) {
    equalities.emplace_back(before.fields().size() == after.fields().size());
    if (equalities.back().is_false()) return;
    for (size_t i = 0; i < before.fields().size(); ++i)
      collect_equalities(before.fields()[i], after.fields()[i], equalities);
  } else if (before.has_rank() && after.has_rank()) {
    equalities.emplace_back(before.rank() == after.rank());
    if (equalities.back().is_false()) return;
    for (int64_t axis = 0; axis < before.rank(); ++axis) equalities.push_back(before.dim(axis) == after.dim(axis));
  } else if (before.is_tensor() || after.is_tensor() || before.is_container() || before.kind() == TypeKind::Opaque) {
    equalities.push_back(Cond::unknown());
  }
}

/// Moves the conditions that are not unknown out, and notes whether any were.
Conds known_only(Conds conditions, bool& some_unknown) {
  some_unknown |= std::erase_if(conditions, [](const Cond& condition) { return condition.is_unknown(); }) > 0;
  std::erase_if(conditions, [](const Cond& condition) { return condition.is_true(); });
  return conditions;
}

Conds conditions_of(const ShapeCase& shapes) {
  Conds conditions;
  for (const Constraint& constraint : shapes.constraints) conditions.push_back(constraint.condition);
  return conditions;
}

/// Whether each named size means the same in both. It may not if the interface was changed.
bool sizes_correspond(const Function& before, const Function& after) {
  for (size_t i = 0; i < after.body.params.size(); ++i) {
    const VarInfo& param = after.vars[after.body.params[i].id];
    std::set<std::string> names;
    param.type.collect_size_names(names);
    if (names.empty()) continue;
    auto match = before.body.params.begin() + static_cast<ptrdiff_t>(std::min(i, before.body.params.size()));
    if (before.body.params.size() != after.body.params.size()) {
      match = std::ranges::find(before.body.params, param.name, [&](Var var) { return before.vars[var.id].name; });
    }
    if (match == before.body.params.end()) return false;
    const Type& original = before.type(*match);
    const bool tensors = original.is_tensor() && param.type.is_tensor();
    if (!identical(tensors ? original.with_dtype(param.type.dtype()) : original, param.type)) return false;
  }
  return true;
}

/// Compares two programs, as one way of deriving their cases sees them.
class ShapeComparison {
 public:
  ShapeComparison(const Inference& before, const Inference& after, CasesAt cases_at, const SolverOptions& options)
      : before_(before),
        after_(after),
        main_(before.module.main()),
        cases_at_(std::move(cases_at)),
        options_(options) {}

  ShapeAnswer answer() {
    const ShapeCases after_cases = cases_at_(after_, {});
    bool ever_valid = false;
    for (const ShapeCase& before : cases_at_(before_, {})) {
      const Conds valid = validity(before);
      const Satisfiable possible = find_sizes(valid, "Is the original valid at any sizes?", options_).satisfiable;
      if (possible == Satisfiable::No) continue;
      ever_valid |= possible == Satisfiable::Yes;
      for (const ShapeCase& after : after_cases) compare(valid, before, after);
    }
    if (refutation_) return *refutation_;
    if (gave_up_) return {ShapeVerdict::Unknown, {}, "the solver gave up within its resource limit"};
    if (!ever_valid) return {ShapeVerdict::Unknown, {}, "no sizes were found at which the original is valid"};
    if (data_dependent_) return {ShapeVerdict::DataDependent, suspect_, "some shapes are known only at run time"};
    return {};
  }

 private:
  /// Leaves out what is unknown, which can only widen the sizes that a proof covers.
  Conds validity(const ShapeCase& before) const {
    Conds valid = conditions_of(before);
    valid.insert(valid.end(), before.when.begin(), before.when.end());
    for (const Type& param : main_.types(main_.body.params)) {
      if (!param.has_rank()) continue;
      for (const Dim& dim : param.shape()) valid.push_back(dim >= 0);
    }
    bool some_unknown = false;
    return known_only(std::move(valid), some_unknown);
  }

  void compare(Conds assumed, const ShapeCase& before, const ShapeCase& after) {
    Conds claims = conditions_of(after);
    for (size_t i = 0; i < std::min(before.results.size(), after.results.size()); ++i) {
      collect_equalities(before.results[i], after.results[i], claims);
    }
    claims = known_only(std::move(claims), data_dependent_);
    std::erase_if(claims, [&](const Cond& claim) {
      return std::ranges::any_of(assumed, [&](const Cond& assumption) { return identical(assumption, claim); });
    });
    if (claims.empty()) return;
    assumed.insert(assumed.end(), after.when.begin(), after.when.end());

    Cond all_claims = true;
    for (const Cond& claim : claims) all_claims = all_claims && claim;
    if (!all_claims.is_unknown() && decide(assumed, all_claims)) return;
    // One hard claim must not hide an easy refutation, and each alone may be easy.
    for (const Cond& claim : claims) gave_up_ |= claims.size() == 1 || !decide(assumed, claim);
  }

  /// False if the solver gives up.
  bool decide(Conds conditions, const Cond& claim) {
    conditions.push_back(!claim);
    const FoundSizes smallest = smallest_sizes(conditions, kQuestion, options_);
    if (!smallest.found()) return smallest.satisfiable == Satisfiable::No;

    std::optional<ShapeAnswer> refutation = replay(smallest.sizes);
    const std::set<std::string> names = size_names(before_.module);
    const auto is_empty = [&](const auto& size) { return size.second == 0 && names.contains(size.first); };
    if (std::ranges::any_of(smallest.sizes, is_empty)) {
      // People judge a bug that needs an empty tensor differently, so tell them which kind this is.
      for (const std::string& name : names) conditions.insert(conditions.begin(), Dim::named(name) > 0);
      const FoundSizes positive = smallest_sizes(conditions, kQuestion, options_);
      std::optional<ShapeAnswer> other = positive.found() ? replay(positive.sizes) : std::nullopt;
      if (refutation && other) refutation->detail += "\nwith no size 0, it first fails at " + to_text(other->sizes);
      if (!refutation) refutation = std::move(other);
    }
    data_dependent_ |= !refutation;
    if (refutation && (!refutation_ || total(refutation->sizes) < total(refutation_->sizes))) refutation_ = refutation;
    return true;
  }

  static int64_t total(const SizeMap& sizes) {
    int64_t sum = 0;
    for (const auto& [name, size] : sizes) sum += size;
    return sum;
  }

  /// Runs the type rules again on the constants, so that a refutation rests on neither Z3 nor the normal form.
  std::optional<ShapeAnswer> replay(const SizeMap& model) {
    ShapeAnswer answer{ShapeVerdict::Refuted};
    for (const std::string& name : size_names(before_.module))
      answer.sizes[name] = model.contains(name) ? model.at(name) : 1;
    suspect_ = answer.sizes;
    SizeMap given = answer.sizes;
    std::string place = to_text(answer.sizes);
    for (size_t i = 0; i < main_.body.params.size(); ++i) {
      const auto steered = model.find(steering_name(i));
      if (steered == model.end()) continue;
      given.insert(*steered);
      answer.steering[i] = steered->second;
      place += fmt::format("{}input {} = {}", place.empty() ? "" : ", ", i, steered->second);
    }
    const ShapeCases before = cases_at_(before_, given);
    const ShapeCases after = cases_at_(after_, given);
    if (before.size() != 1 || after.size() != 1 || !all_hold(conditions_of(before[0]), {})) return std::nullopt;
    if (!describe_difference(before[0], after[0], answer)) return std::nullopt;
    if (!place.empty()) answer.detail = fmt::format("at {}: {}", place, answer.detail);
    return answer;
  }

  static bool describe_difference(const ShapeCase& before, const ShapeCase& after, ShapeAnswer& answer) {
    for (const Constraint& constraint : after.constraints) {
      if (!constraint.condition.is_false()) continue;
      answer.label = constraint.label;
      answer.detail = fmt::format("the original gives {}, but the result is invalid: {} [{}]",
                                  join(before.results, ", ", [](const Type& type) { return to_text(type); }),
                                  constraint.message, constraint.label);
      return true;
    }
    for (size_t i = 0; i < std::min(before.results.size(), after.results.size()); ++i) {
      Conds equalities;
      collect_equalities(before.results[i], after.results[i], equalities);
      if (std::ranges::none_of(equalities, &Cond::is_false)) continue;
      answer.detail = fmt::format("result {} is {} before and {} after", i, before.results[i], after.results[i]);
      return true;
    }
    return false;
  }

  const Inference& before_;
  const Inference& after_;
  const Function& main_;
  CasesAt cases_at_;
  const SolverOptions& options_;

  std::optional<ShapeAnswer> refutation_;
  /// The last model that was replayed.
  SizeMap suspect_;
  bool data_dependent_ = false;
  bool gave_up_ = false;
};

}  // namespace

Module name_unknown_sizes(const Module& module) {
  const Function& main = module.main();
  std::optional<Function> named;
  for (size_t i = 0; i < main.body.params.size(); ++i) {
    const Var param = main.body.params[i];
    const Type& type = main.type(param);
    if (!type.has_rank() || std::ranges::none_of(type.shape(), &Dim::is_unknown)) continue;
    Shape shape = type.shape();
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis].is_unknown()) shape[axis] = Dim::named(fmt::format("input{}_dim{}", i, axis));
    }
    if (!named) named = main;
    named->vars[param.id].type = Type(type.dtype(), std::move(shape));
  }
  return named ? module.with_function(std::move(*named)) : module;
}

ShapeAnswer same_shapes(const Inference& before, const Inference& after, const SolverOptions& options) {
  const Function& before_main = before.module.main();
  const Function& after_main = after.module.main();
  if (!sizes_correspond(before_main, after_main)) {
    return {ShapeVerdict::DataDependent, {}, "the two programs name their sizes differently"};
  }
  const ShapeAnswer checked = ShapeComparison(before, after, checked_cases, options).answer();
  if (checked.verdict != ShapeVerdict::DataDependent) return checked;
  if (before_main.body.params.size() != after_main.body.params.size()) return checked;
  const auto trace = [](const Inference& program, const SizeMap& sizes) { return traced_cases(program.module, sizes); };
  const ShapeAnswer traced = ShapeComparison(before, after, trace, options).answer();
  return traced.verdict == ShapeVerdict::Unknown ? checked : traced;
}

}  // namespace irvet
