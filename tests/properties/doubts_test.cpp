// For each doubt, a false alarm that it stops and a bug that it must not hide.
#include "properties/doubts.h"

#include <functional>

#include "tests/properties/support.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

/// Judges the false alarm, or else the bug.
using Story = std::function<Judgement(bool is_bug)>;

Judgement on_runtime(const std::string& before, const std::string& after, OddRuntime runtime) {
  return judge_texts(before, after, {.runtime = &runtime}).judgement;
}

Judgement on_inputs(const std::string& before, const std::string& after, const std::vector<double>& x,
                    const JudgeOptions& options = {}) {
  return judge_pair(parse_checked(before), parse_module(after), {{Tensor::from_doubles(DType::F32, {2, 2}, x)}},
                    options)
      .judgement;
}

std::string with_two_results(const std::string& body) {
  return "func @main(%x: f32[2,2]) {\n" + body + "\n return %y, %z }";
}

/// The runtime's Relu is Abs, and the pass has folded that. The bug is in an element on which the two agree.
Judgement kernel_differs(bool is_bug) {
  const std::string folded = is_bug ? "1, 3" : "1, 2";
  return on_runtime(taking("", "%c = const f32[2] {-1, 2} \n %y = Relu %c"),
                    taking("", "%y = const f32[2] {" + folded + "}"), OddRuntime{{"Relu", "Abs"}});
}

/// The runtime's Abs is Relu, so on it the result is right, but for the element that is not negative.
Judgement unconfirmed(bool is_bug) {
  const auto program = [](const std::string& last, const std::string& op) {
    return taking("", "%c = const f32[2] {-1, " + last + "} \n %y = " + op + " %c");
  };
  return on_runtime(program("2", "Relu"), program(is_bug ? "3" : "2", "Abs"), OddRuntime{{"Abs", "Relu"}});
}

Judgement unsteady(bool is_bug) {
  OddRuntime runtime{{"Fused", "Neg"}};
  runtime.is_steady = false;
  return on_runtime(with_x("%y = Relu %x"), with_x(is_bug ? "%y = Neg %x" : "%y: f32[2,2] = opaque %x, name=\"Fused\""),
                    runtime);
}

/// A new NaN is undecided in the result's own bounds too, but is not what the specification leaves open.
Judgement left_open(bool is_bug) {
  const auto pool = [](const std::string& attrs, const std::string& last) {
    return taking("%x: f32[1,1,3]", "%p = AveragePool %x, kernel_shape=[2], strides=[2], " + attrs + "\n" + last);
  };
  return on_runtime(pool("ceil_mode=1", "%y = Abs %p"),
                    is_bug ? pool("ceil_mode=1", "%r = Sqrt %p \n %y = Mul %r, %r")
                           : pool("ceil_mode=1, count_include_pad=1", "%y = Abs %p"),
                    OddRuntime{{"AveragePool", ""}});
}

/// Adding one number again and again rounds the same way each time, which outgrows an estimate for random errors.
Judgement ill_conditioned(bool is_bug) {
  const std::string sum = R"(
    %count = const i64[] {3000}
    %step = const f32[] {1.9}
    %start = Tanh %x
    %sum = loop %count, _, %start (%i: i64[], %go: bool[], %so_far) {
      %next = Add %so_far, %step
      yield %go, %next
    }
  )";
  return judge_texts(with_two_results(sum + "%y = Identity %sum \n %z = Abs %x"),
                     with_two_results(sum + "%y = Max %sum, %sum \n %z = " + (is_bug ? "Neg" : "Abs") + " %x"))
      .judgement;
}

Judgement small_difference(bool is_bug) {
  const auto times = [](const std::string& factor) {
    return with_x("%c = const f32[] {" + factor + "} \n %y = Mul %x, %c");
  };
  return judge_texts(times("1.0000007"), is_bug ? with_x("%y = Identity %x") : times("1")).judgement;
}

/// The bug is a NaN in the very elements that the huge constant touches.
Judgement overflow(bool is_bug) {
  const std::string start = "%huge = const f32[] {3e38} \n %two = const f32[] {2} \n";
  return on_inputs(
      with_x(start + "%t = Mul %x, %huge \n %y = Div %t, %two"),
      with_x(start + (is_bug ? "%r = Sqrt %x \n %s = Mul %r, %r \n %t = Mul %s, %huge \n %y = Div %t, %two"
                             : "%d = Mul %huge, %two \n %t = Mul %x, %d \n %u = Div %t, %two \n %y = Div %u, %two")),
      {-0.5, 0.25, 0.125, 0.5});
}

/// The bug is in a result whose operators are as they were.
Judgement nan_for_infinity(bool is_bug) {
  const std::string start = "%a = const f32[] {3} \n %b = const f32[] {-1} \n";
  const auto shifted = [](const std::string& by) { return "\n %k = const f32[] {" + by + "} \n %z = Add %x, %k"; };
  return on_inputs(with_two_results(start + "%s = Add %a, %b \n %y = Mul %x, %s" + shifted("inf")),
                   with_two_results(start + "%p = Mul %x, %a \n %q = Mul %x, %b \n %y = Add %p, %q" +
                                    shifted(is_bug ? "nan" : "inf")),
                   {INFINITY, 1, 2, 3}, {.inputs = {.given = 1}});
}

Judgement requantized(bool is_bug) {
  const auto through = [](const std::string& scale, const std::string& last) {
    return with_x("%s = const f32[] {" + scale +
                  "} \n %q = QuantizeLinear %x, %s \n %d = DequantizeLinear %q, %s \n %y = " + last + " %d");
  };
  return on_inputs(through("0.125", "Abs"), is_bug ? through("0.125", "Neg") : through("0.5", "Abs"),
                   {1.1, 2.2, 3.3, 4.4}, {.waived = {"requantizing"}});
}

/// Each draw is a made-up value by its seed. The bug drops the noise.
Judgement unpaired_draws(bool is_bug) {
  class Noisy : public OddRuntime {
    std::vector<RuntimeResult> run(const Module& program, const std::vector<Inputs>& inputs) override {
      const Binding& last = program.main().body.bindings.back();
      if (!last.is("Dropout")) return OddRuntime::run(program, inputs);
      return {{"", {Tensor::filled(DType::F32, {2, 2}, static_cast<double>(last.attr_or<int64_t>("seed", 0)))}}};
    }
  } runtime;
  const auto drawn = [](const std::string& first, const std::string& second) {
    return with_x(fmt::format(R"(
      %ratio = const f32[] {{0.5}}
      %training = const bool[] {{true}}
      %{} = Dropout %x, %ratio, %training
      %{} = Dropout %x, %ratio, %training
      %y = Sub %{}, %{})",
                              first, second, std::min(first, second), std::max(first, second)));
  };
  return judge_texts(drawn("a", "b"), is_bug ? with_x("%y = Sub %x, %x") : drawn("d", "c"), {.runtime = &runtime})
      .judgement;
}

/// The operator may give only positive values, for all that irvet knows. The bug is in another result.
Judgement made_up_value(bool is_bug) {
  const std::string start = "%t: f32[2,2] = opaque %x, name=\"Custom\" \n";
  return judge_texts(with_two_results(start + "%y = Abs %t \n %z = Abs %x"),
                     with_two_results(start + "%y = Relu %t \n %z = " + (is_bug ? "Relu" : "Abs") + " %x"))
      .judgement;
}

Judgement inference_differs(bool is_bug) {
  ScriptedTools tools;
  tools.rejects = true;
  return judge_texts(with_x("%y = Relu %x"), with_x(is_bug ? "%y: f32[4] = Abs %x" : "%y: f32[4] = Relu %x"),
                     {.tools = &tools})
      .judgement;
}

/// The runtime's Not takes floats.
Judgement harmless_type_error(bool is_bug) {
  ScriptedTools tools;
  OddRuntime runtime{{"Not", is_bug ? "Abs" : "Neg"}};
  const Module before = written_as("before", parse_checked(with_x("%y = Neg %x")));
  return judge_pair(before, written_as("after", parse_module(with_x("%y = Not %x"))), inputs_of(before),
                    {.runtime = &runtime, .tools = &tools})
      .judgement;
}

Judgement tied_sizes(bool is_bug) {
  const auto program = [](const std::string& dim, const std::string& op) {
    return taking("%a: f32[" + dim + "], %b: f32[" + dim + "]", "%y = " + op + " %a, %b");
  };
  const Tensor one = Tensor::filled(DType::F32, {1}, 1);
  const Tensor two = Tensor::filled(DType::F32, {2}, 2);
  return judge_pair(parse_checked(program("?", "Add")), parse_module(program("N", is_bug ? "Sub" : "Add")),
                    {{one, two}, {two, two}})
      .judgement;
}

Judgement dropped_default(bool is_bug) {
  return judge_texts(taking("%x: f32[], %w: f32[] = {2}",
                            fmt::format("%c = const bool[] {{{}}} \n %y = Where %c, %x, %w", !is_bug)),
                     taking("%x: f32[]", is_bug ? "%y = const f32[] {2}" : "%y = Identity %x"))
      .judgement;
}

const std::map<Doubt, Story>& stories() {
  static const std::map<Doubt, Story> all{
      {Doubt::KernelDiffers, kernel_differs},
      {Doubt::Unconfirmed, unconfirmed},
      {Doubt::Unsteady, unsteady},
      {Doubt::LeftOpen, left_open},
      {Doubt::IllConditioned, ill_conditioned},
      {Doubt::SmallDifference, small_difference},
      {Doubt::Overflow, overflow},
      {Doubt::NanForInfinity, nan_for_infinity},
      {Doubt::Requantized, requantized},
      {Doubt::UnpairedDraws, unpaired_draws},
      {Doubt::MadeUpValue, made_up_value},
      {Doubt::InferenceDiffers, inference_differs},
      {Doubt::HarmlessTypeError, harmless_type_error},
      {Doubt::TiedSizes, tied_sizes},
      {Doubt::DroppedDefault, dropped_default},
  };
  return all;
}

class EachDoubt : public testing::TestWithParam<DoubtRow> {};
INSTANTIATE_TEST_SUITE_P(All, EachDoubt, testing::ValuesIn(all_doubts().begin(), all_doubts().end()),
                         [](const auto& each) {
                           std::string name(each.param.name);
                           std::ranges::replace(name, '-', '_');
                           return name;
                         });

TEST_P(EachDoubt, StopsAFalseAlarm) {
  const Judgement judgement = stories().at(GetParam().doubt)(/*is_bug=*/false);
  EXPECT_EQ(judgement.verdict, Verdict::Inconclusive) << judgement.detail;
  EXPECT_THAT(judgement.doubts, testing::ElementsAre(GetParam().name));
  EXPECT_THAT(judgement.detail, testing::HasSubstr(std::string(GetParam().reason)));
}

TEST_P(EachDoubt, HidesNoBugOutsideItsScope) {
  const Judgement judgement = stories().at(GetParam().doubt)(/*is_bug=*/true);
  EXPECT_EQ(judgement.verdict, Verdict::Violated) << judgement.detail;
}

TEST_P(EachDoubt, IsInTheManual) {
  EXPECT_EQ(row_of(GetParam().doubt).name, GetParam().name);
  const std::string row = fmt::format("| `{}` |", GetParam().name);
  EXPECT_NE(read_file("docs/numerics.md").find(row), std::string::npos) << row;
}

TEST(Doubts, AShapeThatAKernelGetsWrongIsNotThePassesFault) {
  for (const auto& [after, property] :
       {std::pair("%y = ReduceSum %x", "same-shapes"), {"%y: f32[2,2] = ReduceSum %x", "well-typed"}}) {
    const auto on = [&, after = after](const std::string& runs_as) {
      return outcome_of(on_runtime(with_x("%y = Relu %x"), with_x(after), OddRuntime{{"Relu", runs_as}}));
    };
    EXPECT_EQ(on("Relu"), property);
    EXPECT_EQ(on(""), property);
    EXPECT_EQ(on("ReduceSum"), "inconclusive");
  }
}

TEST(Doubts, ASumThatStallsInTheBudgetsDtypeIsIllConditioned) {
  const auto sum = [](const std::string& step) {
    return with_x("%count = const i64[] {100} \n %one = const f32[] {1} \n %y = loop %count, _, %x (%i, %go, %v) {\n" +
                  step + "\n yield %go, %next }");
  };
  const Judgement judgement = on_inputs(sum("%next = Add %v, %one"),
                                        sum("%s = Add %v, %one \n %n = Cast %s, to=bf16 \n %next = Cast %n, to=f32"),
                                        {256, 256, 256, 256}, {Numerics::BF16});
  EXPECT_THAT(judgement.doubts, testing::ElementsAre("ill-conditioned"));
}

TEST(Doubts, AnInputThatIrvetMadeInfiniteLeavesARegroupingInNoDoubt) {
  const std::string start = "%a = const f32[] {3} \n %b = const f32[] {-1} \n";
  const PairJudgement pair =
      judge_texts(with_x(start + "%s = Add %a, %b \n %y = Mul %x, %s"),
                  with_x(start + "%p = Mul %x, %a \n %q = Mul %x, %b \n %y = Add %p, %q"), thorough());
  EXPECT_EQ(pair.judgement.verdict, Verdict::Tested);
  EXPECT_THAT(pair.covered.assumed, testing::ElementsAre(testing::StartsWith("inputs are finite")));
}

TEST(Doubts, AMaskConstantExcusesNothingThatItDoesNotTouch) {
  const std::string mask = "%low = const f32[] {-3.4028235e38} \n %z = Min %x, %low \n %big = const f32[] {1e30} \n";
  const Judgement judgement = on_inputs(
      with_two_results(mask + "%y = Identity %x"),
      with_two_results(mask + "%t = Mul %x, %big \n %u = Mul %t, %big \n %v = Div %u, %big \n %y = Div %v, %big"),
      {1, 2, 3, 4});
  EXPECT_EQ(outcome_of(judgement), "same-values");
}

}  // namespace
}  // namespace irvet
