#include "generators/generator.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <set>

#include "families/onnx/family.h"
#include "families/onnx/onnx.h"
#include "generators/stated_types.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/ops/tensor/einsum.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::IsEmpty;

std::vector<Case> some_cases(const Constraints& constraints, int count, int ops = 0) {
  const Generator generator(constraints);
  std::vector<Case> cases;
  for (int seed = 0; seed < count; ++seed) {
    Random random(seed);
    cases.push_back(generator.generate(random, ops));
  }
  return cases;
}

const std::vector<Case>& free_cases() {
  static const std::vector<Case> cases = some_cases({}, 5000);
  return cases;
}

/// Why the case is not what the generator promises, or nothing.
std::string flaw_of(const Case& test_case) {
  const Module& program = test_case.program;
  if (const auto fault = check_well_formed(program)) return to_text(*fault);
  const Inference inference = infer_types(map_stated_types(program, [](const Type& type) { return type; }));
  if (inference.error) return to_text(*inference.error);
  if (to_text(inference.module) != to_text(program)) return "its types are stale:\n" + to_text(inference.module);
  if (!structurally_equal(parse_checked(to_text(program)), program)) return "it does not survive the text form";
  for (const Inputs& inputs : test_case.inputs) {
    const Evaluation run = evaluate(program, inputs);
    if (!run.done()) return run.message;
  }
  return "";
}

TEST(Generator, MakesProgramsThatAreValidRunAndSurviveText) {
  for (const Case& test_case : free_cases()) {
    ASSERT_EQ(test_case.inputs.size(), 3);
    ASSERT_EQ(flaw_of(test_case), "") << to_text(test_case.program);
  }
}

TEST(Generator, UsesEveryOperatorFeatureAndDType) {
  std::set<std::string> unused_ops;
  for (const Op* op : standard_ops().all()) {
    if (op->frequency == Frequency::Usual) unused_ops.insert(op->name);
  }
  unused_ops.erase("opaque");
  std::map<Feature, int> features;
  std::set<DType> dtypes;
  for (const Case& test_case : free_cases()) {
    for_each_binding(test_case.program, [&](const Binding& binding) { unused_ops.erase(binding.name()); });
    for (const Feature feature : features_of(test_case.program)) ++features[feature];
    const Function& main = test_case.program.main();
    for (const Var param : main.body.params) dtypes.insert(main.type(param).dtype());
  }
  EXPECT_THAT(unused_ops, IsEmpty());
  EXPECT_EQ(dtypes.size(), kAllDTypes.size());
  for (int feature = 0; feature <= static_cast<int>(Feature::Effects); ++feature) {
    EXPECT_GE(features[static_cast<Feature>(feature)], free_cases().size() / 100) << "feature " << feature;
  }
}

TEST(Generator, KeepsEachFeatureOutOnRequest) {
  for (int number = 0; number <= static_cast<int>(Feature::Effects); ++number) {
    const auto feature = static_cast<Feature>(number);
    for (const Case& test_case : some_cases({.forbidden = {feature}}, 600)) {
      ASSERT_FALSE(features_of(test_case.program).contains(feature)) << number << "\n" << to_text(test_case.program);
    }
  }
}

TEST(Generator, KeepsToOperatorsDTypesAndSizes) {
  const Constraints constraints{
      .dtypes = {DType::F16, DType::I32}, .forbidden_ops = {"Add", "Abs", "Cast"}, .size_multiple = 4};
  for (const Case& test_case : some_cases(constraints, 1000)) {
    ASSERT_TRUE(keeps_to(test_case.program, constraints)) << to_text(test_case.program);
    for (const auto& input : test_case.inputs.back()) {
      for (const int64_t size : input ? input->shape() : Sizes()) ASSERT_EQ(size % 4, 0) << to_text(test_case.program);
    }
  }
}

TEST(Generator, MakesUnwantedKernelsRarely) {
  const auto count_uses = [](const Constraints& constraints) {
    int count = 0;
    for (const Case& test_case : some_cases(constraints, 1500)) {
      const Function& main = test_case.program.main();
      for_each_binding(main.body, [&](const Binding& binding) {
        count += binding.is("Mul") && main.type(binding.result()).dtype() == DType::F32 ? 1 : 0;
      });
    }
    return count;
  };
  EXPECT_LT(count_uses({.unwanted_kernels = {{"Mul", DType::F32}}}) * 4, count_uses({}));
}

TEST(Generator, DrawsAgainUntilFiltersHoldAndThenGivesUp) {
  const auto has_branch = [](const Module& program) { return has_op(program, OpKind::If); };
  for (const Case& test_case : some_cases({.filters = {has_branch}}, 30)) EXPECT_TRUE(has_branch(test_case.program));
  EXPECT_THROW(some_cases({.filters = {[](const Module&) { return false; }}}, 1), Unsupported);
}

TEST(Generator, DependsOnlyOnItsDraws) {
  const Generator generator;
  for (int seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Case again = generator.generate(random);
    ASSERT_EQ(to_text(again.program), to_text(free_cases()[seed].program));
    ASSERT_EQ(again.inputs, free_cases()[seed].inputs);
    Random same(seed);
    ASSERT_EQ(to_text(generator.generate(same, 0, 0).program), to_text(again.program));
  }
}

TEST(Generator, MakesAboutAsManyOperatorsAsAsked) {
  for (const int ops : {3, 10, 40}) {
    int total = 0;
    for (const Case& test_case : some_cases({}, 200, ops)) total += count_ops(test_case.program);
    EXPECT_NEAR(total / 200.0, ops, 1 + 0.2 * ops);
  }
}

TEST(Generator, PlantsEveryPatternBothAsItIsAndPerturbed) {
  const auto operators_of = [](const Module& program) {
    std::multiset<std::string> names;
    for_each_binding(program, [&](const Binding& binding) { names.insert(binding.name()); });
    return names;
  };
  const Generator generator;
  for (const Pattern& pattern : standard_patterns()) {
    std::set<uint64_t> programs;
    int whole = 0;
    for (int seed = 0; seed < 16; ++seed) {
      Random random(hash_combine(hash_text(pattern.name), seed));
      const Case test_case = generator.generate(random, Recipe{&pattern}, 1);
      ASSERT_EQ(flaw_of(test_case), "") << pattern.name << "\n" << to_text(test_case.program);
      whole += std::ranges::includes(operators_of(test_case.program), operators_of(pattern.program)) ? 1 : 0;
      programs.insert(hash_dataflow(test_case.program));
    }
    Random random(0);
    const Module plain = generator.generate(random, {.pattern = &pattern, .plain = true}, 0).program;
    EXPECT_TRUE(std::ranges::includes(operators_of(plain), operators_of(pattern.program))) << pattern.name;
    EXPECT_GE(whole, 1) << pattern.name;
    EXPECT_GE(programs.size(), 8) << pattern.name;
  }
}

/// How many of a hundred cases pass the test.
int percent_of(const Generator& generator, const Recipe& recipe, const std::function<bool(const Case&)>& holds) {
  int count = 0;
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    count += holds(generator.generate(random, recipe, 0)) ? 1 : 0;
  }
  return count;
}

int count_of(const Module& program, std::string_view op) {
  int count = 0;
  for_each_binding(program, [&](const Binding& binding) { count += binding.is(op) ? 1 : 0; });
  return count;
}

TEST(Generator, KeepsToTheNewestOpsetOfTheTarget) {
  Constraints constraints = constraints_of(onnx_family().language());
  constraints.newest_edition = 13;
  const Generator generator(constraints);
  const auto is_old = [](const Case& made) {
    return import_onnx(export_onnx(made.program, onnx_spelling(made.spelling))).spelling.opset <= 13;
  };
  EXPECT_EQ(percent_of(generator, {.ops = 10}, is_old), 100);
  EXPECT_EQ(percent_of(generator, {.copies = 3, .keeps_edition = true, .is_medley = true}, is_old), 100);
  EXPECT_FALSE(generator.can_plant({"new", parse_checked("func @main(%x: f32[2]) { %y = Gelu %x  return %y }")}));
}

TEST(Generator, PlantsAllCopiesOfAPatternThatNeedsANewOpset) {
  const Pattern gelu{"new", parse_checked("func @main(%x: f32[2]) { %y = Gelu %x  return %y }")};
  const auto has_copies = [](const Case& made) { return count_of(made.program, "Gelu") >= 3; };
  EXPECT_GE(percent_of(Generator(constraints_of(onnx_family().language())),
                       {.pattern = &gelu, .copies = 4, .keeps_edition = true}, has_copies),
            70);
}

TEST(Generator, LeansTowardsTheOperatorsThatAHintNames) {
  const Generator generator;
  const auto has_both = [](const Case& made) {
    return count_of(made.program, "Erf") * count_of(made.program, "Tile") > 0;
  };
  EXPECT_GE(percent_of(generator, {.hint = "sink_erf_below_tile"}, has_both), 20);
  EXPECT_LE(percent_of(generator, {}, has_both), 2);
}

TEST(Generator, AvoidsFeaturesOnRequest) {
  const Generator generator;
  const auto has_loop = [](const Case& made) { return has_op(made.program, OpKind::Loop); };
  EXPECT_GT(percent_of(generator, {.ops = 10}, has_loop), 0);
  EXPECT_EQ(percent_of(generator, {.ops = 10, .avoided = {Feature::Loops}}, has_loop), 0);
}

TEST(Generator, WidensAScalarToATensorThatDiffersInOneElement) {
  const Pattern square{"square",
                       parse_checked("func @main(%x: f32[5]) { %c = const f32[] {2}  %y = Mul %x, %c  return %y }")};
  const auto has_odd_element = [](const Case& made) {
    return std::ranges::any_of(made.program.main().vars, [](const VarInfo& var) {
      const Tensor* value = var.type.constant();
      return value != nullptr && value->size() == 5 && std::ranges::count(value->to_doubles(), 2.0) == 4;
    });
  };
  EXPECT_GT(percent_of(Generator(), {.pattern = &square, .copies = 6}, has_odd_element), 0);
}

TEST(Generator, TellsAnEinsumWhoseShapeOnnxInfersWrongly) {
  const auto widens = [](const std::string& operands, const std::string& equation) {
    const Module program = parse_checked("func @main(%one: f32[1], %many: f32[3]) { %y = Einsum " + operands +
                                         ", equation=\"" + equation + "\"  return %y }");
    return ops::widens_a_letter(program.main(), program.main().body.bindings.front());
  };
  EXPECT_TRUE(widens("%one, %many", "i,i->i"));
  EXPECT_FALSE(widens("%many, %one", "i,i->i"));
  EXPECT_FALSE(widens("%one, %many", "i,i->"));
  EXPECT_FALSE(widens("%one, %many", "...,...->..."));
}

TEST(Generator, LeavesMostResultsDecided) {
  int64_t decided = 0;
  int64_t all = 0;
  for (const Case& test_case : some_cases({.forbidden = {Feature::Tuples}, .dtypes = {DType::F32}}, 1000, 8)) {
    const Evaluation run =
        evaluate(test_case.program, test_case.inputs.front(), {.arithmetic = {.bounds = Numerics::Rounding}});
    for (const Value& result : run.results) {
      const Array& array = result.array();
      for (int64_t i = 0; i < array.size(); ++i)
        decided += !array.radius || std::isfinite(array.radius->as_double(i)) ? 1 : 0;
      all += array.size();
    }
  }
  EXPECT_GE(static_cast<double>(decided) / static_cast<double>(all), 0.9);
}

}  // namespace
}  // namespace irvet
