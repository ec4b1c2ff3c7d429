#include "properties/judge.h"

#include "properties/values/divergence.h"
#include "tests/properties/support.h"

namespace irvet {
namespace {

TEST(Judge, NamesTheFirstPropertyThatFails) {
  const std::string before = with_x("%y = Neg %x");
  EXPECT_EQ(judged(before, with_x("%y = Neg %x")), "proved");
  EXPECT_EQ(judged(before, with_x("%m = const f32[] {-1} \n %y = Mul %x, %m")), "tested");
  EXPECT_EQ(judged(before, with_x("%y = Neg %z")), "well-formed");
  EXPECT_EQ(judged(before, with_x("%y: f32[4] = Neg %x")), "well-typed");
  EXPECT_EQ(judged(before, "func @main(%x: f32[2,2], %more: f32[]) { %y = Neg %x  return %y }"), "same-interface");
  EXPECT_EQ(judged(before, with_x("%n = Neg %x \n %y = Cast %n, to=f64")), "same-dtypes");
  EXPECT_EQ(judged(before, with_x("%y = Concat %x, %x, axis=0")), "same-shapes");
  EXPECT_EQ(judged(before, with_x("%n = Neg %x \n %y = Transpose %n")), "same-values");
  EXPECT_EQ(judged(before, with_x("%n = Neg %x \n %y = debug %n")), "same-effects");
  EXPECT_EQ(judged(before, with_x("%t = const bool[] {true} \n %y = loop _, %t, %x (%i, %go, %v) { yield %go, %v }")),
            "runs");
}

TEST(Judge, SeesAChangedInfinity) {
  const auto over = [](const std::string& zero) {
    return with_x("%one = const f32[] {1} \n %z = const f32[] {" + zero + "} \n %y = Div %one, %z");
  };
  EXPECT_EQ(judged(over("0"), over("-0")), "same-specials");
}

TEST(Judge, HoldsAPassToItsNumerics) {
  const std::string divide = with_x("%c = const f32[] {3} \n %y = Div %x, %c");
  const std::string multiply = with_x("%c = const f32[] {0.33333334} \n %y = Mul %x, %c");
  const std::string half =
      with_x("%c = const f32[] {3} \n %q = Div %x, %c \n %h = Cast %q, to=f16 \n %y = Cast %h, to=f32");
  EXPECT_EQ(judged(divide, multiply), "tested");
  EXPECT_EQ(judged(divide, multiply, {Numerics::Exact}), "same-values");
  EXPECT_EQ(judged(divide, half), "same-values");
  EXPECT_EQ(judged(divide, half, {Numerics::F16}), "tested");
  EXPECT_EQ(judged(divide, half, {Numerics::Rounding, {"same-values", "same-specials"}}), "tested");
}

TEST(Judge, WhatIsUnknownDoesNotHold) {
  const std::string nan = "%c = const f32[2,2] {nan} \n";
  EXPECT_EQ(judged(with_x(nan + "%y = Add %x, %c"), with_x(nan + "%y = Mul %x, %c")), "inconclusive");
  EXPECT_EQ(judged(with_x("%y = Neg %x"), with_x("%y: f32[2,2] = opaque %x, name=\"Negate\"")), "inconclusive");
}

TEST(Judge, AnUnusedDefaultMayGoButAUsedOneMayNot) {
  const std::string params = "func @main(%x: f32[], %w: f32[] = {2}) {\n";
  const std::string folded = "func @main(%x: f32[]) { %w = const f32[] {2} \n %y = Add %x, %w  return %y }";
  EXPECT_EQ(judged(params + "%y = Neg %x  return %y }", "func @main(%x: f32[]) { %y = Neg %x  return %y }"), "tested");
  EXPECT_EQ(judged(params + "%dead = Neg %w  return %x }", "func @main(%x: f32[]) { return %x }"), "tested");
  EXPECT_EQ(judged(params + "%y = Add %x, %w  return %y }", folded), "same-interface");
  EXPECT_EQ(judged(params + "%y = Add %x, %w  return %y }", folded, {Numerics::Rounding, {"same-interface"}}),
            "tested");
}

TEST(Judge, APassThatMayDropInputsMayFreezeADefaultToo) {
  EXPECT_EQ(judged("func @main(%x: f32[], %w: f32[] = {2}) { return %w }",
                   "func @main() { %w = const f32[] {2}  return %w }", {Numerics::Rounding, {"input.dropped"}}),
            "tested");
}

TEST(Judge, InF64AnAttributeMayBeReadAsItsDecimal) {
  const std::string start = "func @main(%x: f64[8]) {\n";
  const auto with_slope = [&](const std::string& slope) {
    return judged(start + "%y = LeakyRelu %x  return %y }",
                  start + "%slope = const f64[] {" + slope + "} \n %y = PRelu %x, %slope  return %y }");
  };
  EXPECT_EQ(with_slope("0.01"), "tested");
  EXPECT_EQ(with_slope("0.009999999776482582"), "tested");
  EXPECT_EQ(with_slope("0.01000001"), "same-values");
}

TEST(Judge, AnInputMayNarrowOnlyToTheSizesThatWereValid) {
  const auto times = [](const std::string& dim, const std::string& op) {
    return "func @main(%x: f32[" + dim + "]) { %w = const f32[2] {3} \n %y = " + op + " %x, %w  return %y }";
  };
  EXPECT_EQ(judged(times("N", "MatMul"), times("2", "MatMul")), "tested");
  EXPECT_EQ(judged(times("N", "Mul"), times("2", "Mul")), "same-interface");
}

TEST(Judge, RegroupingMayOverflowOnlyAtTheEndOfTheRange) {
  const auto folded = [](const std::string& a, const std::string& b, const std::string& product, Numerics numerics) {
    const std::string start = "func @main() { %x = const f32[2] {0, 1e-30} \n";
    return judged(start + "%a = const f32[] {" + a + "} \n %b = const f32[] {" + b +
                      "} \n %t = Mul %x, %a \n %y = Mul %t, %b  return %y }",
                  start + "%c = const f32[] {" + product + "} \n %y = Mul %x, %c  return %y }", {numerics});
  };
  EXPECT_EQ(folded("3e38", "2", "inf", Numerics::Rounding), "inconclusive");
  EXPECT_EQ(folded("3e38", "2", "inf", Numerics::Exact), "same-values");
  EXPECT_EQ(folded("3e38", "2", "3e38", Numerics::Rounding), "same-values");
  EXPECT_EQ(folded("1e20", "1e20", "inf", Numerics::Rounding), "same-values");
}

TEST(Judge, AnInfiniteInputMakesNoOverflowAFaultButALostClampIsOne) {
  const auto on = [](const std::string& before, const std::string& after) {
    const Tensor x = Tensor::from_doubles(DType::F32, {2, 2}, std::vector<double>{0, 0, 0, -INFINITY});
    return judge_pair(parse_checked(with_x(before)), parse_module(with_x(after)), {{x}}, {}).judgement.verdict;
  };
  EXPECT_EQ(on("%a = const f32[] {2} \n %b = const f32[] {3e38} \n %t = Mul %x, %a \n %y = Mul %t, %b",
               "%c = const f32[] {inf} \n %y = Mul %x, %c"),
            Verdict::Inconclusive);
  EXPECT_EQ(on("%lowest = const f32[] {-3.4028235e38} \n %y = Max %x, %lowest", "%y = Identity %x"), Verdict::Violated);
}

TEST(Judge, RegroupingMayTurnAnInfinityIntoNaNButIntoNothingElse) {
  const auto giving = [](const std::string& value) {
    return "func @main() { %y = const f32[] {" + value + "}  return %y }";
  };
  const std::string sum = "func @main() { %a = const f32[] {inf} \n %y = Add %a, %a  return %y }";
  EXPECT_EQ(judged(sum, giving("nan")), "inconclusive");
  EXPECT_EQ(judged(sum, giving("nan"), {Numerics::Exact}), "same-specials");
  EXPECT_EQ(judged(sum, giving("-inf")), "same-specials");
  EXPECT_EQ(judged(giving("1"), giving("nan")), "same-values");
}

TEST(Judge, AnotherConstantIsNoRegrouping) {
  const auto adding = [](const std::string& value) {
    return "func @main() { %a = const f32[] {inf} \n %b = const f32[] {" + value + "} \n %y = Add %a, %b  return %y }";
  };
  EXPECT_EQ(judged(adding("inf"), adding("-inf")), "same-specials");
}

TEST(Judge, LevelsOfAScaleOfZeroAreOpen) {
  const auto with_scale = [](const std::string& scale) {
    return judged("func @main() { %x = const f32[] {1} \n %s = const f32[] {" + scale +
                      "} \n %y = QuantizeLinear %x, %s  return %y }",
                  "func @main() { %y = const u8[] {0}  return %y }");
  };
  EXPECT_EQ(with_scale("0"), "inconclusive");
  EXPECT_EQ(with_scale("0.001"), "same-values");
}

TEST(Judge, APassThatMayMoveValuesMayMoveAShapeThatDependsOnThem) {
  const std::string before = with_x("%t = Floor %x \n %y = NonZero %t");
  const std::string after = with_x("%y = NonZero %x");
  EXPECT_EQ(judged(before, after), "same-shapes");
  EXPECT_NE(judged(before, after, {Numerics::Rounding, {"same-values"}}), "same-shapes");
}

TEST(Judge, ASumWhoseTermsOverflowConvictsNobody) {
  const std::string dot =
      "func @main() { %x = const bf16[2] {-3e38, 3e38} \n %w = const bf16[2] {2} \n %y = MatMul %x, %w  return %y }";
  EXPECT_EQ(judged(dot, "func @main() { %y = const bf16[] {-inf}  return %y }"), "inconclusive");
}

TEST(Judge, TheRuntimeRunsWhatTheEvaluatorCannotAndMayRefuseWhatItCan) {
  const auto on = [](const std::string& op, const std::string& runs_as, const std::string& after) {
    OddRuntime runtime{{op, runs_as}};
    return judged(with_x("%y = Relu %x"), with_x(after), {.runtime = &runtime});
  };
  const std::string opaque = "%y: f32[2,2] = opaque %x, name=\"Fused\"";
  EXPECT_EQ(on("Max", "", "%zero = const f32[] {0} \n %y = Max %x, %zero"), "runs");
  EXPECT_EQ(on("Fused", "", opaque), "runs");
  EXPECT_EQ(on("Fused", "Relu", opaque), "tested");
  EXPECT_EQ(on("Fused", "Neg", opaque), "same-values");
}

TEST(Judge, WhatTakesTheOriginalMustTakeTheResultEvenIfItIsTheSameProgram) {
  const Module program = parse_checked(with_x("%y = Neg %x"));
  const Module before = written_as("before", program);
  const Module after = written_as("after", parse_module(with_x("%y = Neg %x")));
  ScriptedTools tools;
  OddRuntime runtime;
  const auto judge = [&] { return judge_pair(before, after, {}, {.runtime = &runtime, .tools = &tools}).judgement; };
  EXPECT_EQ(outcome_of(judge()), "proved");
  EXPECT_TRUE(judge().checked.contains("runs"));
  tools.refused["after"] = {{"runs", "the loader", "no"}, {"well-formed", "the checker", "no"}};
  EXPECT_EQ(outcome_of(judge()), "runs");
  tools.refused["before"] = {{"runs", "the loader", "no"}};
  EXPECT_EQ(outcome_of(judge()), "well-formed");
  tools.refused["before"] = tools.refused["after"];
  EXPECT_EQ(outcome_of(judge()), "proved");
  EXPECT_FALSE(judge().checked.contains("runs"));
}

TEST(Judge, AStatedResultMayNarrowOnlyToWhatIsTrue) {
  const auto stating = [](const std::string& body, const Shape& was, const Shape& now) {
    const std::string text = taking("%x: f32[N]", body);
    const Module before = written_as("before", parse_checked(text), {Type(DType::F32, was)});
    const Module after = written_as("after", parse_module(text), {Type(DType::F32, now)});
    return outcome_of(judge_pair(before, after, inputs_of(before)).judgement);
  };
  const Dim any = Dim::unknown();
  const std::string of_three = "%w = const f32[3] {1} \n %y = Add %x, %w";
  const std::string of_data =
      "%n = NonZero %x \n %f = Cast %n, to=f32 \n %s = const i64[1] {-1} \n %y = Reshape %f, %s";
  EXPECT_EQ(stating("%y = Neg %x", {any}, {Dim::named("N")}), "proved");
  EXPECT_EQ(stating("%y = Neg %x", {any}, {1}), "same-interface");
  EXPECT_EQ(stating("%y = Neg %x", {1}, {1}), "proved");
  EXPECT_EQ(stating(of_three, {any}, {3}), "proved");
  EXPECT_EQ(stating(of_three, {any}, {Dim::named("N")}), "same-interface");
  EXPECT_EQ(stating(of_data, {any}, {Dim::named("N")}), "same-interface");
}

TEST(Judge, ATypeAsTheFormatInfersItIsNobodysClaim) {
  const Module before = written_as("before", parse_checked(with_x("%y = Relu %x")));
  ScriptedTools tools;
  tools.inferred["t"] = Type(DType::F32, {4, 1});
  const auto stating = [&](const std::string& type) {
    const Module after = written_as("after", parse_module(with_x("%t: " + type + " = Relu %x \n %y = Identity %t")));
    return outcome_of(judge_pair(before, after, inputs_of(before), {.tools = &tools}).judgement);
  };
  EXPECT_EQ(stating("f32[4,1]"), "tested");
  EXPECT_EQ(stating("f32[1,4]"), "well-typed");
}

TEST(Judge, SaysWhichChecksWereMade) {
  const auto checked_of = [](const std::string& after, const JudgeOptions& options = {}) {
    return judge_texts(with_x("%y = Neg %x"), with_x(after), options).judgement.checked;
  };
  const std::string right = "%m = const f32[] {-1} \n %y = Mul %x, %m";
  EXPECT_TRUE(checked_of(right).contains("same-values"));
  EXPECT_FALSE(checked_of(right, {.waived = {"same-values"}}).contains("same-values"));
  EXPECT_FALSE(checked_of("%y = Concat %x, %x, axis=0").contains("same-values"));
  OddRuntime runtime;
  EXPECT_TRUE(checked_of(right, {.runtime = &runtime}).contains("runs"));
  EXPECT_FALSE(checked_of(right, {.runtime = &runtime, .runtime_use = RuntimeUse::Comparing}).contains("runs"));
}

TEST(Judge, ADoubtedDifferenceIsNotOutweighedByWhatHeld) {
  Observation doubted = difference("same-values", "it differs");
  doubted.doubts = {Doubt::Overflow};
  const Observation held{"same-values", Seen::Sampled};
  EXPECT_EQ(verdict_of({held, doubted, held}).verdict, Verdict::Inconclusive);
  EXPECT_THAT(verdict_of({held, doubted}).doubts, testing::ElementsAre("overflow"));
  EXPECT_EQ(outcome_of(verdict_of({doubted, difference("same-shapes", "so do they")})), "same-shapes");
}

TEST(Judge, GivenInputsOnWhichTheOriginalFailsLeaveItUndecided) {
  const Module before = parse_checked(taking("%i: i64[]", "%t = const f32[2] {1, 2} \n %y = Gather %t, %i"));
  const Module after = parse_module(taking("%i: i64[]", "%t = const f32[3] {1, 2, 2} \n %y = Gather %t, %i"));
  const std::vector<Inputs> inputs{{Tensor::scalar(DType::I64, 7)}, {Tensor::scalar(DType::I64, 1)}};
  EXPECT_EQ(outcome_of(judge_pair(before, after, inputs).judgement), "tested");
  EXPECT_EQ(outcome_of(judge_pair(before, after, inputs, {.inputs = {.given = 1}}).judgement), "inconclusive");
}

TEST(Judge, ALoopsLastConditionIsAScalarToo) {
  const Module loop = parse_checked(taking("%go: bool[], %next: bool[N], %x: f32[]", R"(
    %once = const i64[] {1}
    %y = loop %once, %go, %x (%i, %c, %v) { yield %next, %v })"));
  const auto status_with = [&](int64_t conditions) {
    const Tensor yes = Tensor::scalar(DType::Bool, 1);
    return evaluate(loop, {yes, Tensor::filled(DType::Bool, {conditions}, 1), Tensor::scalar(DType::F32, 1)}).status;
  };
  EXPECT_EQ(status_with(1), EvalStatus::Done);
  EXPECT_EQ(status_with(0), EvalStatus::Failed);
}

TEST(Judge, SqueezeWithNoAxesListedMayRemoveTheDimsOfOneOrNot) {
  const auto to_vector = [](const std::string& type, const std::string& size) {
    return judged(taking("%x: " + type, "%none = const i64[0] {} \n %y = Squeeze %x, %none"),
                  taking("%x: " + type, "%s = const i64[1] {" + size + "} \n %y = Reshape %x, %s, allowzero=1"));
  };
  EXPECT_EQ(to_vector("f32[1,3]", "3"), "inconclusive");
  EXPECT_EQ(to_vector("f32[1,0]", "0"), "inconclusive");
  EXPECT_EQ(to_vector("f32[2,3]", "6"), "same-shapes");
}

TEST(Judge, FindsTheOperatorAtWhichProgramsPart) {
  const Module before = parse_checked(with_x("%a = Neg %x \n %b = Neg %a \n %c = Exp %b \n %y = Neg %c"));
  const Module after = parse_checked(with_x("%a = Identity %x \n %b = Identity %a \n %c = Abs %b \n %y = Neg %c"));
  EXPECT_EQ(first_divergence(before, after, {Tensor::filled(DType::F32, {2, 2}, 1)}, Numerics::Rounding),
            "%c = Exp %b");
}

}  // namespace
}  // namespace irvet
