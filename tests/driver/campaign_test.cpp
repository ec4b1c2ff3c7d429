#include "driver/campaign/campaign.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "driver/campaign/aims.h"
#include "driver/campaign/ledger.h"
#include "driver/files/case_file.h"
#include "verifier/ir/rewrite.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

/// A pass that does something to each binding of one operator.
PassPtr on_each(const std::string& name, const std::string& op,
                const std::function<Vars(Rewriter&, const Binding&)>& act) {
  return module_pass(name, [=](const Module& module, PassContext&) {
    return rewrite(module, [&](Rewriter& out, const Binding& binding) {
      return binding.is(op) ? std::optional(act(out, binding)) : std::nullopt;
    });
  });
}

PassPtr drop(const std::string& op) {
  return on_each("drop", op, [](Rewriter&, const Binding& binding) { return Vars{binding.operands[0]}; });
}

CampaignResult campaign(const Passes& passes, const CampaignOptions& options, const WorkerOptions& workers = {}) {
  Catalog catalog(passes, workers);
  return run_campaign(catalog, {.pipelines = {names_of(passes)}}, options);
}

Strings ids_of(const CampaignResult& result) {
  Strings ids;
  for (const Finding& finding : result.findings) ids.push_back(finding.id());
  return ids;
}

TEST(Aims, NameOnlyPatternsThatExist) {
  std::set<std::string> names;
  for (const Pattern& pattern : standard_patterns()) names.insert(pattern.name);
  ASSERT_FALSE(standard_aims().empty());
  for (const auto& [pass, aim] : standard_aims()) EXPECT_THAT(aim.patterns, testing::IsSubsetOf(names)) << pass;
}

TEST(Campaign, RepeatsOfOneBugAreOneShrunkFindingThatReplays) {
  const Passes passes{builtin_passes().front(), drop("Abs")};
  const CampaignResult result = campaign(passes, {.seed = 1, .cases = 600});
  EXPECT_EQ(result.cases, 600);
  ASSERT_FALSE(result.findings.empty());
  const Finding& finding = *std::ranges::max_element(result.findings, {}, &Finding::count);
  EXPECT_EQ(finding.trigger.passes, Strings{"drop"});
  EXPECT_EQ(finding.trigger.ops, Strings{"Abs"});
  EXPECT_EQ(finding.ops, 1);
  EXPECT_GT(finding.count, 1);

  Catalog catalog(passes);
  const Case saved = parse_case_file(finding.files.at("case.ir"), "case.ir").test_case;
  EXPECT_EQ(saved.pipeline, Strings{"drop"});
  EXPECT_EQ(Trial(catalog, {}).run(saved).judgement.property, finding.property);
}

TEST(Campaign, DroppedInputsAreOneFindingWhateverReadThem) {
  const PassPtr freeze = module_pass("freeze", [](const Module& module, PassContext&) {
    Function main = module.main();
    for (const Var param : module.main().body.params) {
      const auto value = std::exchange(main.vars[param.id].default_value, nullptr);
      if (value == nullptr) continue;
      std::erase(main.body.params, param);
      Binding constant{.op = standard_ops().find("const"), .results = {param}};
      constant.attrs.set("value", *value);
      main.body.bindings.insert(main.body.bindings.begin(), constant);
    }
    return module.with_function(std::move(main));
  });
  const CampaignResult result = campaign({freeze}, {.seed = 1, .cases = 600});
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].property, "same-interface");
  EXPECT_GT(result.findings[0].count, 5);
}

TEST(Campaign, NamesThatClashAreOneFindingWhateverHasThem) {
  const PassPtr repeat = module_pass("repeat", [](const Module& module, PassContext&) {
    Function main = module.main();
    for (const Binding& binding : module.main().body.bindings) {
      if (binding.is("Sin") || binding.is("Relu") || binding.is("Sigmoid")) main.body.bindings.push_back(binding);
    }
    return module.with_function(std::move(main));
  });
  const CampaignResult result = campaign({repeat}, {.seed = 1, .cases = 600});
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_EQ(result.findings[0].trigger.site, "bound-twice");
  EXPECT_GT(result.findings[0].count, 5);
}

TEST(Campaign, AGeneratedProgramGetsNoLargeTensor) {
  const PassPtr greedy = module_pass("greedy", [](const Module& module, PassContext&) {
    try {
      Tensor::uninitialized(DType::F32, {1 << 22});
    } catch (const OutOfMemory&) {
      return module;
    }
    throw std::runtime_error("it was allocated");
  });
  EXPECT_THAT(campaign({greedy}, {.seed = 1, .cases = 5}).findings, testing::IsEmpty());
}

TEST(Campaign, JobsChangeNothingButTheTime) {
  const CampaignResult one = campaign({drop("Abs")}, {.seed = 2, .cases = 400, .jobs = 1});
  const CampaignResult three = campaign({drop("Abs")}, {.seed = 2, .cases = 400, .jobs = 3});
  EXPECT_EQ(one.verdicts, three.verdicts);
  ASSERT_FALSE(one.findings.empty());
  ASSERT_EQ(ids_of(one), ids_of(three));
  EXPECT_EQ(one.findings[0].files, three.findings[0].files);
}

TEST(Campaign, APassThatEndsOrHoldsItsProcessIsAFindingAndTheRunGoesOn) {
  const std::tuple<std::function<void()>, const char*, const char*> faults[] = {
      {[] { std::raise(SIGSEGV); }, "no-crash", "SIGSEGV"},
      {[] { _exit(0); }, "no-crash", "exit status 0"},
      {[] { pause(); }, "terminates", "did not end"},
  };
  const Case model =
      parse_case_file("func @main(%x: f32[]) { %a = Neg %x  %b = Erf %a  return %b }", "model").test_case;
  for (const auto& [fault, property, message] : faults) {
    const PassPtr pass = on_each("fatal", "Erf", [act = fault](Rewriter&, const Binding&) { return act(), Vars(); });
    const CampaignResult result = campaign({pass}, {.cases = 2, .models = {model}},
                                           {.pass_timeout = message == std::string("did not end") ? 0.25 : 60});
    EXPECT_EQ(result.count(Verdict::Violated), 2) << message;
    ASSERT_EQ(result.findings.size(), 1) << message;
    EXPECT_EQ(result.findings[0].property, property);
    EXPECT_EQ(result.findings[0].ops, 1);
    EXPECT_THAT(result.findings[0].report, testing::HasSubstr(message));
  }
}

TEST(Trigger, LeavesOutWhatOnlyHoldsOrCarriesTheOperators) {
  const auto trigger = [](const std::string& body) {
    const Case test_case =
        parse_case_file("func @main(%x: f32[], %c: bool[]) {" + body + "\n return %y }", "case").test_case;
    return trigger_of({test_case, {.judgement = {Verdict::Violated, "runs"}, .before = test_case.program}});
  };
  const Trigger nested = trigger("%y = if %c { %a = Erf %x  yield %a } { %b = Identity %x  yield %b }");
  EXPECT_EQ(nested.ops, Strings{"Erf"});
  EXPECT_EQ(nested.marks, Strings{"nesting"});
  EXPECT_EQ(trigger("%y = if %c { yield %x } { %b = Identity %x  yield %b }").ops, Strings{"if"});
  EXPECT_EQ(trigger("%y = Identity %x").ops, Strings{"Identity"});
}

TEST(Ledger, ARepeatThatIsSmallerThanItsFindingTakesItsPlace) {
  const Trigger clash{{"t:fuse"}, "well-formed", "bound-twice"};
  Ledger ledger({});
  const auto hit_of = [&](int ops) {
    TaskResult result;
    result.hits.push_back({.trigger = clash, .original = {ops}, .case_index = ops});
    return ledger.add(result);
  };
  ledger.add(hit_of(90).at(0), Finding{clash, "well-formed", 40});
  EXPECT_THAT(hit_of(50), testing::IsEmpty());
  ledger.add(hit_of(12).at(0), Finding{clash, "well-formed", 3});
  const std::vector<Finding> findings = ledger.result(0).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(std::tuple(findings[0].ops, findings[0].count, findings[0].first_case), std::tuple(3, 3, 12));
}

TEST(Trigger, OfABlockCoversWhateverIsInside) {
  const Trigger block{{"t:fold"}, "no-crash", "SIGSEGV", {"if"}};
  EXPECT_TRUE(block.covers({{"t:fold", "t:other"}, "no-crash", "SIGSEGV", {"Add"}, {"nesting"}}));
  EXPECT_FALSE(block.covers({{"t:fold"}, "no-crash", "SIGSEGV", {"Add"}}));
}

TEST(Trigger, IsOneForAClashOfNamesWhoeverSeesIt) {
  const Case test_case = parse_case_file("func @main(%x: f32[]) { %y = Neg %x  return %y }", "case").test_case;
  const auto id = [&](const Judgement& judgement) {
    return trigger_of({test_case, {.judgement = judgement, .before = test_case.program}}).id();
  };
  const std::string clash = id({Verdict::Violated, "well-formed", "", "bound-twice"});
  EXPECT_EQ(id({Verdict::Violated, "runs", "Graph must be in single static assignment (SSA) form"}), clash);
  EXPECT_NE(id({Verdict::Violated, "runs", "no kernel"}), clash);
}

TEST(Trigger, IsOneBugWhereverAPassMixesUpValuesByTheirNames) {
  const Trigger add{{"t:lift"}, "same-shapes", "", {"Add"}, {"constants", "names"}};
  EXPECT_TRUE(add.is_bug_of({{"t:lift"}, "same-shapes", "", {"Flatten"}, {"names"}}));
  EXPECT_FALSE(add.is_bug_of({{"t:lift"}, "same-shapes", "", {"Flatten"}, {"constants"}}));
  EXPECT_FALSE(add.is_bug_of({{"t:fuse"}, "same-shapes", "", {"Flatten"}, {"names"}}));
}

TEST(Trigger, IsOneForEveryOperatorThatTheOpsetLacks) {
  const auto id = [](const std::string& op, const std::string& site) {
    const Case test_case = parse_case_file("func @main(%x: f32[]) { %y = " + op + " %x  return %y }", "case").test_case;
    return trigger_of(
               {test_case, {.judgement = {Verdict::Violated, "well-formed", "", site}, .before = test_case.program}})
        .id();
  };
  EXPECT_EQ(id("IsInf", "onnx.opset"), id("Erf", "onnx.opset"));
  EXPECT_NE(id("IsInf", "undefined"), id("Erf", "undefined"));
}

TEST(Trigger, LeavesOutTheReadersOfAMistypedConstant) {
  const auto program = [](const std::string& body) {
    return parse_case_file("func @main() {" + body + "  return %y }", "case", false).test_case;
  };
  const Case before = program("%c = const f32[] {1}  %y = Erf %c");
  const auto ops = [&](const std::string& after) {
    const Judgement stale{Verdict::Violated, "well-typed", "", "stale-type"};
    return trigger_of({before, {.judgement = stale, .before = before.program, .after = program(after).program}}).ops;
  };
  EXPECT_THAT(ops("%c: f16[] = const f32[] {1}  %d = Cast %c, to=f32  %y = Erf %d"), testing::IsEmpty());
  EXPECT_EQ(ops("%y: f16[] = const f32[] {1}"), Strings{"Erf"});
}

TEST(Trigger, CoversOnlyLargerFormsOfTheSameSymptom) {
  const Trigger pad{{"t:fuse"}, "same-values", "", {"MaxPool", "Pad"}};
  EXPECT_TRUE(pad.covers({{"t:fuse"}, "same-values", "", {"Add", "MaxPool", "Pad"}}));
  EXPECT_FALSE(pad.covers({{"t:fuse"}, "same-values", "", {"AveragePool", "Pad"}}));
  EXPECT_FALSE(pad.covers({{"t:fuse"}, "same-shapes", "", {"MaxPool", "Pad"}}));
  EXPECT_FALSE(pad.covers({{"t:other"}, "same-values", "", {"MaxPool", "Pad"}}));
  EXPECT_TRUE(pad.covers({{"t:other", "t:fuse"}, "same-values", "", {"MaxPool", "Pad"}}));
  EXPECT_FALSE((Trigger{{"t:fuse"}, "same-values"}.covers({{"t:other", "t:fuse"}, "same-values"})));
  EXPECT_TRUE((Trigger{{"t:one", "t:fuse"}, "same-values"}.covers({{"t:other", "t:fuse"}, "same-values"})));
  EXPECT_FALSE((Trigger{{}, "same-values", "", {"Pad"}}.covers(pad)));
  EXPECT_THAT((Trigger{{"../my pass.py:a/b"}}.id()), testing::MatchesRegex("a_b-[0-9a-f]{6}"));
}

}  // namespace
}  // namespace irvet
