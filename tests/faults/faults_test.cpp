#include "tests/faults/faults.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>

#include "driver/campaign/campaign.h"
#include "driver/files/case_file.h"

namespace irvet::faults {
namespace {

constexpr int64_t kMaxCases = 60'000;
constexpr int kMaxOps = 6;

Faults all_faults() {
  Faults faults = rule_faults();
  for (Fault& fault : structure_faults()) faults.push_back(std::move(fault));
  std::ranges::sort(faults, {}, &Fault::number);
  return faults;
}

/// Seeds 1 to IRVET_FAULT_SEEDS, or just 1.
uint64_t seed_count() {
  const char* given = std::getenv("IRVET_FAULT_SEEDS");
  return given != nullptr ? std::stoull(given) : 1;
}

/// Who is blamed when the finding's case runs through the fault with sound passes on both sides.
Strings blamed_among_others(const Fault& fault, const Finding& finding) {
  const Case shrunk = parse_case_file(finding.files.at("case.ir"), "case.ir").test_case;
  return test_pipeline({lift_lambdas_pass(), fault.pass, cse_pass(), dce_pass()}, shrunk.program, shrunk.inputs).blamed;
}

/// The same pass with a runtime, as a foreign one has, so that a difference meets the doubts that ask it.
class WithRuntime : public Pass {
 public:
  WithRuntime(PassPtr inner, Runtime* runtime) : Pass(inner->info()), inner_(std::move(inner)), runtime_(runtime) {}

  Module transform(const Module& module, PassContext& context) const override {
    return inner_->transform(module, context);
  }
  Runtime* runtime() const override { return runtime_; }

 private:
  PassPtr inner_;
  Runtime* runtime_;
};

Runtime* onnx_runtime() {
  static const std::shared_ptr<Target> plain = open_target(kPlainTarget, {.python = ".venv/bin/python"});
  return plain->runtime();
}

class SeededFault : public testing::TestWithParam<std::tuple<int, bool>> {};
INSTANTIATE_TEST_SUITE_P(All, SeededFault, testing::Combine(testing::Range(1, 31), testing::Bool()),
                         [](const auto& each) {
                           return fmt::format("{}{}", std::get<0>(each.param),
                                              std::get<1>(each.param) ? "OnARuntime" : "");
                         });

TEST_P(SeededFault, IsFoundBlamedAndShrunk) {
  const auto [number, has_runtime] = GetParam();
  const Fault fault = all_faults().at(number - 1);
  ASSERT_EQ(fault.number, number);
  ASSERT_TRUE(!has_runtime || onnx_runtime() != nullptr);
  const std::string& name = fault.pass->name();
  Catalog catalog({has_runtime ? std::make_shared<WithRuntime>(fault.pass, onnx_runtime()) : fault.pass});
  for (uint64_t seed = 1; seed <= seed_count(); ++seed) {
    const CampaignResult result = run_campaign(
        catalog, catalog.suite(name),
        {.seed = seed, .cases = kMaxCases, .test = {.runtime_use = RuntimeUse::Confirming}, .stop_at_first = true});
    EXPECT_FALSE(result.findings.empty()) << "seed " << seed << " missed " << name;
    for (const Finding& finding : result.findings) {
      SCOPED_TRACE(finding.report);
      fmt::print("{}, seed {}: {} on case {}, {} ops\n", name, seed, finding.property, finding.first_case, finding.ops);
      EXPECT_THAT(finding.key.passes, testing::ElementsAre(name));
      EXPECT_THAT(blamed_among_others(fault, finding), testing::ElementsAre(name));
      EXPECT_THAT(fault.properties, testing::Contains(finding.property));
      EXPECT_LE(finding.ops, kMaxOps);
    }
  }
}

}  // namespace
}  // namespace irvet::faults
