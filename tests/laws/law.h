#pragma once

#include <gtest/gtest.h>
#include <rapidcheck.h>
#include <rapidcheck/detail/TestListenerAdapter.h>

#include <sstream>

#include "generators/rapidcheck.h"

// `rc::check` takes its number of cases only from the environment, and prints its counterexample.
namespace irvet {

inline rc::detail::TestResult tried(const rc::detail::Property& law, int cases, uint64_t seed) {
  rc::detail::TestListenerAdapter silent;
  return rc::detail::checkProperty(law, {}, {.seed = seed, .maxSuccess = cases, .maxDiscardRatio = 1}, silent);
}

/// It fails too if more cases are discarded than are kept. `RC_PARAMS` gives the seed.
template <class Law>
void expect_law(int cases, Law law) {
  const auto result = tried(rc::detail::toProperty(law), cases, rc::detail::configuration().testParams.seed);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

}  // namespace irvet
