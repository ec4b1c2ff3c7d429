#include "driver/campaign/campaign.h"

#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>

#include "driver/campaign/aims.h"
#include "driver/campaign/ledger.h"
#include "driver/files/case_file.h"
#include "driver/reports/record.h"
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
  EXPECT_EQ(finding.key.passes, Strings{"drop"});
  EXPECT_EQ(finding.key.ops, Strings{"Abs"});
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
  EXPECT_EQ(result.findings[0].key.symptom.site, "bound-twice");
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

TEST(Ledger, ARepeatThatIsSmallerThanItsFindingTakesItsPlace) {
  const BugKey clash{{"t:fuse"}, {"well-formed", "bound-twice"}};
  const CampaignOptions options;
  Ledger ledger({}, options);
  const auto hit_of = [&](int ops) { return ledger.add(Hit{.cause = clash, .original = {ops}, .case_index = ops}); };
  const auto shrink_to = [&](const Hit& hit, int ops) {
    ledger.add(hit, Resolved{clash, Finding{.key = clash, .cause = clash, .ops = ops, .first_case = hit.case_index}});
  };
  shrink_to(hit_of(90).at(0), 40);
  EXPECT_THAT(hit_of(50), testing::IsEmpty());
  shrink_to(hit_of(12).at(0), 3);
  const std::vector<Finding> findings = ledger.result(0).findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_EQ(std::tuple(findings[0].ops, findings[0].count, findings[0].first_case), std::tuple(3, 3, 12));
}

TEST(Campaign, APassThatCrashesOnlyNowAndThenIsOneFinding) {
  const PassPtr chancy = module_pass("chancy", [](const Module& module, PassContext&) {
    static int calls = 0;
    if (++calls % 7 == 0) throw std::runtime_error("not this time");
    return module;
  });
  const CampaignResult result = campaign({chancy}, {.seed = 1, .cases = 200});
  ASSERT_EQ(result.findings.size(), 1);
  EXPECT_TRUE(is_unrepeatable(result.findings[0].key));
}

TEST(RunExit, IsThreeUnlessEnoughOfWhatEachPassDidWasDecided) {
  const auto exit_of = [](std::vector<PassTally> passes, std::vector<ModelTally> models = {}) {
    RunRecord record{.result = {.passes = std::move(passes), .models = std::move(models)}};
    record.result.verdicts[static_cast<size_t>(Verdict::Tested)] = 1;
    return exit_code(record);
  };
  const PassTally good{.name = "good", .runs = 90, .changed = 90, .judged = 90};
  const auto open = [](int64_t undecided, int64_t of) { return PassTally{"open", of, of, of, undecided}; };
  EXPECT_EQ(exit_of({good, open(5, 10)}), ExitCode::Held);
  EXPECT_EQ(exit_of({good, open(6, 10)}), ExitCode::Undecided);
  EXPECT_EQ(exit_of({good, open(1, 1)}), ExitCode::Undecided);
  EXPECT_EQ(exit_of({open(2, 3)}), ExitCode::Undecided);
  EXPECT_EQ(exit_of({{.name = "idle", .runs = 9}}), ExitCode::Undecided);
  EXPECT_EQ(exit_of({{.name = "respells", .runs = 9, .judged = 9, .respelled = 9}}), ExitCode::Held);
  EXPECT_EQ(exit_of({good}, {{"a.onnx", 89}, {"b.onnx", 1}}), ExitCode::Held);
  EXPECT_EQ(exit_of({good}, {{"a.onnx", 89}, {"b.onnx", 1, 1}}), ExitCode::Undecided);
  EXPECT_EQ(exit_of({good}, {{"a.onnx", 90}, {"never run.onnx"}}), ExitCode::Undecided);
}

}  // namespace
}  // namespace irvet
