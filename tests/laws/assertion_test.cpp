#include <gmock/gmock.h>
#include <irvet/gtest.h>

#include <csignal>

#include "tests/faults/faults.h"
#include "tests/laws/law.h"

namespace irvet {
namespace {

using testing::HasSubstr;

/// A pass that puts what `replace` gives in the place of each Relu of floats.
PassPtr relu_pass(const std::function<Var(Rewriter&, Var)>& replace, Contract contract = {}) {
  const auto rule = [replace](Rewriter& rewriter, const Binding& relu) -> std::optional<Vars> {
    if (!relu.is("Relu") || !is_float(rewriter.type(relu.result()).dtype())) return std::nullopt;
    return Vars{replace(rewriter, relu.operand(0))};
  };
  return faults::pass_of("relu-pass", rule, std::move(contract));
}

Var relu_twice(Rewriter& rewriter, Var x) { return rewriter.emit("Relu", {rewriter.emit("Relu", {x})}); }

/// What RapidCheck would print.
std::string outcome_of_asserting(const PassPtr& pass) {
  const auto law = [&](const Case& drawn) { IRVET_ASSERT_PRESERVES(pass, drawn); };
  std::ostringstream message;
  rc::detail::printResultMessage(tried(rc::detail::toProperty(law), 150, 1), message);
  return message.str();
}

TEST(Preserves, HoldsForACorrectPassAndSaysHowOftenItFired) {
  EXPECT_THAT(outcome_of_asserting(relu_pass(relu_twice)),
              testing::AllOf(testing::StartsWith("OK, passed 150 tests"), HasSubstr("% - \"changed\"")));
}

TEST(Preserves, ShrinksAWrongValue) {
  const std::string outcome =
      outcome_of_asserting(relu_pass([](Rewriter& rewriter, Var x) { return rewriter.emit("Abs", {x}); }));
  EXPECT_THAT(outcome, HasSubstr("VIOLATED same-values"));
  EXPECT_THAT(outcome, testing::ContainsRegex("\\{\n +%\\w+: f32\\[\\] = Relu %\\w+\n +return"));
}

TEST(Preserves, SurvivesACrash) {
  const PassPtr crashes = relu_pass([](Rewriter&, Var x) {
    raise(SIGKILL);
    return x;
  });
  EXPECT_THAT(outcome_of_asserting(crashes), testing::AllOf(HasSubstr("VIOLATED no-crash"), HasSubstr("SIGKILL")));
}

TEST(Preserves, DoesNotCountACaseThatWasNotJudged) {
  const Condition never = predicate("never", [](const Module&) { return false; });
  EXPECT_THAT(outcome_of_asserting(relu_pass(relu_twice, {.needs = {never}})), testing::StartsWith("Gave up"));
}

}  // namespace
}  // namespace irvet
