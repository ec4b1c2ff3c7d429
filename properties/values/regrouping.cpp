#include "properties/values/regrouping.h"

#include <cmath>
#include <map>
#include <set>

#include "properties/values/cone.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/numerics/balls.h"
#include "verifier/ops/op.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// An ordinary factor takes such a number out of the range of f32.
constexpr double kHuge = 1e36;
/// Stands for a product of constants that has overflowed.
constexpr double kBeyondF32 = 1e60;

/// A bounded run of the original in which all that depends on a huge value is undecided. Nothing if there is none.
std::optional<Evaluation> run_with_huge_values_open(const Evidence& evidence) {
  bool has_huge = false;
  const auto open_huge = [&](const Function&, Var, Array& array) {
    if (array.dtype != DType::F32 && array.dtype != DType::BF16) return;
    Array opened{array.dtype, array.mid, std::nullopt, array.lineage};
    for (int64_t i = 0; i < array.size(); ++i) {
      const Ball ball = Balls(array)[i];
      const bool is_huge = std::isfinite(ball.mid) && std::abs(ball.mid) >= kHuge;
      set_radius(opened, i, is_huge ? kUndecided : ball.radius);
      has_huge |= is_huge;
    }
    if (opened.radius) array = std::move(opened);
  };
  Evaluation run = evidence.pair.runner.bounded(evidence.pair.before, evidence.inputs, {.on_value = open_huge});
  return has_huge ? std::optional(std::move(run)) : std::nullopt;
}

/// The result in f64, with a finite number for each infinity in a constant that the original lacks.
Evaluation run_without_new_infinities(const Evidence& evidence, bool& has_any) {
  std::set<uint64_t> old_constants;
  for_each_binding(evidence.pair.before, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Const) old_constants.insert(binding.attr<Tensor>("value").hash());
  });
  const auto make_finite = [&](const Function& function, Var var, Array& array) {
    const Tensor* constant = function.type(var).constant();
    if (constant == nullptr || !is_float(array.dtype) || old_constants.contains(constant->hash())) return;
    std::vector<double> values = array.mid.to_doubles();
    for (double& value : values) {
      has_any |= std::isinf(value);
      if (std::isinf(value)) value = std::copysign(kBeyondF32, value);
    }
    array.mid = Tensor::from_doubles(DType::F64, array.shape(), values);
  };
  return evidence.pair.runner.bounded(evidence.pair.after, evidence.matched, {.on_value = make_finite});
}

/// A hash for each operator of a cone, of it and all that feeds it, in which every constant is alike.
std::multiset<uint64_t> groupings(const Module& program, const std::vector<Located>& cone) {
  std::map<std::pair<const Function*, Var>, uint64_t> hashes;
  const Vars& params = program.main().body.params;
  for (size_t i = 0; i < params.size(); ++i) hashes[{&program.main(), params[i]}] = i + 1;
  std::multiset<uint64_t> all;
  for (const auto [function, binding] : cone) {
    if (binding->kind() == OpKind::Const) continue;
    uint64_t hash = hash_operation(*binding);
    for (const Var operand : binding->operands) hash = hash_combine(hash, hashes[{function, operand}]);
    for (const Var result : binding->results) hashes[{function, result}] = hash;
    all.insert(hash);
  }
  return all;
}

bool may_add_or_multiply(const Located& each) {
  constexpr std::string_view kSelecting[] = {"Abs", "Cast", "Clip", "Max", "Min", "Neg", "Relu", "Where"};
  const Binding& binding = *each.binding;
  return binding.kind() == OpKind::Opaque || (binding.kind() == OpKind::Tensor && !binding.op->traits.moves_data &&
                                              std::ranges::count(kSelecting, binding.name()) == 0);
}

}  // namespace

SpotTest overflowed_elements(Evidence& evidence) {
  const auto is_lost = [&evidence](Spot spot) {
    return spot.is_element() && std::isfinite(evidence.expected_at(spot)) && !std::isfinite(evidence.actual_at(spot));
  };
  if (evidence.run.exact || std::ranges::none_of(evidence.distances.spots(), is_lost)) return {};
  const std::optional<Evaluation> opened = run_with_huge_values_open(evidence);
  if (!opened) return {};
  bool has_new_infinity = false;
  // A runtime's kernel cannot be run in f64.
  const Evaluation wide = evidence.run.used_runtime ? Evaluation{EvalStatus::Unsupported}
                                                    : run_without_new_infinities(evidence, has_new_infinity);
  const bool is_wide = wide.done();
  return [=, &evidence, touched = leaves_of(*opened), again = leaves_of(wide),
          distances = Distances(evidence.run.bounds, wide), kept = std::pair(*opened, wide)](Spot spot) {
    const auto has_it = [&](const std::vector<Leaf>& leaves) {
      return spot.leaf < leaves.size() &&
             leaves[spot.leaf].array->shape() == evidence.expected[spot.leaf].array->shape();
    };
    if (!is_lost(spot) || (has_it(touched) && Balls(*touched[spot.leaf].array)[spot.element].is_decided()))
      return false;
    if (!is_wide || !has_it(again)) return true;
    return has_new_infinity ? std::isfinite(again[spot.leaf].array->mid.as_double(spot.element))
                            : distances.is_within(spot);
  };
}

SpotTest regrouped_infinities(Evidence& evidence) {
  const auto is_lost = [&evidence](Spot spot) {
    return spot.is_element() && std::isinf(evidence.expected_at(spot)) && std::isnan(evidence.actual_at(spot));
  };
  if (evidence.run.exact || std::ranges::none_of(evidence.distances.spots(), is_lost)) return {};
  const Module& before = evidence.pair.before;
  const Module& after = evidence.pair.after;
  std::vector<bool> regrouped;
  for (size_t i = 0; i < before.main().body.results.size(); ++i) {
    const std::vector<Located> was = cone_of(before, before.main(), {before.main().body.results[i]});
    const std::vector<Located> now = cone_of(after, after.main(), {after.main().body.results[i]});
    regrouped.push_back(std::ranges::any_of(was, may_add_or_multiply) &&
                        groupings(before, was) != groupings(after, now));
  }
  const SpotTest is_regrouped = evidence.in_results(std::move(regrouped));
  return [=](Spot spot) { return is_regrouped && is_regrouped(spot) && is_lost(spot); };
}

SpotTest regrouped_infinite_inputs(Evidence& evidence) {
  const SpotTest is_regrouped = regrouped_infinities(evidence);
  if (!is_regrouped) return {};
  Inputs finite = evidence.inputs;
  for (std::optional<Tensor>& input : finite) {
    if (!input || !is_float(input->dtype())) continue;
    std::vector<double> values = input->to_doubles();
    for (double& value : values) value = std::isinf(value) ? std::copysign(1.0, value) : value;
    input = Tensor::from_doubles(input->dtype(), input->shape(), values);
  }
  const std::vector<Tensor> results = evidence.pair.runner.concrete(evidence.pair.before, finite).tensors();
  return [=](Spot spot) {
    return is_regrouped(spot) && spot.leaf < results.size() && std::cmp_less(spot.element, results[spot.leaf].size()) &&
           std::isfinite(results[spot.leaf].as_double(spot.element));
  };
}

}  // namespace irvet
