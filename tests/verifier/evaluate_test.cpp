#include "verifier/eval/evaluate.h"

#include <gmock/gmock.h>

#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::HasSubstr;

Tensor count(int64_t value) { return Tensor::scalar(DType::I64, static_cast<double>(value)); }

std::string result_of(const std::string& text, const Inputs& inputs) {
  const Module module = parse_checked(text);
  const Evaluation evaluation = evaluate(module, inputs);
  return evaluation.done() ? to_text(evaluation.results.back()) : evaluation.message;
}

/// Counts down from %n. `step` makes %r of the recursive call's %sub.
std::string countdown(const std::string& step) {
  return R"(
    func @main(%n: i64[]) {
      %zero = const i64[] {0}
      %one = const i64[] {1}
      %f: fn(i64[]) -> (i64[]) = lambda (%i: i64[]) {
        %done = Equal %i, %zero
        %out = if %done { yield %i } {
          %less = Sub %i, %one
          %sub = apply %f, %less
          )" +
         step + R"(
        }
        yield %out
      }
      %result = apply %f, %n
      return %result
    })";
}

TEST(Evaluate, AMillionTailCallsUseNoStack) {
  const Evaluation evaluation =
      evaluate(parse_checked(countdown("yield %sub")), {count(1'000'000)}, {.max_call_depth = 1});
  ASSERT_TRUE(evaluation.done()) << evaluation.message;
  EXPECT_EQ(evaluation.tensors().front(), count(0));
}

TEST(Evaluate, OtherCallsNestUpToTheLimit) {
  const std::string sum = countdown("%r = Add %sub, %i \n yield %r");
  EXPECT_EQ(result_of(sum, {count(50'000)}), "i64[] {1250025000}");
  EXPECT_EQ(evaluate(parse_checked(sum), {count(20)}, {.max_call_depth = 10}).status, EvalStatus::OutOfFuel);
}

TEST(Evaluate, FuelEndsAnEndlessRun) {
  EXPECT_EQ(evaluate(parse_checked(countdown("yield %sub")), {count(-1)}, {.fuel = 1000}).status,
            EvalStatus::OutOfFuel);
}

TEST(Evaluate, LoopsCarryGrowAndStack) {
  const std::string loop = R"(
    func @main(%n: i64[], %x: i64[1] = {7}) {
      %grown, %seen = loop %n, _, %x (%i, %go, %state) {
        %item = Add %x, %i
        %longer = Concat %state, %item, axis=0
        yield %go, %longer, %item
      }
      %both = tuple %grown, %seen
      return %both
    })";
  EXPECT_EQ(result_of(loop, {count(2)}), "(i64[3] {7, 7, 8}, i64[2,1] {7, 8})");
  EXPECT_EQ(result_of(loop, {count(0), Tensor::list({5})}), "(i64[1] {5}, i64[0,1] {})");
}

TEST(Evaluate, BuildsMatchesAndFreesALongList) {
  const std::string list = R"(
    data List { Nil(), Cons(i64[], List) }
    func @main(%n: i64[]) {
      %nil = construct constructor="Nil"
      %list = loop %n, _, %nil (%i, %go, %rest) { %cell = construct %i, %rest, constructor="Cons"  yield %go, %cell }
      %first = match %list, cases=["Cons","_"] (%head, %tail) { yield %head } { yield %n }
      return %first
    })";
  EXPECT_EQ(result_of(list, {count(0)}), "i64[] {0}");
  EXPECT_EQ(result_of(list, {count(300'000)}), "i64[] {299999}");
}

TEST(Evaluate, AClosureOutlivesTheCallThatMadeIt) {
  EXPECT_EQ(result_of(R"(
    func @minus(%a: i64[], %b: i64[]) { %d = Sub %a, %b  return %d }
    func @from(%a: i64[]) {
      %bound = closure %a, callee="minus"
      %f = lambda (%b: i64[]) { %d = apply %bound, %b  yield %d }
      return %f
    }
    func @main(%x: i64[], %y: i64[]) { %f = call %x, callee="from"  %d = apply %f, %y  return %d })",
                      {count(10), count(3)}),
            "i64[] {7}");
}

TEST(Evaluate, TheDebugHookSeesTheExpressionItsValueAndTheStack) {
  const Module module = parse_checked(R"(
    func @inner(%v: i64[]) { %w = Neg %v  %seen = debug %w, label="here"  return %seen }
    func @main(%x: i64[]) { %y = call %x, callee="inner"  %z = Neg %y  return %z })");
  std::string seen;
  const Evaluation evaluation = evaluate(module, {count(4)}, {.on_debug = [&](const DebugEvent& event) {
                                           const StackFrame& outer = event.pause.stack.front();
                                           seen = event.expression->name() + " " + to_text(event.value) + " " +
                                                  outer.binding->name() + " " +
                                                  to_text(outer.values->at(outer.function->body.params[0].id));
                                         }});
  EXPECT_EQ(seen, "Neg i64[] {-4} call i64[] {4}");
  ASSERT_EQ(evaluation.effects.size(), 1);
  EXPECT_EQ(evaluation.effects[0].label, "here");
}

TEST(Evaluate, RunsTheTypeRulesAgainOnActualShapes) {
  const std::string add = "func @main(%a: i64[?], %b: i64[?]) { %sum = Add %a, %b  return %sum }";
  EXPECT_EQ(result_of(add, {Tensor::list({1, 2}), Tensor::list({1})}), "i64[2] {2, 3}");
  EXPECT_THAT(result_of(add, {Tensor::list({1, 2}), Tensor::list({1, 2, 3})}), HasSubstr("Add %sum: "));
}

TEST(Evaluate, RefusesInputsThatDoNotFit) {
  const Module module = parse_checked("func @main(%a: i64[2*N], %b: i64[N]) { return %a }");
  EXPECT_TRUE(evaluate(module, {Tensor::list({1, 2}), Tensor::list({1})}).done());
  EXPECT_THROW(evaluate(module, {Tensor::list({1, 2}), Tensor::list({1, 2})}), InputError);
  EXPECT_THROW(evaluate(module, {Tensor::list({1, 2})}), InputError);
}

}  // namespace
}  // namespace irvet
