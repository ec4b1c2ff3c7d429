#include "verifier/check/check.h"

#include <gtest/gtest.h>

#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

std::string program(const std::string& body) {
  return "data List { Nil(), Cons(f32[2], List) }\n"
         "func @twice(%v: f32[2]) { %w = Add %v, %v \n return %w }\n"
         "func @main(%x: f32[2], %n: f32[N,3], %c: bool[], %k: i64[]) {\n" +
         body + "\n}";
}

std::string broken_rule(const std::string& text) {
  const Module module = parse_module(text);
  std::optional<Diagnostic> fault = check_well_formed(module);
  if (!fault) fault = infer_types(module).error;
  return fault ? fault->label : "none";
}

std::string result_type(const std::string& body) {
  const Module module = parse_checked(program(body));
  return to_text(module.main().type(module.main().body.results.back()));
}

TEST(Check, RejectsEachBreachUnderItsLabel) {
  const std::pair<const char*, const char*> cases[] = {
      {"none", "%y = Neg %x \n return %y"},
      {"use-before-definition", "%y = Neg %z \n %z = Neg %x \n return %y"},
      {"use-before-definition", "%y = Neg %y \n return %y"},
      {"undefined-variable", "return %nothing"},
      {"bound-twice", "%x = Neg %n \n return %x"},
      {"escaped-local", "%y = let { %z = Neg %x \n yield %z } \n return %z"},
      {"unknown-function", "%y = call %x, callee=\"thrice\" \n return %y"},
      {"unknown-constructor", "%y = construct constructor=\"Leaf\" \n return %y"},
      {"unknown-type", "%y: Tree = Neg %x \n return %y"},
      {"negative-dim", "%y: f32[-1] = Neg %x \n return %y"},
      {"missing-type", "%f = lambda (%v) { yield %v } \n return %x"},
      {"block.count", "%y = if %c { yield %x } \n return %y"},
      {"block.params", "%y = loop %k, _, %x (%i, %go) { yield %go, %x } \n return %y"},
      {"operand.count", "%y = Neg %x, %x \n return %y"},
      {"operand.missing", "%y = Add %x \n return %y"},
      {"operand.dtype", "%y = Exp %k \n return %y"},
      {"operand.same-dtype", "%y = Add %x, %k \n return %y"},
      {"attribute.missing", "%y = Concat %x, %x \n return %y"},
      {"result.count", "%y, %z = Neg %x \n return %y"},
      {"stale-type", "%y: f32[3] = Neg %x \n return %y"},
      {"stale-type", "%y = loop %k, _, %x (%i, %go, %v) { %w: f16[2] = Neg %v \n yield %go, %w } \n return %y"},
      {"project.tuple", "%y = project %x, index=0 \n return %y"},
      {"project.index", "%t = tuple %x \n %y = project %t, index=1 \n return %y"},
      {"if.condition", "%y = if %k { yield %x } { yield %x } \n return %y"},
      {"branches.type", "%y = if %c { yield %x } { yield %k } \n return %y"},
      {"branches.count", "%y = if %c { yield %x } { yield %x, %x } \n return %y"},
      {"loop.count", "%y = loop %c, _, %x (%i, %go, %v) { yield %go, %v } \n return %y"},
      {"loop.condition", "%y = loop %k, _, %x (%i, %go, %v) { yield %i, %v } \n return %y"},
      {"loop.carried", "%y = loop %k, _, %x (%i, %go, %v) { yield %go, %i } \n return %y"},
      {"loop.results", "%y = loop %k, _, %x (%i, %go, %v) { yield %go } \n return %y"},
      {"loop.scan", "%t = tuple %x \n %y = loop %k, _ (%i, %go) { yield %go, %t } \n return %y"},
      {"argument.count", "%y = call callee=\"twice\" \n return %y"},
      {"argument.type", "%y = call %n, callee=\"twice\" \n return %y"},
      {"apply.function", "%y = apply %x, %x \n return %y"},
      {"recursion.type", "%f = lambda (%v: f32[2]) { %w = apply %f, %v \n yield %w } \n return %x"},
      {"recursion.type", "%y = call %x, %n, %c, %k, callee=\"main\" \n return %y"},
      {"match.data", "%y = match %x, cases=[\"_\"] { yield %x } \n return %y"},
      {"match.exhaustive",
       "%l = construct constructor=\"Nil\" \n %y = match %l, cases=[\"Nil\"] { yield %x } \n return %y"},
  };
  for (const auto& [label, body] : cases) EXPECT_EQ(broken_rule(program(body)), label) << body;
  EXPECT_EQ(broken_rule("func @other() { return }"), "no-main");
  EXPECT_EQ(broken_rule("func @main(%x: f32[2] = f32[3] {0}) { return %x }"), "default.type");
}

TEST(Check, InfersThroughTheLanguage) {
  EXPECT_EQ(result_type("%y = if %c { yield %n } { %t = Concat %n, %n, axis=0 \n yield %t } \n return %y"), "f32[?,3]");
  EXPECT_EQ(result_type("%y = if %c { yield %n } { yield %x } \n return %y"), "f32[*]");
  EXPECT_EQ(
      result_type("%y = loop %k, _, %n (%i, %go, %v) { %w = Concat %v, %n, axis=0 \n yield %go, %w } \n return %y"),
      "f32[?,3]");
  EXPECT_EQ(result_type("%m = const i64[] {4} \n %y = loop %m, _ (%i, %go) { yield %go, %n } \n return %y"),
            "f32[4,N,3]");
  EXPECT_EQ(result_type("%f = closure callee=\"twice\" \n %t = tuple %f, %k \n return %t"),
            "(fn(f32[2]) -> (f32[2]), i64[])");
  EXPECT_EQ(
      result_type(
          "%s = Shape %n \n %d = Concat %n, %n, axis=1 \n %h = Slice %d, %s, %s \n %y = Reshape %n, %s \n return %y"),
      "f32[N,3]");
}

TEST(Check, CollectsConditionsOnSizes) {
  const Inference inference =
      infer_types(parse_module("func @main(%a: f32[2,N], %b: f32[3,2]) { %y = MatMul %a, %b \n return %y }"));
  ASSERT_EQ(inference.constraints.size(), 1);
  EXPECT_TRUE(inference.constraints[0].condition.substitute({{"N", 3}}).is_true());
  EXPECT_TRUE(inference.constraints[0].condition.substitute({{"N", 4}}).is_false());
}

TEST(Equality, IgnoresNamesAndStatedDefaults) {
  const auto with = [](const std::string& body) { return parse_checked(program(body)); };
  const Module plain = with("%a = Softmax %x \n %b = Neg %x \n %y = Sub %a, %b \n return %y");
  const Module reordered = with("%b = Neg %x \n %a = Softmax %x \n %y = Sub %a, %b \n return %y");
  const Module swapped = with("%a = Softmax %x \n %b = Neg %x \n %y = Sub %b, %a \n return %y");
  EXPECT_TRUE(
      structurally_equal(plain, with("%0 = Softmax %x, axis=-1 \n %1 = Neg %x \n %2 = Sub %0, %1 \n return %2")));
  EXPECT_FALSE(structurally_equal(plain, reordered));
  EXPECT_FALSE(structurally_equal(plain, swapped));
  EXPECT_FALSE(
      structurally_equal(with("%z = const f32[] {0} \n return %z"), with("%z = const f32[] {-0} \n return %z")));
  EXPECT_EQ(hash_dataflow(plain), hash_dataflow(reordered));
  EXPECT_NE(hash_dataflow(plain), hash_dataflow(swapped));
}

TEST(Effects, ReachThroughCallsButNotThroughMakingAClosure) {
  const Module module = parse_checked(R"(
    func @inner(%v: f32[]) { %w = debug %v  return %w }
    func @outer(%v: f32[]) { %w = call %v, callee="inner"  return %w }
    func @main(%x: f32[]) {
      %a = call %x, callee="outer"
      %f = closure callee="outer"
      %b = apply %f, %x
      %c = Neg %x
      return %c
    })");
  std::vector<bool> effectful;
  for (const Binding& binding : module.main().body.bindings) effectful.push_back(Effects(module).of(binding));
  EXPECT_EQ(effectful, std::vector<bool>({true, false, true, false}));
}

}  // namespace
}  // namespace irvet
