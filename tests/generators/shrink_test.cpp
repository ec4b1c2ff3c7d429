#include "generators/shrink.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>

#include "generators/generator.h"
#include "generators/inputs.h"
#include "generators/rapidcheck.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/builder.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using Predicate = std::function<bool(const Case&)>;
using Trigger = std::function<bool(const Function&, const Binding&)>;

/// Fails wherever some binding of some function is a trigger.
Predicate fails_on(const Trigger& is_trigger) {
  return [=](const Case& test_case) {
    bool found = false;
    for (const auto& function : test_case.program.functions()) {
      for_each_binding(function->body,
                       [&](const Binding& binding) { found = found || is_trigger(*function, binding); });
    }
    return found;
  };
}

const Binding* source_of(const Function& function, const Binding& binding, std::string_view op) {
  const Binding* source = find_definitions(function)[binding.operand(0).id];
  return source != nullptr && source->is(op) ? source : nullptr;
}

Case first_failure(int seed, const Predicate& fails) {
  static const Generator generator;
  Random random(seed);
  while (true) {
    Case test_case = generator.generate(random);
    if (fails(test_case)) return test_case;
  }
}

Case case_of(std::string_view text) {
  const Module program = parse_checked(text);
  Random random(1);
  return {.program = program, .inputs = generate_inputs(program, random, 3)};
}

void expect_minimum(const Predicate& fails, std::string_view minimum) {
  constexpr int kSeeds = 10;
  int64_t attempts = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const Case failing = first_failure(seed, fails);
    const Shrunk shrunk = shrink(failing, fails);
    EXPECT_TRUE(shrunk.finished);
    EXPECT_TRUE(structurally_equal(shrunk.smallest.program, parse_checked(minimum)))
        << to_text(failing.program) << to_text(shrunk.smallest.program);
    EXPECT_EQ(shrunk.smallest.inputs.size(), 1);
    EXPECT_EQ(shrunk.smallest.spelling, Spelling());
    attempts += shrunk.attempts;
  }
  EXPECT_LE(attempts / kSeeds, 120);
}

TEST(Shrink, FindsTheOneSmallestPairOfTransposes) {
  const Trigger trigger = [](const Function& function, const Binding& binding) {
    return binding.is("Transpose") && source_of(function, binding, "Transpose");
  };
  expect_minimum(fails_on(trigger), "func @main(%x: f32[]) {\n %a = Transpose %x\n %y = Transpose %a\n return %y\n}");
}

TEST(Shrink, TakesOneReductionForAllUnlessTheKindMatters) {
  const Case failing = case_of("func @main(%x: f32[2,3]) { %a = ReduceL2 %x  %y = ReduceL2 %a  return %y }");
  const auto smallest_chain_of = [&](std::string_view prefix) {
    const Trigger trigger = [=](const Function& function, const Binding& binding) {
      return binding.name().starts_with(prefix) && source_of(function, binding, binding.name());
    };
    return shrink(failing, fails_on(trigger)).smallest.program.main().body.bindings.back().name();
  };
  EXPECT_EQ(smallest_chain_of("Reduce"), "ReduceSum");
  EXPECT_EQ(smallest_chain_of("ReduceL2"), "ReduceL2");
}

TEST(Shrink, FindsTheOneSmallestConvolution) {
  const Trigger trigger = [](const Function&, const Binding& binding) {
    return binding.is("Conv") && binding.operand(2);
  };
  expect_minimum(fails_on(trigger),
                 "func @main(%x: f32[1,1,1], %w: f32[1,1,1], %b: f32[1]) {\n %y = Conv %x, %w, %b\n return %y\n}");
}

TEST(Shrink, KeepsTheConstantAndTheBroadcastThatMatter) {
  const Trigger trigger = [](const Function& function, const Binding& binding) {
    if (!binding.is("Sub") || function.type(binding.operand(1)).constant() == nullptr) return false;
    return function.type(binding.operand(0)).has_rank() &&
           function.type(binding.operand(1)).rank() > function.type(binding.operand(0)).rank();
  };
  expect_minimum(fails_on(trigger), "func @main(%x: f32[]) {\n %c = const f32[1] {0}\n %y = Sub %x, %c\n return %y\n}");
}

TEST(Shrink, KeepsTheDTypeThatMatters) {
  const Trigger trigger = [](const Function& function, const Binding& binding) {
    return binding.is("MatMul") && function.type(binding.result()).dtype() == DType::F16;
  };
  expect_minimum(fails_on(trigger), "func @main(%x: f16[1], %w: f16[1]) {\n %y = MatMul %x, %w\n return %y\n}");
}

TEST(Shrink, ReducesEachFormToAFewOperators) {
  for (const OpKind kind : {OpKind::If, OpKind::Loop, OpKind::Call, OpKind::Apply, OpKind::Match, OpKind::Project,
                            OpKind::Let, OpKind::Debug}) {
    const Predicate fails = [&](const Case& test_case) { return has_op(test_case.program, kind); };
    for (int seed = 0; seed < 10; ++seed) {
      const Module smallest = shrink(first_failure(seed, fails), fails).smallest.program;
      // A function that is projected or chosen cannot be a result of main, so it keeps its lambdas and an apply.
      const bool gives_a_function = (kind == OpKind::Project || kind == OpKind::If) && has_op(smallest, OpKind::Apply);
      EXPECT_LE(count_ops(smallest), gives_a_function ? 4 : 3) << to_text(smallest);
    }
  }
}

TEST(Shrink, KeepsTheElementThatMatters) {
  const Predicate overflows = [](const Case& test_case) {
    return has_op(test_case.program, OpKind::Tensor) &&
           std::ranges::any_of(test_case.inputs, [&](const Inputs& inputs) {
             const Tensor result = evaluate(test_case.program, inputs).tensors().front();
             return result.dtype() == DType::F16 && std::ranges::count(result.to_doubles(), -INFINITY) > 0;
           });
  };
  Case failing = case_of("func @main(%x: f32[2,3]) {\n %a = Neg %x\n %y = Cast %a, to=f16\n return %y\n}");
  failing.inputs.push_back(
      {Tensor::from_doubles(DType::F32, {2, 3}, std::vector<double>{1.5, -3, 0.25, 2, 123456.7, 9})});
  const Case smallest = shrink(failing, overflows).smallest;
  EXPECT_EQ(count_ops(smallest.program), 1);
  EXPECT_EQ(to_text(*smallest.inputs.at(0).at(0)), to_text(Tensor::scalar(DType::F32, -1e5)));
}

TEST(Shrink, KeepsOnlyThePassesThatMatter) {
  Case failing = case_of("func @main(%x: f32[2]) {\n %y = Neg %x\n return %y\n}");
  failing.pipeline = {"a", "b", "c", "d", "e", "f", "g"};
  const Predicate fails = [](const Case& test_case) {
    return std::ranges::includes(test_case.pipeline, Strings{"b", "f"});
  };
  EXPECT_EQ(shrink(failing, fails).smallest.pipeline, (Strings{"b", "f"}));
}

TEST(Shrink, KeepsDeadCodeThatMatters) {
  const Case failing =
      case_of("func @main(%x: f32[2]) {\n %a = Abs %x\n %b = Sin %a\n %c = Cos %a\n %y = Neg %a\n return %y\n}");
  const Trigger is_dead_sine = [](const Function& function, const Binding& binding) {
    return binding.is("Sin") && count_uses(function)[binding.result().id] == 0;
  };
  EXPECT_LE(count_ops(shrink(failing, fails_on(is_dead_sine)).smallest.program), 2);
}

TEST(Shrink, OpensALambdaThatIsNeverApplied) {
  const Case failing =
      case_of("func @main() {\n %f = lambda (%v: i8[2]) {\n %r = Relu %v\n yield %r\n }\n return %f\n}");
  const Predicate fails = fails_on([](const Function&, const Binding& binding) { return binding.is("Relu"); });
  EXPECT_TRUE(structurally_equal(shrink(failing, fails).smallest.program,
                                 parse_checked("func @main(%x: f32[]) {\n %y = Relu %x\n return %y\n}")));
}

TEST(Shrink, CutsAroundOpaqueNodes) {
  const Case failing = case_of(R"(func @main(%x: f32[N,4]) {
    %a = Relu %x
    %b: f32[N,4] = opaque %a, name="Foreign"
    %c = Neg %b
    %d = Softmax %c
    %y: f32[N,4] = opaque %d, name="Foreign"
    return %y
  })");
  const Trigger trigger = [](const Function&, const Binding& binding) { return binding.is("Softmax"); };
  EXPECT_TRUE(structurally_equal(shrink(failing, fails_on(trigger)).smallest.program,
                                 parse_checked("func @main(%x: f32[1]) {\n %y = Softmax %x\n return %y\n}")));
}

TEST(Shrink, KeepsTheOperandTypesOfAnOpaqueNodeThatStays) {
  const Case failing = case_of(R"(func @main(%x: f32[3,4]) {
    %a = Relu %x
    %y: f32[3,4] = opaque %a, name="Foreign"
    return %y
  })");
  const Trigger trigger = [](const Function&, const Binding& binding) {
    return binding.kind() == OpKind::Opaque && binding.operands.size() == 1;
  };
  const Module smallest = shrink(failing, fails_on(trigger)).smallest.program;
  EXPECT_EQ(count_ops(smallest), 1);
  EXPECT_EQ(to_text(smallest.main().type(smallest.main().body.params.at(0))), "f32[3,4]");
}

TEST(Shrink, CutsALongProgramByHalvesWithTheValuesThatItHad) {
  Builder b;
  Var value = b.param(Type(DType::F32, {8, 8}), "x");
  for (int layer = 0; layer < 300; ++layer)
    value = b.emit(layer == 200 ? "Floor" : "Add", layer == 200 ? Vars{value} : Vars{value, b.scalar(DType::F32, 1)});
  const Case failing{.program = Module(b.finish({value})), .inputs = {{Tensor::filled(DType::F32, {8, 8}, 0)}}};
  const Predicate floors_200 = [](const Case& test_case) {
    bool found = false;
    EvalOptions options;
    options.on_value = [&](const Function& function, Var var, const Array& result) {
      const Binding* definition = find_definitions(function)[var.id];
      found = found || (definition != nullptr && definition->is("Floor") && result.mid.as_double(0) == 200);
    };
    evaluate(test_case.program, test_case.inputs.front(), options);
    return found;
  };
  const Shrunk shrunk = shrink(failing, floors_200, {.structure_only = true});
  EXPECT_EQ(count_ops(shrunk.smallest.program), 1);
  EXPECT_LE(shrunk.attempts, 30);
}

TEST(Shrink, StopsAtItsBudgetWithItsBest) {
  const Predicate fails = [](const Case& test_case) { return count_ops(test_case.program) >= 8; };
  int calls = 0;
  const Shrunk shrunk =
      shrink(first_failure(0, fails), [&](const Case& test_case) { return ++calls > 0 && fails(test_case); },
             {.max_attempts = 5});
  EXPECT_EQ(calls, 5);
  EXPECT_FALSE(shrunk.finished);
  EXPECT_TRUE(fails(shrunk.smallest));
  EXPECT_EQ(shrink(first_failure(0, fails), fails, {.max_operators = 0}).attempts, 0);
  EXPECT_EQ(shrink(shrunk.smallest, fails, {.should_stop = [] { return true; }}).attempts, 0);
}

RC_GTEST_PROP(Shrink, AsksOnlyAboutValidProgramsThatRun, ()) {
  const Case failing = *arbitrary_cases();
  Random answers(hash_dataflow(failing.program));
  const Predicate sometimes = [&](const Case& candidate) {
    RC_ASSERT(to_text(checked(candidate.program)) == to_text(candidate.program));
    for (const Inputs& inputs : candidate.inputs) RC_ASSERT(evaluate(candidate.program, inputs).done());
    return answers.chance(0.1);
  };
  RC_ASSERT(shrink(failing, sometimes).finished);
}

TEST(RapidCheck, ShrinksThroughTheSameEdits) {
  const Predicate fails = fails_on([](const Function&, const Binding& binding) { return binding.is("Relu"); });
  const Case failing = case_of(R"(func @main(%x: f16[N,3], %flag: bool[]) {
    %a = Transpose %x
    %y = if %flag {
      %b = Relu %a
      yield %b
    } {
      yield %a
    }
    return %y, %a
  })");
  const Case smallest = rc::shrinkable::findLocalMin(shrinkable_case(failing), fails).first;
  const Module minimum = parse_checked("func @main(%x: f32[]) {\n %y = Relu %x\n return %y\n}");
  EXPECT_TRUE(structurally_equal(smallest.program, minimum)) << to_text(smallest.program);
}

}  // namespace
}  // namespace irvet
