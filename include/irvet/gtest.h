#pragma once

#include <gtest/gtest.h>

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
