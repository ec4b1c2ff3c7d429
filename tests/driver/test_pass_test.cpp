#include <gmock/gmock.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "irvet/gtest.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::HasSubstr;

/// Drops an Identity, after `on_relu` has seen each Relu.
PassPtr pass_that(const std::function<void()>& on_relu) {
  const auto rule = [=](Rewriter& /*rewriter*/, const Binding& binding) -> std::optional<Vars> {
    if (binding.is("Relu")) on_relu();
    return binding.is("Identity") ? std::optional(binding.operands) : std::nullopt;
  };
  return function_pass(
      "mine",
      [=](const Function& function, const Module& module, PassContext&) { return rewrite(module, function, rule); },
      {});
}

class TestPass : public testing::Test {
 protected:
  void SetUp() override { setenv("IRVET_OUT", out.c_str(), 1); }
  void TearDown() override {
    unsetenv("IRVET_OUT");
    unsetenv("IRVET_REPLAY");
    std::filesystem::remove_all(out);
  }

  std::filesystem::path out = testing::TempDir() + "irvet-test-pass-" + std::to_string(getpid());
};

TEST_F(TestPass, HoldsForARightPass) {
  EXPECT_TRUE(holds(pass_that([] {})));
}

TEST_F(TestPass, ASegfaultIsAShrunkFailure) {
  const PassReport report = test_pass(pass_that([] { std::raise(SIGSEGV); }), {.seed = 1, .stop_at_first = true});
  EXPECT_FALSE(report.held);
  EXPECT_THAT(report.text, testing::AllOf(HasSubstr("VIOLATED no-crash"), HasSubstr("Relu"), HasSubstr(" to 1")));
}

TEST(Guard, StopsAPassThatEatsMemory) {
  const auto eat = [] {
    for (Strings kept; kept.size() < 10'000;) kept.emplace_back(1'000'000, 'x');
  };
  const PassPtr pass = guarded(pass_that(eat), Guard::Isolate, /*timeout_seconds=*/60, /*megabytes=*/50);
  const Module program = parse_checked("func @main(%x: f32[2]) { %y = Relu %x\n return %y }");
  PassContext context;
  EXPECT_THAT([&] { pass->transform(program, context); }, testing::ThrowsMessage<PassFailure>(HasSubstr("50 MB")));
}

TEST_F(TestPass, APassThatNeverFiresFails) {
  const PassPtr idle =
      function_pass("idle", [](const Function& function, const Module&, PassContext&) { return function; }, {});
  EXPECT_FALSE(holds(idle));
}

TEST_F(TestPass, AFindingReplaysInThisProcess) {
  int calls = 0;
  const PassPtr pass = pass_that([&] {
    ++calls;
    throw std::logic_error("no Relu, please");
  });
  ASSERT_FALSE(holds(pass, {.seed = 1, .stop_at_first = true}));
  for (const auto& entry : std::filesystem::directory_iterator(out)) {
    if (entry.is_directory()) setenv("IRVET_REPLAY", entry.path().c_str(), 1);
  }
  calls = 0;
  EXPECT_FALSE(holds(pass));
  EXPECT_GT(calls, 0);
}

TEST_F(TestPass, HoldsAPassToTheRegistrysProperties) {
  const auto shrinks = [](const Module& before, const Module& after) {
    return count_ops(after) < count_ops(before) ? std::optional<std::string>("one is gone") : std::nullopt;
  };
  const PassReport report =
      test_pass(pass_that([] {}), {.seed = 1, .stop_at_first = true}, {.properties = {{"keeps-all", "", shrinks}}});
  EXPECT_THAT(report.text, testing::AllOf(HasSubstr("VIOLATED keeps-all"), HasSubstr("one is gone")));
}

}  // namespace
}  // namespace irvet
