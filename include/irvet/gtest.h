#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include "generators/rapidcheck.h"
#include "irvet/irvet.h"

namespace irvet {

/// For `EXPECT_TRUE(irvet::holds(my_pass))`. See `test_pass`.
inline testing::AssertionResult holds(const PassPtr& pass, CampaignOptions options = {}, Registry registry = {}) {
  const PassReport report = test_pass(pass, std::move(options), std::move(registry));
  return testing::AssertionResult(report.held) << "\n" << report.text;
}

}  // namespace irvet

/// A whole test, `irvet.NAME`. The other arguments are those of `irvet::holds`.
#define IRVET_TEST_PASS(name, ...) \
  TEST(irvet, name) { EXPECT_TRUE(::irvet::holds(__VA_ARGS__)); }

/// In a RapidCheck property: the pass keeps the meaning of the case, and its own contract. The arguments are those of
/// `irvet::test_pass_on`. A case that is skipped or inconclusive is discarded, and so does not count as passed.
#define IRVET_ASSERT_PRESERVES(...)                                                       \
  do {                                                                                    \
    const ::irvet::CaseReport irvet_report = ::irvet::test_pass_on(__VA_ARGS__);          \
    if (irvet_report.verdict >= ::irvet::Verdict::ToolError) RC_FAIL(irvet_report.text);  \
    if (irvet_report.verdict >= ::irvet::Verdict::Skipped) RC_DISCARD(irvet_report.text); \
    RC_TAG(irvet_report.changed ? "changed" : "unchanged");                               \
  } while (false)
