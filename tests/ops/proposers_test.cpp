#include <gtest/gtest.h>

#include <map>
#include <set>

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
    // These concern only 8-bit floats.
    if (spec.name == "round_mode" || spec.name == "saturate") continue;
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

TEST(Proposers, ReachEveryAttributeValueAndOptionalOperand) {
  const Generator generator(onnx_constraints());
  std::set<std::string> seen;
  for (uint64_t seed = 0; seed < 10'000; ++seed) {
    Random random(seed);
    const Case drawn = generator.generate(random, Recipe{.ops = 20}, 0);
    for_each_binding(drawn.program, [&](const Binding& binding) { note_features(binding, seen); });
  }
  for (const Op* op : standard_ops().all()) {
    if (op->kind != OpKind::Tensor) continue;
    for (const std::string& feature : wanted_features(*op)) EXPECT_TRUE(seen.contains(feature)) << feature;
  }
}

}  // namespace
}  // namespace irvet
