#include "properties/judge.h"

#include <gmock/gmock.h>

#include "generators/inputs.h"
#include "properties/values/divergence.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

std::string with_x(const std::string& body) { return "func @main(%x: f32[2,2]) {\n" + body + "\n return %y }"; }

std::vector<Inputs> inputs_of(const Module& program) {
  Random random(1);
  return generate_inputs(program, random, 12);
}

/// The verdict, or the property that is violated.
std::string judged(const std::string& before, const std::string& after, const JudgeOptions& options = {}) {
  const Module original = parse_checked(before);
  const Judgement judgement = judge_pair(original, parse_module(after), inputs_of(original), options).judgement;
  return judgement.violated() ? judgement.property : std::string(to_text(judgement.verdict));
}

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

TEST(Judge, ADefaultThatGoesWithItsLastUseIsNoViolation) {
  const std::string before = R"(func @main(%x: f32[], %w: f32[] = {2}) {
    %always = const bool[] {true}
    %y = Where %always, %x, %w
    return %y })";
  EXPECT_EQ(judged(before, "func @main(%x: f32[]) { return %x }"), "inconclusive");
  EXPECT_EQ(judged(before, "func @main(%x: f32[]) { %y = Neg %x  return %y }"), "same-values");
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

TEST(Judge, InputsThatTheResultTiesToOneSizeLeaveItUndecided) {
  const auto sum = [](const std::string& dim) {
    return "func @main(%a: f32[" + dim + "], %b: f32[" + dim + "]) { %y = Add %a, %b  return %y }";
  };
  const Tensor one = Tensor::from_doubles(DType::F32, {1}, std::vector{1.0});
  const Tensor two = Tensor::from_doubles(DType::F32, {2}, std::vector{1.0, 2.0});
  const Judgement judgement =
      judge_pair(parse_checked(sum("?")), parse_module(sum("N")), {{two, two}, {one, two}}, {}).judgement;
  EXPECT_EQ(judgement.verdict, Verdict::Inconclusive);
  EXPECT_THAT(judgement.detail, testing::HasSubstr("do not fit"));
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

TEST(Judge, AnOriginalThatLeavesItsOwnBoundsConvictsNobody) {
  // Adding one number again and again rounds the same way each time, which outgrows an estimate for random errors.
  const std::string sum = R"(
    %count = const i64[] {3000}
    %step = const f32[] {1.9}
    %start = Tanh %x
    %sum = loop %count, _, %start (%i: i64[], %go: bool[], %so_far) {
      %next = Add %so_far, %step
      yield %go, %next
    })";
  EXPECT_EQ(judged(with_x(sum + "\n%y = Identity %sum"), with_x(sum + "\n%y = Max %sum, %sum")), "inconclusive");
}

/// Runs programs on our evaluator, except that it swaps one operator's meaning or refuses it.
class OddRuntime : public Runtime {
 public:
  OddRuntime(std::string op, std::string runs_as) : op_(std::move(op)), runs_as_(std::move(runs_as)) {}
  std::string name() override { return "odd 1.0"; }
  std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override {
    std::string text = to_text(program, {.types = false});
    if (const size_t at = text.find(op_); at != std::string::npos) {
      if (runs_as_.empty()) return {{"no kernel"}};
      text.replace(at, op_.size(), runs_as_);
    }
    return {{"", evaluate(parse_checked(text), inputs.front()).tensors()}};
  }

 private:
  std::string op_;
  std::string runs_as_;
};

TEST(Judge, TheTargetsRuntimeConfirmsOrCastsDoubt) {
  const auto on = [](OddRuntime runtime, const std::string& after) {
    return judged(with_x("%y = Relu %x"), with_x(after), {.runtime = &runtime});
  };
  const std::string right = "%zero = const f32[] {0} \n %y = Max %x, %zero";
  const std::string opaque = "%y: f32[2,2] = opaque %x, name=\"Fused\"";
  EXPECT_EQ(on({"Exp", ""}, "%y = Abs %x"), "same-values");
  EXPECT_EQ(on({"Relu", "Abs"}, "%y = Abs %x"), "inconclusive");
  EXPECT_EQ(on({"Max", ""}, right), "runs");
  EXPECT_EQ(on({"opaque %x, name=\"Fused\"", "Relu %x"}, opaque), "tested");
  EXPECT_EQ(on({"opaque %x, name=\"Fused\"", "Neg %x"}, opaque), "same-values");
}

TEST(Judge, AResultThatIsLeftOpenConvictsNobodyIfTheRuntimeCannotTell) {
  const auto pool = [](std::string_view attrs) {
    return fmt::format(
        "func @main(%x: f32[1,1,3]) {{ %y = AveragePool %x, kernel_shape=[2], strides=[2], {} return %y }}", attrs);
  };
  OddRuntime runtime("AveragePool", "");
  const auto to = [&](std::string_view attrs) {
    return judged(pool("ceil_mode=1"), pool(attrs), {.runtime = &runtime});
  };
  EXPECT_EQ(to("ceil_mode=1, count_include_pad=1"), "inconclusive");
  EXPECT_EQ(to("pads=[0,1], count_include_pad=1"), "same-values");
}

TEST(Judge, AShapeThatAKernelGetsWrongIsNotThePassesFault) {
  const auto on = [](OddRuntime runtime, const std::string& after) {
    return judged(with_x("%y = Relu %x"), with_x(after), {.runtime = &runtime});
  };
  for (const auto& [after, property] :
       {std::pair("%y = ReduceSum %x", "same-shapes"), {"%y: f32[2,2] = ReduceSum %x", "well-typed"}}) {
    EXPECT_EQ(on({"Exp", ""}, after), property);
    EXPECT_EQ(on({"Relu", ""}, after), property);
    EXPECT_EQ(on({"Relu", "ReduceSum"}, after), "inconclusive");
  }
}

TEST(Judge, ATypeThatTheFormatsOwnInferenceGetsWrongIsNotThePassesFault) {
  class Objecting : public OddRuntime {
   public:
    Objecting() : OddRuntime("Exp", "") {}
    std::string type_objection(const Module& /*program*/) override { return "the ranks differ"; }
  } runtime;
  EXPECT_EQ(judged(with_x("%y = Relu %x"), with_x("%y: f32[4] = Relu %x"), {.runtime = &runtime}), "inconclusive");
  EXPECT_EQ(judged(with_x("%y = Relu %x"), with_x("%y = Not %x"), {.runtime = &runtime}), "well-typed");
}

TEST(Judge, ASmallDifferenceConvictsOnlyIfRoundingCannotHaveMadeIt) {
  const auto times = [](const std::string& factor) {
    return with_x("%c = const f32[] {" + factor + "} \n %y = Mul %x, %c");
  };
  EXPECT_EQ(judged(times("1.0000007"), with_x("%y = Identity %x")), "same-values");
  EXPECT_EQ(judged(times("1.0000007"), times("1")), "inconclusive");
  EXPECT_EQ(judged(times("1.0000001"), with_x("%y = Identity %x")), "tested");
}

TEST(Judge, ADifferenceThatTheRuntimeDoesNotRepeatConvictsNobody) {
  class Spoiled : public OddRuntime {
   public:
    Spoiled() : OddRuntime("opaque %x, name=\"Fused\"", "Relu %x") {}
    std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override {
      const bool is_spoiled = has_op(program, OpKind::Opaque) && !std::exchange(has_run_, true);
      return OddRuntime::run(is_spoiled ? parse_checked(with_x("%y = Neg %x")) : program, inputs);
    }

   private:
    bool has_run_ = false;
  } runtime;
  EXPECT_EQ(judged(with_x("%y = Relu %x"), with_x("%y: f32[2,2] = opaque %x, name=\"Fused\""), {.runtime = &runtime}),
            "inconclusive");
}

TEST(Judge, ARuntimeThatIsUnsteadyOnTheOriginalConvictsNobody) {
  class Unsteady : public OddRuntime {
   public:
    Unsteady() : OddRuntime("opaque %x, name=\"Fused\"", "Neg %x") {}
    std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override {
      return {{.outputs = OddRuntime::run(program, inputs).front().outputs, .is_steady = false}};
    }
  } runtime;
  const auto to = [&](const std::string& after) {
    return judged(with_x("%y = Relu %x"), with_x(after), {.runtime = &runtime});
  };
  EXPECT_EQ(to("%y: f32[2,2] = opaque %x, name=\"Fused\""), "inconclusive");
  EXPECT_EQ(to("%y = Abs %x"), "same-values");
}

TEST(Judge, TheRuntimeAloneConvictsNobodyOnAnEmptyInput) {
  const auto with_size = [](int size) {
    const auto program = [&](std::string_view last) {
      return fmt::format(
          "func @main(%x: f32[{}]) {{ %s = ReduceSum %x \n %e: f32[1] = opaque %s, name=\"Fused\" \n %y = {} %e \n "
          "return %y }}",
          size, last);
    };
    OddRuntime runtime("opaque %s, name=\"Fused\"", "Exp %s");
    return judged(program("Abs"), program("Neg"), {.runtime = &runtime});
  };
  EXPECT_EQ(with_size(2), "same-values");
  EXPECT_EQ(with_size(0), "inconclusive");
}

TEST(Judge, FindsTheOperatorAtWhichProgramsPart) {
  const Module before = parse_checked(with_x("%a = Neg %x \n %b = Neg %a \n %c = Exp %b \n %y = Neg %c"));
  const Module after = parse_checked(with_x("%a = Identity %x \n %b = Identity %a \n %c = Abs %b \n %y = Neg %c"));
  EXPECT_EQ(first_divergence(before, after, {Tensor::filled(DType::F32, {2, 2}, 1)}, Numerics::Rounding),
            "%c = Exp %b");
}

}  // namespace
}  // namespace irvet
