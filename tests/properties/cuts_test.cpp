// Values and shapes behind an operator that irvet does not model.
#include "tests/properties/support.h"

namespace irvet {
namespace {

/// `%t` is the operator on `%u`, which the runtime runs as Exp.
std::string around(const std::string& first, const std::string& last, const std::string& name = "Custom") {
  return taking("%x: f32[N,4]", first + "\n %t: f32[N,4] = opaque %u, name=\"" + name + "\" \n" + last);
}

PairJudgement on_exp(const std::string& before, const std::string& after) {
  OddRuntime runtime{{"Custom", "Exp"}, {"Other", "Exp"}, {"Wrong", "Sigmoid"}};
  return judge_texts(before, after, thorough({.runtime = &runtime}));
}

std::string judged_on_exp(const std::string& before, const std::string& after) {
  return outcome_of(on_exp(before, after).judgement);
}

std::string times(const std::string& factor, const std::string& from, const std::string& to) {
  return fmt::format("%k{0} = const f32[] {{{1}}} \n %{0} = Mul %{2}, %k{0}", to, factor, from);
}

TEST(Cuts, RadiiGoOnBehindASharedOperator) {
  const std::string third = "%three = const f32[] {3} \n %u = Div %x, %three";
  const std::string before = around(third, "%y = Identity %t");
  EXPECT_EQ(judged_on_exp(before, around(times("0.33333334", "x", "u"), "%y = Identity %t")), "tested");
  EXPECT_EQ(judged_on_exp(before, around(times("0.33334", "x", "u"), "%y = Identity %t")), "same-values");
  EXPECT_EQ(judged_on_exp(before, around(third, times("1.000005", "t", "y"))), "same-values");
}

TEST(Cuts, AnOperatorThatIsReplacedIsMeasured) {
  const std::string before = around("%u = Tanh %x", "%y = Identity %t");
  const auto modelled = [](const std::string& last) {
    return taking("%x: f32[N,4]", "%u = Tanh %x \n %t = Exp %u \n" + last);
  };
  EXPECT_EQ(judged_on_exp(before, around("%u = Tanh %x", "%y = Identity %t", "Other")), "tested");
  EXPECT_EQ(judged_on_exp(before, around("%u = Tanh %x", "%y = Identity %t", "Wrong")), "same-values");
  EXPECT_EQ(judged_on_exp(before, modelled("%y = Identity %t")), "tested");
  EXPECT_EQ(judged_on_exp(before, modelled(times("1.00005", "t", "y"))), "same-values");
  EXPECT_EQ(judged_on_exp(before, modelled("%h = Cast %t, to=f16 \n %y = Cast %h, to=f32")), "same-values");
}

TEST(Cuts, IntegersConvict) {
  EXPECT_EQ(
      judged_on_exp(around("%u = Tanh %x", "%y = ArgMax %t, axis=1"), around("%u = Tanh %x", "%y = ArgMin %t, axis=1")),
      "same-values");
}

TEST(Cuts, ShapesAreProvedOrRefutedBehindIt) {
  const std::string before = around("%u = Tanh %x", "%y = Identity %t");
  const auto up_to = [](const std::string& end) {
    return around("%u = Tanh %x", "%b = const i64[1] {0} \n %e = const i64[1] {" + end + "} \n %y = Slice %t, %b, %e");
  };
  EXPECT_TRUE(on_exp(before, up_to("9223372036854775807")).covered.shapes_proved);
  EXPECT_EQ(judged_on_exp(before, up_to("5000")), "same-shapes");
  EXPECT_FALSE(on_exp(before, around("%u = Tanh %x", "%y = Identity %t", "Other")).covered.shapes_proved);
}

TEST(Cuts, AnOperatorThatNothingRunsHoldsOnlyOnEqualOperands) {
  const std::string before = around("%three = const f32[] {3} \n %u = Div %x, %three", "%y = Neg %t");
  const PairJudgement right = judge_texts(before, around(times("0.33333334", "x", "u"), "%y = Neg %t"), thorough());
  EXPECT_EQ(outcome_of(right.judgement), "tested");
  EXPECT_THAT(right.covered.assumed, testing::Contains(testing::HasSubstr("Custom")));
  const std::string clipped = "%c = const f32[] {1e7} \n %m = Min %x, %c \n" + times("0.33333334", "m", "u");
  EXPECT_EQ(judged(before, around(clipped, "%y = Neg %t"), thorough()), "inconclusive");
}

TEST(Cuts, WhatAKernelGivesForAnEmptyOperandIsOpen) {
  const auto with_size = [](int size) {
    OddRuntime runtime{{"Sum", "ReduceSum"}, {"Stray", "ReduceMax"}};
    const auto program = [&](const std::string& name) {
      return taking(fmt::format("%x: f32[{}]", size), "%y: f32[1] = opaque %x, name=\"" + name + "\"");
    };
    return judged(program("Sum"), program("Stray"), {.runtime = &runtime});
  };
  EXPECT_EQ(with_size(2), "same-values");
  EXPECT_EQ(with_size(0), "inconclusive");
}

}  // namespace
}  // namespace irvet
