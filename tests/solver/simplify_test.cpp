#include "passes/builtin/simplify.h"

#include <gmock/gmock.h>

#include "passes/context.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

Module program(const std::string& params, const std::string& body) {
  return parse_checked("func @main(" + params + ") {\n" + body + "\nreturn %y\n}");
}

void expect_becomes(const std::string& params, const std::string& before, const std::string& after) {
  const Module simplified = (*simplify_pass())(program(params, before));
  EXPECT_EQ(hash_dataflow(simplified), hash_dataflow(program(params, after))) << to_text(simplified);
}

void expect_stays(const std::string& params, const std::string& body) { expect_becomes(params, body, body); }

TEST(Simplify, MatchesCommutativeOperandsInEitherOrder) {
  expect_becomes("%x: f32[N,3]", "%one = const f32[3] {1}\n%p = Mul %one, %x\n%y = Exp %p", "%y = Exp %x");
}

TEST(Simplify, KeepsAProductThatWidens) {
  expect_stays("%x: f32[3]", "%one = const f32[2,3] {1}\n%y = Mul %x, %one");
  expect_stays("%x: f32[N]", "%one = const f32[3] {1}\n%y = Mul %x, %one");
}

TEST(Simplify, AnUnknownDimFailsTheGuard) {
  const std::string slice = "%s = const i64[1] {0}\n%e = const i64[1] {5}\n%cut = Slice %x, %s, %e\n%y = Exp %cut";
  expect_becomes("%x: f32[4]", slice, "%y = Exp %x");
  expect_stays("%x: f32[?]", slice);
  expect_stays("%x: f32[N]", slice);
}

TEST(Simplify, ComposesAChainOfTransposes) {
  expect_becomes("%x: f32[2,3,4]",
                 "%a = Transpose %x, perm=[1,0,2]\n%b = Transpose %a, perm=[0,2,1]\n%y = Transpose %b",
                 "%y = Transpose %x, perm=[0,2,1]");
}

TEST(Simplify, FoldsTheConstantsOfAReplacement) {
  const auto clip = [](const std::string& low, const std::string& high, const std::string& result) {
    return "%l = const f32[] {" + low + "}\n%h = const f32[] {" + high + "}\n" + result + " = Clip %x, %l, %h\n";
  };
  expect_becomes("%x: f32[2]", clip("-1", "6", "%c") + "%y = Relu %c", clip("0", "6", "%y"));
  expect_stays("%x: f32[2]", clip("-3", "-1", "%c") + "%y = Relu %c");
}

TEST(Simplify, AParameterWithADefaultIsNoConstant) {
  expect_stays("%x: f32[2], %one: f32[] = {1}", "%y = Mul %x, %one");
}

TEST(Simplify, RulesCanBeLeftOut) {
  const Module module = program("%x: f32[2]", "%zero = const f32[] {0}\n%y = Add %x, %zero");
  const auto changes = [&](const Config& config) {
    return !structurally_equal(PassContext({.config = config}).run(*simplify_pass(), module), module);
  };
  EXPECT_TRUE(changes({}));
  EXPECT_FALSE(changes({{"simplify.disable", std::string("square,add-zero")}}));
  EXPECT_FALSE(changes({{"simplify.exact", true}}));
  const Config misspelt{{"simplify.disable", std::string("add-zeros")}};
  EXPECT_THAT([&] { changes(misspelt); }, ThrowsMessage<InputError>(HasSubstr("did you mean 'add-zero'")));
}

TEST(Simplify, RulesThatNeverSettleAreNamed) {
  const PassPtr pass = rule_pass(
      "spin", parse_rules("rule swap exact { %y = Add %a, %b } becomes { %r = Add %b, %a yield %r }", "spin.ir"));
  const Module module = program("%a: f32[2], %b: f32[2]", "%y = Add %a, %b");
  EXPECT_THAT([&] { pass->transform(module, PassContext::current()); },
              ThrowsMessage<PassFailure>(HasSubstr("never stop applying: swap")));
}

TEST(RuleSyntax, MistakesAreLocated) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"", "1:1: expected 'rule'"},
      {"irvet 2", "format version 2"},
      {"rule r { %y = Neg %x } becomes { yield %x }", "1:8: expected the licence"},
      {"rule r exact { %y = Nge %x } becomes { yield %x }", "unknown operator Nge"},
      {"rule r exact { %y = Add %x } becomes { yield %x }", "Add needs its operand B"},
      {"rule r exact { %y = Cast %x } becomes { yield %x }", "Cast needs its attribute to"},
      {"rule r exact { %y = Neg %x? } becomes { yield %x }", "cannot be left out"},
      {"rule r exact { %y = Neg %x } becomes { yield %y }", "the value that is replaced"},
      {"rule r exact { %y = Neg %x } becomes { yield %z }", "%z is not defined here"},
      {"rule r exact { %a = Neg %x\n%y = Neg %x } becomes { yield %x }", "nothing in the pattern reads this"},
      {"rule r exact { %y = Neg %x } where rank(%x) becomes { yield %x }", "expected a condition"},
      {"rule r exact { %y = Neg %x } where rank(%x) == f32 becomes { yield %x }", "an integer and a dtype"},
      {"rule r exact { %y = Neg %x } where shap(%x) == [] becomes { yield %x }", "did you mean 'shape'"},
      {"rule r exact { %y = Not %x } where { yield %x } becomes { yield %x }", "a guard computes on constants"},
      {"rule r exact { %y = Neg %x } becomes { yield %x }\nrule r exact { %y = Abs %x } becomes { yield %x }",
       "2:6: there is already a rule r"},
  };
  for (const auto& [text, message] : mistakes) {
    EXPECT_THAT([&] { parse_rules(text, "rules.ir"); }, ThrowsMessage<InputError>(HasSubstr(message))) << text;
  }
}

}  // namespace
}  // namespace irvet
