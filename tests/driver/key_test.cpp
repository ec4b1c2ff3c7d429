#include "driver/findings/key.h"

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include <filesystem>

#include "driver/files/case_file.h"
#include "driver/findings/cause.h"
#include "driver/findings/privacy.h"
#include "driver/gate/baseline.h"
#include "generators/rapidcheck.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"
#include "verifier/ir/rewrite.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

Case case_from(const std::string& text, bool check = true) { return parse_case_file(text, "case", check).test_case; }

/// What a pass that swaps the operands of every other kind of binary operator would be blamed for. The result need not
/// be valid, so both wrong values and broken rules of types come up.
Failure swapped(const Case& test_case) {
  std::vector<Module::FunctionPtr> functions;
  for (const auto& original : test_case.program.functions()) {
    Function function = *original;
    edit_each_binding(function.body, [](Binding& binding) {
      if (binding.kind() != OpKind::Tensor || binding.name().size() % 2 == 0) return;
      if (binding.operands.size() == 2 && binding.operands[1]) std::swap(binding.operands[0], binding.operands[1]);
    });
    functions.push_back(std::make_shared<const Function>(std::move(function)));
  }
  return {test_case,
          {.judgement = {Verdict::Violated, "same-values"},
           .blamed = {"swap"},
           .before = test_case.program,
           .after = test_case.program.with_functions(std::move(functions))}};
}

Case with_each_function(Case test_case, const std::function<void(Function&)>& edit) {
  for (const auto& original : std::vector(test_case.program.functions())) {
    Function function = *original;
    edit(function);
    test_case.program = test_case.program.with_function(std::move(function));
  }
  test_case.program = checked(test_case.program);
  return test_case;
}

/// Another order in which each binding still follows those that it reads.
void shuffle_bindings(Block& block, const std::vector<uint16_t>& swaps) {
  std::vector<Binding>& bindings = block.bindings;
  if (bindings.size() < 2) return;
  for (const uint16_t place : swaps) {
    const size_t first = place % (bindings.size() - 1);
    bool reads_it = false;
    for_each_use(bindings[first + 1],
                 [&](Var var) { reads_it |= std::ranges::count(bindings[first].results, var) > 0; });
    if (!reads_it) std::swap(bindings[first], bindings[first + 1]);
  }
}

RC_GTEST_PROP(BugKey, SurvivesRenaming, (const Case& test_case)) {
  const Case renamed = with_each_function(test_case, [&](Function& function) {
    const Sizes numbers = *rc::gen::container<Sizes>(function.vars.size(), rc::gen::nonNegative<int64_t>());
    for (size_t i = 0; i < numbers.size(); ++i) function.vars[i].name = fmt::format("v{}", numbers[i]);
  });
  RC_ASSERT(key_of(swapped(renamed)) == key_of(swapped(test_case)));
}

RC_GTEST_PROP(BugKey, SurvivesReordering, (const Case& test_case, const std::vector<uint16_t>& swaps)) {
  const Case reordered =
      with_each_function(test_case, [&](Function& function) { shuffle_bindings(function.body, swaps); });
  RC_ASSERT(key_of(swapped(reordered)) == key_of(swapped(test_case)));
}

RC_GTEST_PROP(BugKey, SurvivesARoundTripThroughTheBaseline, ()) {
  Case test_case = *arbitrary_cases();
  test_case.pipeline = {"swap"};
  const BugKey key = key_of(swapped(test_case));
  const std::string path = draft_path(testing::TempDir() + "baseline.toml");
  write_file(path, to_text(Baseline{.known = {{key.id(), "why", {{key, {to_text(CaseFile{test_case})}}}}}}));
  const KnownCase read = read_baseline(path, standard_ops()).known.at(0).cases.at(0);
  std::filesystem::remove(path);
  RC_ASSERT(read.key == key);
  RC_ASSERT(key_of(swapped(stored_case(read.stored.text, standard_ops()))) == key);
}

BugKey key_of_crash(const std::string& body, const std::string& site = "SIGSEGV", const std::string& detail = "") {
  const Case test_case = case_from("func @main(%x: f32[], %c: bool[]) {" + body + "\n return %y }");
  return key_of({test_case, {.judgement = {Verdict::Violated, "no-crash", detail, site}, .before = test_case.program}});
}

TEST(BugKey, LeavesOutWhatOnlyHoldsOrCarriesTheOperators) {
  const BugKey nested = key_of_crash("%y = if %c { %a = Erf %x  yield %a } { %b = Identity %x  yield %b }");
  EXPECT_EQ(nested.ops, Strings{"Erf"});
  EXPECT_EQ(nested.marks, Strings{"nesting"});
  EXPECT_EQ(key_of_crash("%y = if %c { yield %x } { %b = Identity %x  yield %b }").ops, Strings{"if"});
  EXPECT_EQ(key_of_crash("%y = Identity %x").ops, Strings{"Identity"});
}

TEST(BugKey, TellsApartDtypesAndTheOperatorsAroundTheChange) {
  const auto key = [](const std::string& dtype, const std::string& first) {
    const auto program = [&](const std::string& second) {
      return case_from(
          fmt::format("func @main(%x: {}[]) {{ %a = {} %x  %y = {} %a  return %y }}", dtype, first, second));
    };
    const Case before = program("Relu");
    return key_of({before,
                   {.judgement = {Verdict::Violated, "same-values"},
                    .before = before.program,
                    .after = program("Identity").program}});
  };
  const std::set<BugKey> keys{key("f32", "Tanh"), key("f64", "Tanh"), key("f16", "Tanh"), key("f32", "Sin")};
  EXPECT_EQ(keys.size(), 4);
  EXPECT_EQ(key("f64", "Tanh").marks, (Strings{"f64", "with Tanh"}));
}

TEST(BugKey, OfAnExitHasItsMessageButNothingOfTheModel) {
  const auto site = [](const std::string& words) {
    return key_of_crash("%logits = Erf %x  %y = Neg %logits", "exit 1", "it exited\nit printed:\n  " + words).symptom;
  };
  EXPECT_EQ(site("/tmp/a1/in.onnx: cannot fold Erf 'logits' at 3"), site("/tmp/zz/in.onnx: cannot fold Neg 'y' at 14"));
  EXPECT_NE(site("cannot fold Erf"), site("bad rank in Erf"));
  EXPECT_EQ(site("cannot fold Erf").kind(), site("bad rank in Erf").kind());
}

TEST(BugKey, HasARuleOfTypesOnlyIfThePassWroteTheOperatorThatBreaksIt) {
  const auto symptom = [](const std::string& after) {
    const auto program = [](const std::string& body, bool check) {
      return case_from("func @main(%x: f32[2,3], %w: f32[2,4]) {" + body + "  return %y }", check).program;
    };
    return symptom_of({.judgement = {Verdict::Violated, "well-typed"},
                       .before = program("%t = Transpose %x  %y = MatMul %t, %w", true),
                       .after = program(after, false)});
  };
  EXPECT_EQ(symptom("%t = Identity %x  %y = MatMul %t, %w"), Symptom{"same-shapes"});
  EXPECT_EQ(symptom("%y = Gemm %x, %w").property, "well-typed");
  EXPECT_NE(symptom("%y = Gemm %x, %w").site, "");
}

TEST(BugKey, IsOneForAClashOfNamesWhoeverSeesIt) {
  const auto symptom = [](const Judgement& judgement) { return symptom_of({.judgement = judgement}); };
  const Symptom clash = symptom({Verdict::Violated, "well-formed", "", "bound-twice"});
  EXPECT_EQ(symptom({Verdict::Violated, "runs", "Graph must be in single static assignment (SSA) form"}), clash);
  EXPECT_NE(symptom({Verdict::Violated, "runs", "no kernel"}), clash);
}

TEST(BugKey, HasAnIdThatIsSafeAsAFileName) {
  EXPECT_THAT((BugKey{{"../my pass.py:a/b"}}.id()), testing::MatchesRegex("a_b-[0-9a-f]{6}"));
}

TEST(Cause, JoinsTheFormsOfOneFaultAndNoOthers) {
  const auto finding = [](Strings passes, Strings ops, Strings marks) {
    const BugKey key{std::move(passes), {"same-values"}, std::move(ops), std::move(marks)};
    return Finding{.key = key, .cause = key};
  };
  const Finding pad = finding({"t:fuse"}, {"Pad"}, {"mode=edge"});
  const auto count_with = [&](const Finding& other) { return one_for_each_cause({other, pad}).size(); };
  EXPECT_EQ(count_with(finding({"t:fuse"}, {"Pad"}, {"f16", "mode=edge"})), 1);
  EXPECT_EQ(count_with(finding({"t:other", "t:fuse"}, {"Pad"}, {"mode=edge"})), 1);
  EXPECT_EQ(count_with(finding({"t:fuse"}, {"Pad"}, {"f16"})), 2);
  EXPECT_EQ(count_with(finding({"t:fuse"}, {"Conv", "Pad"}, {"mode=edge"})), 2);
  EXPECT_EQ(count_with(finding({"t:other"}, {"Pad"}, {"mode=edge"})), 2);
}

TEST(Privacy, ACaseIsPublicOnlyIfShrinkingLeftNoValueOfTheModel) {
  const auto is_public = [](const std::string& weight, const std::string& input) {
    return holds_only_plain_values(case_from(
        fmt::format("func @main(%x: f32[2]) {{ %w = const {}  %s = const i64[2] {{1, 2}}  %c = Cast %w, to=f32\n"
                    "%m = Mul %x, %c  %y = Reshape %m, %s  return %y }} inputs {{ f32[2] {} }}",
                    weight, input)));
  };
  EXPECT_TRUE(is_public("f32[2] {0, -0.5}", "{1, 2}"));
  EXPECT_FALSE(is_public("f32[2] {0, -0.517}", "{1, 2}"));
  EXPECT_FALSE(is_public("i8[2] {0, 7}", "{1, 2}"));
  EXPECT_FALSE(is_public("f32[2] {0, -0.5}", "{1, 36.6}"));
}

}  // namespace
}  // namespace irvet
