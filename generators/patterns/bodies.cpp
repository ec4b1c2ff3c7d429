// The body of a fused operator is what a pass that emits the operator looks for.
#include <algorithm>

#include "generators/generator.h"
#include "verifier/check/check.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/builder.h"
#include "verifier/ir/edit.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

constexpr int kDrawsOfABody = 12;
constexpr size_t kMostPatternsOfABody = 4;

/// Weights are constants whose names tell the planter to draw them anew.
Module program_of(const CompositeUse& use) {
  Builder builder;
  Binding binding{.op = use.binding.op, .attrs = use.binding.attrs};
  for (const Type& type : use.operands) {
    const size_t index = binding.operands.size();
    const OperandSpec& spec = *binding.op->operand_spec(index);
    Var& operand = binding.operands.emplace_back();
    if (type.is_none()) continue;
    if (type.constant() != nullptr) {
      operand = builder.constant(*type.constant());
    } else if (index > 0 && spec.indexes < 0 && looks_like_weight(type, use.operands[0])) {
      operand = builder.constant(Tensor::filled(type.dtype(), *type.sizes(), 1));
      builder.info(operand).name = "any_" + spec.name;
    } else {
      operand = builder.param(type, spec.name);
    }
  }
  while (binding.results.size() < use.binding.results.size()) binding.results.push_back(builder.new_var());
  const Vars results = builder.emit(std::move(binding));
  return checked(Module(builder.finish(results)));
}

Module body_of(const CompositeUse& use) {
  const Module expanded = expand_composites(program_of(use), [&](const Function&, const Binding& binding) {
    return binding.op == use.binding.op || is_custom(*binding.op) || !binding.op->domain().empty() ||
           binding.op->frequency == Frequency::Never;
  });
  Function main = expanded.main();
  remove_dead_bindings(main, Effects(expanded));
  compact(main);
  return checked(Module(std::move(main)));
}

Strings operators_of(const Module& program) {
  Strings names;
  for_each_binding(program, [&](const Binding& binding) { names.push_back(binding.name()); });
  return names;
}

}  // namespace

std::vector<Pattern> body_patterns(const Op& composite) {
  Random random(hash_text(composite.name));
  std::vector<Module> bodies;
  for (int i = 0; i < kDrawsOfABody; ++i) {
    const std::optional<CompositeUse> use = draw_use(composite, random);
    if (!use) break;
    try {
      bodies.push_back(body_of(*use));
    } catch (const Unsupported&) {
      // This use depends on the values of an input.
    }
  }
  // Most passes are written for f32 first.
  std::ranges::stable_partition(
      bodies, [](const Module& body) { return body.main().type(body.main().body.results[0]).dtype() == DType::F32; });
  std::vector<Pattern> patterns;
  std::set<Strings> seen;
  for (const Module& body : bodies) {
    if (count_ops(body) == 0 || patterns.size() == kMostPatternsOfABody) continue;
    if (seen.insert(operators_of(body)).second)
      patterns.push_back({fmt::format("{}/{}", composite.name, patterns.size() + 1), body});
  }
  return patterns;
}

}  // namespace irvet
