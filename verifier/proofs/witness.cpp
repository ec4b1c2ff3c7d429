#include "verifier/proofs/witness.h"

#include <algorithm>
#include <cmath>

#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/builder.h"
#include "verifier/ir/edit.h"
#include "verifier/numerics/compare.h"
#include "verifier/rules/matcher.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

std::set<std::string> names_of(const Instance& instance) {
  std::set<std::string> names;
  for (const Var leaf : instance.leaves) {
    instance.type(leaf).collect_size_names(names);
    for (const Dim& value : instance.type(leaf).values().value_or(Shape())) value.collect_names(names);
  }
  for (const Cond& condition : instance.assumed) condition.collect_names(names);
  return names;
}

Sizes evaluated(const Shape& dims, SizeMap sizes) {
  std::set<std::string> names;
  for (const Dim& dim : dims) dim.collect_names(names);
  for (const std::string& name : names) sizes.emplace(name, 1);
  Sizes values;
  for (const Dim& dim : dims) values.push_back(dim.substitute(sizes).value());
  return values;
}

double draw_element(DType dtype, Random& random) {
  if (dtype == DType::Bool) return static_cast<double>(random.index(2));
  if (random.chance(0.7)) return random.normal() * (is_float(dtype) ? 2 : 20);
  const double infinity = INFINITY;
  return random.pick(
      {0.0, -0.0, 1.0, -1.0, 0.5, 6.0, 1e-6, 70000.0, lowest_value(dtype), highest_value(dtype), infinity, -infinity});
}

Tensor leaf_value(const Rule& rule, const Instance& instance, Var leaf, const RunSetup& setup, Random& random) {
  if (const auto given = setup.contents.find(leaf); given != setup.contents.end()) return given->second;
  const Type& type = instance.type(leaf);
  const Sizes shape = leaf_sizes(instance, leaf, setup.sizes);
  if (const std::optional<Shape> values = type.values())
    return Tensor::from_ints(type.dtype(), shape, evaluated(*values, setup.sizes));
  const RuleBinding* constant = rule.definition(leaf);
  std::vector<double> elements(element_count(shape));
  for (double& element : elements) {
    element = constant != nullptr && constant->fill ? constant->fill->in(type.dtype())->as_double(0)
                                                    : draw_element(type.dtype(), random);
  }
  return Tensor::from_doubles(type.dtype(), shape, elements);
}

/// The pattern as a program, with its inputs. Throws TypeError.
Counterexample pattern_program(const Rule& rule, const Instance& instance, const RunSetup& setup, Random& random) {
  Counterexample witness;
  Builder builder;
  Vars vars(rule.vars.size());
  for (const Var leaf : instance.leaves) {
    Tensor value = leaf_value(rule, instance, leaf, setup, random);
    if (rule.definition(leaf) != nullptr || instance.type(leaf).values()) {
      vars[leaf.id] = builder.constant(std::move(value));
    } else {
      const Shape shape = setup.hides_sizes ? Shape(value.rank(), Dim::unknown()) : to_shape(value.shape());
      vars[leaf.id] = builder.param(Type(value.dtype(), shape));
      witness.inputs.emplace_back(std::move(value));
    }
    builder.info(vars[leaf.id]).name = rule.vars[leaf.id].name;
  }
  for (const RuleBinding& step : rule.pattern.bindings) {
    if (step.op == nullptr) continue;
    Binding binding = *instance.operations[step.result.id];
    for (Var& operand : binding.operands) operand = operand ? vars[operand.id] : operand;
    vars[step.result.id] = builder.emit(std::move(binding)).front();
    builder.info(vars[step.result.id]).name = rule.vars[step.result.id].name;
  }
  witness.before = Module(builder.finish({vars[rule.pattern.result.id]}));
  return witness;
}

/// The property that the result breaks and how, or two empty strings.
std::pair<std::string, std::string> find_fault(const Counterexample& pair, const Evaluation& bounds, Numerics licence,
                                               bool is_specified) {
  if (const Inference typed = infer_types(pair.after); typed.error)
    return {Property::kWellTyped, to_text(*typed.error)};
  const Evaluation run = evaluate(pair.after, pair.inputs);
  if (run.status == EvalStatus::Failed) return {Property::kRuns, run.message};
  const Evaluation original = evaluate(pair.before, pair.inputs);
  if (!run.done() || !original.done()) return {};
  const Tensor expected = original.tensors().front();
  const Tensor actual = run.tensors().front();
  if (actual.dtype() != expected.dtype() || actual.shape() != expected.shape()) {
    return {actual.dtype() != expected.dtype() ? Property::kSameDtypes : Property::kSameShapes,
            fmt::format("the result is {} before and {} after", Type::of(expected), Type::of(actual))};
  }
  const Array& enclosure = bounds.results.front().array();
  const Agreement agreement = licence == Numerics::Exact
                                  ? compare_exactly(expected, actual, is_specified ? nullptr : &enclosure)
                                  : compare_within_bounds(enclosure, actual);
  if (agreement.differing == 0) return {};
  return {Property::kSameValues, "at " + agreement.first_difference};
}

}  // namespace

Sizes leaf_sizes(const Instance& instance, Var leaf, const SizeMap& sizes) {
  return evaluated(instance.type(leaf).shape(), sizes);
}

RuleRun run_rule(const Rule& rule, const Instance& instance, const RunSetup& setup, Random& random) {
  const auto is_large = [&](Var leaf) {
    return element_count(leaf_sizes(instance, leaf, setup.sizes)) > kMaxWitnessElements;
  };
  if (std::ranges::any_of(instance.leaves, is_large)) return {};
  Counterexample pair;
  try {
    pair = pattern_program(rule, instance, setup, random);
  } catch (const TypeError&) {
    return {};
  }
  const Rewritten rewritten = apply_rules(pair.before, {&rule});
  if (rewritten.firings.empty()) return {};
  const Evaluation bounds = evaluate(pair.before, pair.inputs, {.arithmetic = {.bounds = rule.licence}});
  if (!bounds.done()) return {};

  Function after = rewritten.module.main();
  remove_dead_bindings(after, Effects(rewritten.module));
  pair.after = Module(std::move(after));
  std::tie(pair.property, pair.difference) = find_fault(pair, bounds, rule.licence, setup.is_specified);
  if (pair.property.empty()) return {bounds.results.front().array().size() > 0};
  return {true, std::move(pair)};
}

std::optional<SizeMap> draw_sizes(const Instance& instance, Random& random) {
  const std::set<std::string> names = names_of(instance);
  SizeMap sizes;
  for (const std::string& name : names) sizes[name] = 2;
  if (!all_hold(instance.assumed, sizes)) {
    FoundSizes found = guess_sizes(instance.assumed);
    if (!found.found()) return std::nullopt;
    found.sizes.merge(sizes);
    sizes = std::move(found.sizes);
  }
  // A walk, since sizes drawn afresh would seldom meet a guard. Sizes that are equal may have to move together.
  for (size_t step = 0; step < 4 * names.size(); ++step) {
    SizeMap moved = sizes;
    const auto chosen = std::next(sizes.begin(), static_cast<ptrdiff_t>(random.index(sizes.size())));
    const int64_t value = random.pick({0, 1, 1, 2, 2, 3, 3, 4, 4, 6});
    const double share = random.pick({0.0, 0.5, 1.0});
    for (auto& [name, size] : moved) {
      if (name == chosen->first || (size == chosen->second && random.chance(share))) size = value;
    }
    if (all_hold(instance.assumed, moved)) sizes = std::move(moved);
  }
  return sizes;
}

}  // namespace irvet
