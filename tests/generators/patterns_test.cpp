#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <set>

#include "generators/generator.h"
#include "generators/inputs.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Patterns, ThatShipHaveDistinctNamesAndRun) {
  std::set<std::string> names;
  for (const Pattern& pattern : standard_patterns()) {
    EXPECT_TRUE(names.insert(pattern.name).second) << pattern.name;
    Random random(1);
    EXPECT_EQ(evaluate(pattern.program, generate_inputs(pattern.program, random, 1).front()).message, "")
        << pattern.name;
  }
}

TEST(Patterns, StandForOneCopyForEachChoice) {
  const auto patterns = parse_patterns(R"(# A comment.
pattern my-pair
with F = "Add %x, %z" | "Neg %x"
with G = Abs | Relu
func @main(%x: f32[2], %z: f32[2]) {
  %a = $F
  %y = $G %a
  return %y
}
)",
                                       "mine.ir");
  ASSERT_EQ(patterns.size(), 4);
  EXPECT_EQ(patterns[0].name, "my-pair/1/Abs");
  EXPECT_EQ(patterns[3].name, "my-pair/2/Relu");
  EXPECT_EQ(patterns[0].program.main().body.params.size(), 2);
  EXPECT_EQ(patterns[3].program.main().body.params.size(), 1);
}

TEST(Patterns, ReadAlikeWithWindowsLineEndsAndAByteOrderMark) {
  const std::string one = "func @main(%x: f32[2]) {\r\n  %y = Neg %x\r\n  return %y\r\n}\r\n";
  EXPECT_EQ(parse_patterns("\xEF\xBB\xBFpattern a\r\n" + one + "  pattern b\r\n" + one, "mine.ir").size(), 2);
}

TEST(Patterns, ThatAreWrongAreLocated) {
  const auto parse = [](const std::string& text) { return [=] { parse_patterns(text, "mine.ir"); }; };
  const std::string good = "pattern a\nfunc @main(%x: f32[2]) {\n  return %x\n}\n";
  EXPECT_THAT(parse(good + "pattern b\nfunc @main(%x: f32[2]) {\n  %y = Nope %x\n  return %y\n}\n"),
              ThrowsMessage<InputError>(HasSubstr("mine.ir:7:")));
  EXPECT_THAT(parse(good + "pattern b\n"), ThrowsMessage<InputError>(HasSubstr("'func'")));
  EXPECT_THAT(parse("func @main(%x: f32[2]) {\n  return %x\n}\n"), ThrowsMessage<InputError>(HasSubstr("'pattern'")));
}

TEST(Patterns, AreCutFromALargeModelAndMadeSmall) {
  const Module model = parse_checked(R"(func @main(%x: f32[N,64,56,56]) {
    %w = const f32[128,64,3,3] {0.5}
    %c = const f32[128] {1}
    %pads = const i64[8] {0, 0, 1, 1, 0, 0, 1, 1}
    %shape = const i64[3] {0, 128, 3136}
    %padded = Pad %x, %pads
    %conv = Conv %padded, %w
    %normal = BatchNormalization %conv, %c, %c, %c, %c
    %active = Relu %normal
    %y = Reshape %active, %shape
    return %y
  })");
  Random random(1);
  std::set<std::string> names;
  const Generator generator;
  for (const Pattern& pattern : cut_patterns(model, random, 10)) {
    names.insert(pattern.name);
    const Case planted = generator.generate(random, Recipe{&pattern}, 1);
    EXPECT_TRUE(evaluate(planted.program, planted.inputs.front()).done());
  }
  EXPECT_THAT(names, testing::IsSupersetOf({"Pad-Conv", "Conv-BatchNormalization", "Relu-Reshape"}));
}

}  // namespace
}  // namespace irvet
