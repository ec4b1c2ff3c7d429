#include "driver/findings/difference.h"

#include <cmath>
#include <map>

#include "driver/findings/graph.h"
#include "families/own_program.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/numerics/compare.h"
#include "verifier/support/hash.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// Visits each operator with a hash of its operation and, if asked, of the operators that feed it.
void for_each_op(const Module& module, bool with_feeders, const std::function<void(const Binding&, uint64_t)>& visit) {
  for (const auto& function : module.functions()) {
    // The module may be ill-formed, so variables are not used as indices.
    std::map<Var, uint64_t> feeders;
    for_each_binding(function->body, [&](const Binding& binding) {
      if (binding.op == nullptr || binding.kind() == OpKind::Const) return;
      uint64_t hash = hash_operation(binding);
      for (const Var operand : binding.operands) hash = hash_combine(hash, with_feeders ? feeders[operand] : 0);
      for (const Var result : binding.results) feeders[result] = hash_text(binding.name());
      visit(binding, hash);
    });
  }
}

std::set<const Binding*> unmatched_bindings(const Module& program, const Module& other, bool with_feeders) {
  std::multiset<uint64_t> kept;
  for_each_op(other, with_feeders, [&](const Binding&, uint64_t hash) { kept.insert(hash); });
  std::set<const Binding*> unmatched;
  for_each_op(program, with_feeders, [&](const Binding& binding, uint64_t hash) {
    if (kept.extract(hash).empty()) unmatched.insert(&binding);
  });
  return unmatched;
}

std::string element_place(size_t result, const Sizes& shape, int64_t index) {
  Sizes position(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) position[axis] = index % shape[axis];
  return fmt::format("result {}{}", result, to_text(position));
}

std::vector<std::array<std::string, 4>> differing_values(const PipelineOutcome& outcome, Numerics numerics) {
  constexpr size_t kShown = 12;
  const std::optional<Inputs>& inputs = outcome.judgement.inputs;
  const std::optional<Inputs> matched =
      inputs && outcome.after ? inputs_for(*outcome.after, outcome.before, *inputs) : std::nullopt;
  if (!matched || is_own_program(outcome.before) || is_own_program(*outcome.after)) return {};
  const Evaluation was = evaluate(outcome.before, *inputs, {.arithmetic = {.bounds = numerics}});
  const Evaluation now = evaluate(*outcome.after, *matched);
  std::vector<std::array<std::string, 4>> rows;
  for (size_t result = 0; result < std::min(was.results.size(), now.results.size()); ++result) {
    if (was.results[result].kind() != ValueKind::Tensor || now.results[result].kind() != ValueKind::Tensor) continue;
    const Array& bounds = was.results[result].array();
    const Tensor& actual = now.results[result].array().mid;
    for (int64_t i = 0; bounds.shape() == actual.shape() && i < actual.size() && rows.size() < kShown; ++i) {
      const double expected = bounds.mid.as_double(i);
      const double allowed = bounds.radius ? kAllowedRadii * bounds.radius->as_double(i) : 0;
      const bool agrees = expected == actual.as_double(i) || std::abs(expected - actual.as_double(i)) <= allowed;
      if (agrees || std::isnan(expected) || !std::isfinite(allowed)) continue;
      const std::string before = is_float(bounds.dtype) ? element_text(Tensor::scalar(bounds.dtype, expected), 0)
                                                        : element_text(bounds.mid, i);
      rows.push_back(
          {element_place(result, actual.shape(), i), before, element_text(actual, i), fmt::format("{:.2g}", allowed)});
    }
  }
  return rows;
}

}  // namespace

std::set<const Binding*> touched_bindings(const Module& program, const Module& other) {
  const std::set<const Binding*> altered = altered_bindings(program, other);
  return altered.empty() ? unmatched_bindings(program, other, /*with_feeders=*/true) : altered;
}

std::set<const Binding*> altered_bindings(const Module& program, const Module& other) {
  return unmatched_bindings(program, other, /*with_feeders=*/false);
}

Difference difference_of(const PipelineOutcome& outcome, Numerics numerics) {
  const Module& before = outcome.before;
  if (!outcome.after) return {to_dot(before, {})};
  const Module& after = *outcome.after;
  return {to_dot(before, touched_bindings(before, after)), to_dot(after, touched_bindings(after, before)),
          differing_values(outcome, numerics)};
}

}  // namespace irvet
