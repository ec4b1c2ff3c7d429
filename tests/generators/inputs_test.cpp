#include "generators/inputs.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>

#include "verifier/eval/evaluate.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::AllOf;
using testing::AnyOf;
using testing::Each;
using testing::Ge;
using testing::Lt;
using testing::Ne;

std::vector<Inputs> inputs_for(std::string_view text, int count, const SizeMap& sizes = {}) {
  const Module program = parse_checked(text);
  Random random(1);
  const std::vector<Inputs> runs = generate_inputs(program, random, count, sizes);
  EXPECT_EQ(runs.size(), count);
  for (const Inputs& inputs : runs) EXPECT_EQ(evaluate(program, inputs).message, "");
  return runs;
}

TEST(Inputs, KeepIndicesInTheirTablesAndMasksBinary) {
  const auto runs = inputs_for(R"(func @main(%ids: i32[B,S], %attention_mask: i64[B,S]) {
    %table = const f32[3,50] {1}
    %wide = Cast %ids, to=i64
    %turned = Transpose %wide
    %y = Gather %table, %turned
    return %y, %attention_mask
  })",
                               20);
  for (const Inputs& inputs : runs) {
    EXPECT_THAT(inputs[0]->to_ints(), Each(AllOf(Ge(0), Lt(3))));
    EXPECT_THAT(inputs[1]->to_ints(), Each(AnyOf(0, 1)));
    EXPECT_EQ(inputs[1]->as_int(0), 1);
  }
}

TEST(Inputs, FindSizesAtWhichTheProgramIsValid) {
  const auto runs = inputs_for(R"(func @main(%x: f32[?,3,H,H]) {
    %w = const f32[150528,1] {1}
    %flat = Flatten %x
    %y = MatMul %flat, %w
    return %y
  })",
                               1);
  EXPECT_EQ(runs[0][0]->shape()[2], 224);
}

TEST(Inputs, TakeGivenSizes) {
  const auto runs = inputs_for("func @main(%x: f32[N,M]) {\n return %x\n}", 4, {{"N", 17}});
  for (const Inputs& inputs : runs) EXPECT_EQ(inputs[0]->shape()[0], 17);
}

TEST(Inputs, NeverDivideIntegersByZero) {
  const auto runs = inputs_for("func @main(%x: i32[9], %d: i32[9]) {\n %y = Div %x, %d\n return %y\n}", 20);
  for (const Inputs& inputs : runs) EXPECT_THAT(inputs[1]->to_ints(), Each(Ne(0)));
}

TEST(Inputs, ARunThatDividesAnIntegerByZeroIsRefusedInFunctionsAndLoopsToo) {
  const InputSource called(parse_checked(R"(func @f(%d: i64[]) { %y = Mod %d, %d  return %y }
    func @main(%x: i64[]) { %y = call %x, callee="f"  return %y })"));
  const InputSource carried(parse_checked(R"(func @main(%x: i64[]) {
    %once = const i64[] {1}
    %y = loop %once, _, %x (%i, %go, %d) { %q = Div %once, %d  yield %go, %q }
    return %y
  })"));
  for (const InputSource* source : {&called, &carried}) {
    EXPECT_TRUE(source->runs({Tensor::filled(DType::I64, {}, 2)}));
    EXPECT_FALSE(source->runs({Tensor::filled(DType::I64, {}, 0)}));
  }
}

TEST(Inputs, CoverSignsTiesTinyLargeAndInfiniteValues) {
  std::vector<double> all;
  for (const Inputs& inputs : inputs_for("func @main(%x: f32[100]) {\n return %x\n}", 10)) {
    std::ranges::copy(inputs[0]->to_doubles(), std::back_inserter(all));
  }
  EXPECT_GE(std::ranges::count(all, -0.5), 2);
  EXPECT_GE(std::ranges::count(all, INFINITY), 1);
  EXPECT_TRUE(std::ranges::any_of(all, [](double x) { return x > 0 && x < 1e-3; }));
  EXPECT_TRUE(std::ranges::any_of(all, [](double x) { return x > 65504 && std::isfinite(x); }));
}

TEST(Inputs, SometimesOverrideDefaults) {
  const auto runs = inputs_for("func @main(%x: f32[2] = {1, 2}) {\n return %x\n}", 10);
  EXPECT_FALSE(runs[0][0]);
  EXPECT_TRUE(std::ranges::any_of(runs, [](const Inputs& inputs) { return inputs[0].has_value(); }));
}

TEST(Inputs, AreUnsupportedForAParameterThatIsNoTensor) {
  Random random(1);
  EXPECT_THROW(generate_inputs(parse_checked("func @main(%x: (f32[2], f32[])) {\n return %x\n}"), random, 1),
               Unsupported);
}

}  // namespace
}  // namespace irvet
