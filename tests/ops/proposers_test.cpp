#include <gtest/gtest.h>

#include <set>

#include "families/onnx/family.h"
#include "generators/generator.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// What a binding shows of its record: each attribute's value, and which operands and results it has.
void note_features(const Binding& binding, std::set<std::string>& seen) {
  for (const AttrSpec& spec : binding.op->attrs) {
    if (binding.attrs.find(spec.name) != nullptr) seen.insert(binding.name() + " " + spec.name);
    if (const Attr* value = binding.find_attr(spec.name)) {
      seen.insert(binding.name() + " " + spec.name + "=" + attr_text(*value));
    }
  }
  for (size_t i = 0; i < binding.op->operands.size(); ++i) {
    seen.insert(binding.name() + (binding.operand(i) ? " with " : " without ") + binding.op->operands[i].name);
  }
  if (binding.results.size() > 1) seen.insert(binding.name() + " with more results");
}

Strings wanted_features(const Op& op) {
  Strings wanted;
  for (const AttrSpec& spec : op.attrs) {
    if (!spec.generated) continue;
    // Runtimes ignore it.
    if (spec.name == "stash_type") continue;
    // A node that has these stays opaque.
    if (spec.name == "activation_alpha" || spec.name == "activation_beta") continue;
    if (spec.choices.empty()) wanted.push_back(op.name + " " + spec.name);
    for (const Attr& choice : spec.choices) wanted.push_back(op.name + " " + spec.name + "=" + attr_text(choice));
  }
  for (const OperandSpec& spec : op.operands) {
    wanted.push_back(op.name + " with " + spec.name);
    if (spec.presence == Presence::Optional) wanted.push_back(op.name + " without " + spec.name);
  }
  if (op.max_results > 1) wanted.push_back(op.name + " with more results");
  return wanted;
}

Generator generator_of(const Op& op) {
  Constraints constraints = constraints_of(onnx_family().language());
  constraints.domains = {"com.microsoft"};
  for (const Op* other : standard_ops().all()) {
    if (other != &op && other->kind == OpKind::Tensor) constraints.forbidden_ops.insert(other->name);
  }
  return Generator(constraints);
}

TEST(Proposers, ReachEveryAttributeValueAndOptionalOperand) {
  for (const Op* op : standard_ops().all()) {
    if (op->kind != OpKind::Tensor || op->composite) continue;
    const Generator generator = generator_of(*op);
    Strings missing = wanted_features(*op);
    for (uint64_t seed = 0; seed < 3000 && !missing.empty(); ++seed) {
      Random random(seed);
      std::set<std::string> seen;
      const Case drawn = generator.generate(random, Recipe{.ops = 3}, 0);
      for_each_binding(drawn.program, [&](const Binding& binding) { note_features(binding, seen); });
      std::erase_if(missing, [&](const std::string& feature) { return seen.contains(feature); });
    }
    EXPECT_EQ(missing, Strings{});
  }
}

TEST(Proposers, MakeAProgramOfEachComposite) {
  for (const Op* op : standard_ops().all()) {
    if (!op->composite) continue;
    Random random(1);
    const Case drawn = generator_of(*op).generate(random, Recipe{.ops = 1}, 1);
    std::set<std::string> seen;
    for_each_binding(drawn.program, [&](const Binding& binding) { seen.insert(binding.name()); });
    EXPECT_TRUE(seen.contains(op->name)) << op->name;
  }
}

}  // namespace
}  // namespace irvet
