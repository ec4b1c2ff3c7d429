#include <gtest/gtest.h>

#include <algorithm>

#include "generators/generator.h"
#include "passes/foreign/target.h"
#include "properties/judge.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// A target of each family. tests/python/test_families.py has the rest of the suite.
Strings targets_of_all_families() {
  Strings targets{"examples/toy_family.py:drop_double_negations"};
  for (const Family* family : families()) {
    // Nothing is lowered to MLIR.
    if (family->info().name != "mlir") targets.push_back(family->info().tools_target);
  }
  return targets;
}

class EveryFamily : public testing::TestWithParam<std::string> {};

TEST_P(EveryFamily, LiftsWhatItLoweredToTheSameProgram) {
  const bool is_torch = GetParam() == "torch";
  const int cases = is_torch ? 60 : 150;
  const std::shared_ptr<Target> target =
      open_target(GetParam(), {.python = is_torch ? "build/torch/bin/python" : ".venv/bin/python"});
  const Generator generator(target->constraints());
  const Family& family = target->family();
  int held = 0;
  for (int seed = 0; seed < cases; ++seed) {
    Random random(seed);
    const Case drawn = generator.generate(random);
    const Function& main = drawn.program.main();
    // A tuple of results is lifted as its fields.
    if (!std::ranges::all_of(main.types(main.body.results), &Type::is_tensor)) continue;
    SCOPED_TRACE(to_text(drawn.spelling) + "\n" + to_text(drawn.program));
    try {
      // Some spellings of a hosted family widen a result on purpose, to make passes fire.
      const Module lifted = target->spell(drawn.program, family.info().is_native ? drawn.spelling : Spelling());
      const Judgement judgement = judge_pair(drawn.program, lifted, drawn.inputs).judgement;
      EXPECT_FALSE(judgement.violated()) << judgement.detail << "\n" << to_text(lifted);
      held += judgement.held() ? 1 : 0;

      const Lifted again = family.read(family.saved(*lifted.source(), target->context()), "", target->context());
      EXPECT_TRUE(is_same_program(lifted, again.program)) << to_text(again.program);
    } catch (const Unsupported&) {
      continue;
    }
  }
  EXPECT_GT(held, cases * 2 / 3);
}

INSTANTIATE_TEST_SUITE_P(Targets, EveryFamily, testing::ValuesIn(targets_of_all_families()));

}  // namespace
}  // namespace irvet
