#include <gtest/gtest.h>

#include "families/onnx/family.h"
#include "generators/generator.h"
#include "properties/judge.h"
#include "tests/onnx/models.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

TEST(RoundTrip, KeepsTheMeaningOfGeneratedProgramsInEverySpelling) {
  constexpr int kCases = 1500;
  const Generator generator(constraints_of(onnx_family().language()));
  int held = 0;
  for (int seed = 0; seed < kCases; ++seed) {
    Random random(seed);
    const Case drawn = generator.generate(random, 0, 1);
    SCOPED_TRACE(to_text(drawn.spelling) + "\n" + to_text(drawn.program));
    std::string bytes;
    try {
      bytes = export_onnx(drawn.program, onnx_spelling(drawn.spelling));
    } catch (const Unsupported&) {
      continue;
    }
    ASSERT_EQ(fault_of(bytes), "");
    const Module program = lifted(bytes);
    const Judgement judgement =
        judge_pair(drawn.program, program, drawn.inputs, {.numerics = Numerics::Exact}).judgement;
    ASSERT_FALSE(judgement.violated()) << judgement.detail << "\n" << to_text(program);
    held += judgement.held() ? 1 : 0;

    // The first trip may add an Identity or copy a constant. After it the text form and ONNX lose nothing.
    const Module from_text = parse_checked(to_text(program));
    ASSERT_TRUE(structurally_equal(program, from_text));
    const Module again = lifted(export_onnx(from_text, import_onnx(bytes).spelling));
    ASSERT_EQ(hash_dataflow(again), hash_dataflow(program)) << to_text(program) << to_text(again);
  }
  EXPECT_GT(held, kCases * 8 / 10);
}

}  // namespace
}  // namespace irvet
