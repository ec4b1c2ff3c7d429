#include "properties/shape_conditions.h"

#include <algorithm>
#include <numeric>

#include "verifier/ir/analysis.h"
#include "verifier/ops/op.h"
#include "verifier/solver/size_search.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int64_t kMaxRank = 8;
constexpr int64_t kMaxSizeMultiple = 64;

Cond claim_of(const DimClaim& claim, const Type& operand) {
  if (!operand.has_rank()) return Cond::unknown();
  Shape dims;
  for (const int64_t axis : claim.axes) {
    if (axis < -operand.rank() || axis >= operand.rank()) return false;
    dims.push_back(operand.dim(axis));
  }
  return claim.holds(dims);
}

/// The worst answer for any binding. With `valid`, open claims go to the solver; without, they are inconclusive.
Holds check_bindings(const DimClaim& claim, const Module& module, const Conds* valid) {
  Holds worst;
  for (const Module::FunctionPtr& function : module.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      const Var operand = binding.operand(claim.operand);
      if (worst.verdict == Verdict::Violated || !binding.is(claim.op) || !operand) return;
      const Cond holds = claim_of(claim, function->type(operand));
      if (holds.is_true()) return;
      FoundSizes breach{holds.is_false() ? Satisfiable::Yes : Satisfiable::Unknown};
      if (valid != nullptr && !holds.is_false() && !holds.is_unknown()) {
        Conds conditions = *valid;
        conditions.push_back(!holds);
        breach = smallest_sizes(conditions, "Are there sizes that break a contract's condition?");
      }
      if (breach.satisfiable == Satisfiable::No) return;
      const std::string place = breach.sizes.empty() ? "" : "at " + to_text(breach.sizes) + ", ";
      worst = {breach.found() ? Verdict::Violated : Verdict::Inconclusive,
               fmt::format("{}operand {} is {} in @{}: {}", place, claim.operand,
                           function->type(operand).substitute(breach.sizes), function->name,
                           to_text(*function, binding, {.types = false}))};
    });
  }
  return worst;
}

Holds check(const DimClaim& claim, const Module& module) {
  Holds as_written = check_bindings(claim, module, nullptr);
  if (as_written.verdict != Verdict::Inconclusive) return as_written;
  const Inference named = infer_types(name_unknown_sizes(module));
  if (named.error) return as_written;
  Conds valid;
  for (const Constraint& constraint : named.constraints) {
    if (!constraint.condition.is_unknown()) valid.push_back(constraint.condition);
  }
  return check_bindings(claim, named.module, &valid);
}

/// The `check` of a condition on dims. It is a named type so that the claim can be read back from the condition.
struct DimCheck {
  DimClaim claim;

  Holds operator()(const Module& module) const { return check(claim, module); }
};

const DimClaim* claim_in(const Condition& condition) {
  const auto* dim_check = condition.check.target<DimCheck>();
  return dim_check != nullptr ? &dim_check->claim : nullptr;
}

/// Dims that are independent of each other, and not 0.
Shape any_dims(size_t count, int64_t multiple) {
  Shape dims;
  while (dims.size() < count) dims.push_back(multiple * (Dim::named(fmt::format("dim{}", dims.size())) + 1));
  return dims;
}

/// The least number whose multiples all meet the claim, or 1 if there is none.
int64_t size_multiple_for(const DimClaim& claim) {
  for (int64_t multiple = 1; multiple <= kMaxSizeMultiple; ++multiple) {
    if (claim.holds(any_dims(claim.axes.size(), multiple)).is_true()) return multiple;
  }
  return 1;
}

bool could_all_hold(const Conditions& about_one_operand) {
  for (int64_t rank = 0; rank <= kMaxRank; ++rank) {
    const Type operand(DType::F32, any_dims(rank, 1));
    Cond all = true;
    for (const Condition& condition : about_one_operand) all = all && claim_of(*claim_in(condition), operand);
    if (all.is_unknown() || find_sizes({all}, "Can a pipeline's needs all hold?").satisfiable != Satisfiable::No)
      return true;
  }
  return false;
}

Holds has_no_tensor_of(DType dtype, const Module& module) {
  for (const Module::FunctionPtr& function : module.functions()) {
    Var found;
    for_each_definition(function->body, [&](Var var) {
      if (var && !found && function->type(var).is_tensor() && function->type(var).dtype() == dtype) found = var;
    });
    if (!found) continue;
    return {Verdict::Violated,
            fmt::format("{} in @{} is {}", printed_names(*function)[found.id], function->name, function->type(found))};
  }
  return {};
}

std::string names_of(const Conditions& conditions) {
  return join(conditions, ", ", [](const Condition& condition) { return condition.name; });
}

}  // namespace

Condition every_dims(std::string name, const DimClaim& claim) {
  const auto steer = [claim](Constraints& constraints) {
    constraints.size_multiple = std::lcm(constraints.size_multiple, size_multiple_for(claim));
    constraints.filters.emplace_back(
        [claim](const Module& module) { return check(claim, module).verdict == Verdict::Proved; });
  };
  return {.name = std::move(name),
          .summary = fmt::format("A condition on operand {} of every {}", claim.operand, claim.op),
          .check = DimCheck{claim},
          .steer = steer};
}

Condition dim_divides_by(const std::string& op, size_t operand, int64_t axis, int64_t divisor) {
  if (divisor < 1) throw InputError("a dim can be asked to divide only by a positive number, not by {}", divisor);
  return every_dims(fmt::format("{}-operand{}-axis{}-divides-by-{}", op, operand, axis, divisor),
                    {op, operand, {axis}, [divisor](const Shape& dims) { return floor_mod(dims[0], divisor) == 0; }});
}

Condition no_dtype(DType dtype) {
  const auto check = [dtype](const Module& module) { return has_no_tensor_of(dtype, module); };
  const auto steer = [dtype, check](Constraints& constraints) {
    constraints.dtypes = constraints.dtypes - DTypeSet{dtype};
    // The generator makes axes and conditions whatever it is told.
    constraints.filters.emplace_back(
        [check](const Module& module) { return check(module).verdict == Verdict::Proved; });
  };
  return {fmt::format("no-{}", dtype), fmt::format("No tensor is {}", dtype), check, steer};
}

std::optional<std::string> find_contradiction(const Conditions& conditions) {
  Constraints constraints;
  for (const Condition& condition : conditions) {
    if (condition.steer) condition.steer(constraints);
  }
  if (constraints.dtypes.empty()) return names_of(conditions) + " leave no dtype";
  for (const Condition& condition : conditions) {
    if (claim_in(condition) == nullptr) continue;
    const DimClaim& claim = *claim_in(condition);
    const Op* op = standard_ops().find(claim.op);
    const OperandSpec* spec = op != nullptr ? op->operand_spec(claim.operand) : nullptr;
    if (op != nullptr && spec == nullptr)
      return fmt::format("{}: {} has no operand {}", condition.name, claim.op, claim.operand);
    if (constraints.forbidden_ops.contains(claim.op) ||
        (spec != nullptr && (spec->dtypes & constraints.dtypes).empty())) {
      return fmt::format("{} leave no way to apply {}", names_of(conditions), claim.op);
    }
    Conditions related = conditions;
    std::erase_if(related, [&](const Condition& other) {
      const DimClaim* theirs = claim_in(other);
      return theirs == nullptr || theirs->op != claim.op || theirs->operand != claim.operand;
    });
    if (!could_all_hold(related)) {
      return fmt::format("no tensor that has elements meets {} as operand {} of {}", names_of(related), claim.operand,
                         claim.op);
    }
  }
  return std::nullopt;
}

}  // namespace irvet
