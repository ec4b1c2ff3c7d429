#include "properties/kernels.h"

#include <gmock/gmock.h>

#include "tests/properties/support.h"

namespace irvet {
namespace {

class CrashingRuntime : public OddRuntime {
 public:
  std::vector<RuntimeResult> run(const Module& /*program*/, const std::vector<Inputs>& /*inputs*/) override {
    return {{.error = "it was killed by SIGSEGV", .crash_site = "SIGSEGV"}};
  }
};

std::string kernels_judged(Runtime&& runtime, Runtime&& reference, const JudgeOptions& options = {}) {
  const Module program = parse_checked(with_x("%y = Abs %x"));
  return outcome_of(judge_kernels(program, inputs_of(program), runtime, reference, options));
}

TEST(Kernels, HoldIfTheRuntimeIsWithinTheBounds) {
  EXPECT_EQ(kernels_judged(OddRuntime(), OddRuntime{{"Abs", "Neg"}}), "tested");
}

TEST(Kernels, AreConvictedOnlyWhereTheReferenceSidesWithIrvet) {
  EXPECT_EQ(kernels_judged(OddRuntime{{"Abs", "Relu"}}, OddRuntime()), "same-values");
  EXPECT_EQ(kernels_judged(OddRuntime{{"Abs", "Transpose"}}, OddRuntime()), "same-values");
  EXPECT_EQ(kernels_judged(OddRuntime{{"Abs", "ReduceSum"}}, OddRuntime()), "same-shapes");
  EXPECT_EQ(kernels_judged(CrashingRuntime(), OddRuntime()), "no-crash");

  EXPECT_EQ(kernels_judged(OddRuntime{{"Abs", "Relu"}}, OddRuntime{{"Abs", "Relu"}}), "inconclusive");
  EXPECT_EQ(kernels_judged(OddRuntime{{"Abs", "Relu"}}, OddRuntime{{"Abs", ""}}), "inconclusive");
  EXPECT_EQ(kernels_judged(CrashingRuntime(), OddRuntime{{"Abs", ""}}), "inconclusive");
}

TEST(Kernels, DoNotHoldIfNothingWasCompared) {
  EXPECT_EQ(kernels_judged(OddRuntime{{"Abs", ""}}, OddRuntime()), "skipped");
  EXPECT_EQ(kernels_judged(OddRuntime(), OddRuntime(), {.waived = {"same-values"}}), "skipped");
}

}  // namespace
}  // namespace irvet
