#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "generators/generator.h"
#include "tests/ops/cases.h"
#include "verifier/check/check.h"
#include "verifier/composites/composite.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/numerics/compare.h"
#include "verifier/text/text.h"

namespace irvet::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr std::string_view kAcmeOps = R"(
op acme.Dense<T: float>(%x: T, %w: T, %bias?: T, slope: float = 0 | 0.25) -> (T, T?)
  "A product, a bias and a leaky rectifier"
{
  %y = MatMul %x, %w
  when given(%bias) { %y = Add %y, %bias }
  return (LeakyRelu %y, alpha=slope), %y
}

private op Halves<T: any>(%x: T[lead..., N]) -> (T) {
  require mod(N, 2) == 0, "the last dim is odd"
  return (Reshape %x, [lead, 2, N // 2], allowzero=1)
}

op acme.Fold<T: float>(%x: T[_, ...]) -> (T) {
  %sum = ReduceSum (Halves %x), [-2], keepdims=0
  return (Div %sum, {shape(%x)[-1] // 2})
}

op acme.RunningSums<T: number>(%xs...: T) -> (T...) {
  require results == len(%xs), "it has a result for each operand"
  %sums += %xs[0]
  for i below len(%xs) - 1 { %sums += Add %sums[-1], %xs[i + 1] }
  return %sums...
}

op acme.Rows<T: any>(%x: T[N, ...], start?: int) -> (T...) {
  when given(start) { unmodelled "a start" }
  %rows[results] = Split %x, num_outputs=results
  return %rows...
}
)";

const OpRegistry& acme_ops() {
  static const OpRegistry registry = [] {
    OpRegistry ops = standard_ops();
    load_ops(kAcmeOps, "acme.ir", ops);
    return ops;
  }();
  return registry;
}

Module acme_program(std::string_view params, std::string_view binding) {
  const std::string_view results = binding.substr(0, binding.find('='));
  return parse_module(fmt::format("func @main({}) {{ {}\n return {} }}", params, binding, results), "p", acme_ops());
}

std::string typed(std::string_view params, std::string_view binding) {
  const Inference inference = infer_types(acme_program(params, binding));
  if (inference.error) return to_text(*inference.error);
  return to_text(Type::tuple(inference.module.main().types(inference.module.main().body.results)));
}

Module all_expanded(const Module& program) {
  return expand_composites(program, [](const Function&, const Binding&) { return true; });
}

TEST(Composites, TakeTheirTypeRuleFromTheBody) {
  EXPECT_EQ(typed("%x: f16[N,3], %w: f16[3,5]", "%y, %z = acme.Dense %x, %w"), "(f16[N,5], f16[N,5])");
  EXPECT_THAT(typed("%x: f32[2,3], %w: f32[4,5]", "%y = acme.Dense %x, %w"),
              HasSubstr("MatMul in its body: the inner dims 3 and 4 differ [matmul.inner]"));
  EXPECT_THAT(typed("%x: f32[2,3], %w: f16[3,5]", "%y = acme.Dense %x, %w"), HasSubstr("operand.same-dtype"));
  EXPECT_EQ(typed("%x: f32[N,2*M]", "%y = acme.Fold %x"), "(f32[N,M])");
  EXPECT_EQ(typed("%x: f32[*]", "%y = acme.Fold %x"), "(f32[*])");
  EXPECT_THAT(typed("%x: f32[3]", "%y = acme.Fold %x"), HasSubstr("the last dim is odd"));
  EXPECT_THAT(typed("%x: f32[]", "%y = acme.Fold %x"), HasSubstr("x is f32[], which does not fit [_, ...]"));
  EXPECT_THAT(typed("%x: f32[2]", "%y = acme.Rows %x, start=1"), HasSubstr("does not model a start [unmodelled]"));
}

TEST(Composites, KeepConditionsOnSizesAndSayWhenTheyCannotKnow) {
  const auto conditions = [](std::string_view param) {
    return infer_types(acme_program(param, "%y = acme.Fold %x")).constraints;
  };
  const Cond is_valid = conditions("%x: f32[N]").at(0).condition;
  EXPECT_TRUE(is_valid.substitute({{"N", 4}}).is_true());
  EXPECT_TRUE(is_valid.substitute({{"N", 5}}).is_false());
  EXPECT_TRUE(conditions("%x: f32[*]").back().condition.is_unknown());
  EXPECT_THROW(all_expanded(checked(acme_program("%x: f32[*]", "%y = acme.Fold %x"))), Unsupported);
}

TEST(Composites, RunTheirBodies) {
  const auto run = [](std::string_view params, std::string_view binding) {
    Strings results;
    for (const Tensor& tensor : evaluate(checked(acme_program(params, binding)), {}).tensors())
      results.push_back(to_text(tensor));
    return results;
  };
  const std::string dense = "%x: f32[1,2] = {1, -2}, %w: f32[2,2] = {1, 0, 0, 2}, %b: f32[] = {-4}";
  EXPECT_EQ(run(dense, "%y = acme.Dense %x, %w, slope=0.5"), Strings{"f32[1,2] {1, -2}"});
  EXPECT_EQ(run(dense, "%y, %z = acme.Dense %x, %w, %b, slope=0.25"),
            (Strings{"f32[1,2] {-0.75, -2}", "f32[1,2] {-3, -8}"}));
  EXPECT_EQ(run("%a: i32[] = {1}, %b: i32[2] = {2, 3}", "%x, %y, %z = acme.RunningSums %a, %b, %b"),
            (Strings{"i32[] {1}", "i32[2] {3, 4}", "i32[2] {5, 7}"}));
  EXPECT_EQ(run("%a: u8[2] = {7, 9}", "%x, %y = acme.Rows %a"), (Strings{"u8[1] {7}", "u8[1] {9}"}));
}

TEST(Composites, EvaluateAsTheirBodies) {
  constexpr int kUses = 12;
  Random random(1);
  int hidden = 0;
  int hidden_and_expanded = 0;
  for (const Op* op : acme_ops().all()) {
    for (int i = 0; op->composite && i < kUses; ++i) {
      std::string fault;
      const std::optional<CompositeUse> use = draw_use(*op, random, &fault);
      ASSERT_TRUE(use) << op->name << ": " << fault;
      const bool hides_sizes = i % 3 == 0;
      const auto [program, inputs] = program_with(*use, random, hides_sizes);
      SCOPED_TRACE(to_text(program));
      const Evaluation whole = evaluate(program, inputs);
      ASSERT_TRUE(whole.done()) << whole.message;
      hidden += hides_sizes ? 1 : 0;
      Module body;
      try {
        body = all_expanded(program);
      } catch (const Unsupported&) {
        ASSERT_TRUE(hides_sizes);
        continue;
      }
      hidden_and_expanded += hides_sizes ? 1 : 0;
      for_each_binding(body, [](const Binding& binding) { EXPECT_FALSE(binding.op->composite); });
      EXPECT_TRUE(evaluate(body, inputs).tensors() == whole.tensors());
      const Evaluation bounds = evaluate(program, inputs, {.arithmetic = {.bounds = Numerics::Rounding}});
      ASSERT_TRUE(bounds.done()) << bounds.message;
      for (size_t k = 0; k < bounds.results.size(); ++k)
        EXPECT_EQ(compare_within_bounds(bounds.results[k].array(), whole.tensors()[k]).differing, 0);
    }
  }
  EXPECT_GT(hidden_and_expanded, hidden * 2 / 3);
}

TEST(Composites, AreExpandedOnlyWhereSelected) {
  const Module program = checked(acme_program("%x: f32[2,2]", "%y = acme.Dense %x, %x"));
  EXPECT_TRUE(expand_composites(program, [](const Function&, const Binding&) { return false; }).is_copy_of(program));
  EXPECT_THAT(to_text(expand_custom_ops(program)), HasSubstr("%y: f32[2,2] = LeakyRelu %0, alpha=0"));
  EXPECT_THAT(to_text(program), HasSubstr("= acme.Dense %x, %x"));
}

TEST(Composites, AreGeneratedAndTheirBodiesPlanted) {
  const Generator generator({}, acme_ops());
  Random random(1);
  for (const char* name : {"acme.Dense", "acme.Fold", "acme.RunningSums", "acme.Rows"}) {
    bool is_made = false;
    for (int i = 0; i < 20 && !is_made; ++i) {
      const Case made = generator.generate(random, Recipe{.ops = 4, .hint = name});
      for_each_binding(made.program, [&](const Binding& binding) { is_made |= binding.is(name); });
    }
    EXPECT_TRUE(is_made) << name;
  }
  const std::vector<Pattern> patterns = body_patterns(*acme_ops().find("acme.Dense"));
  ASSERT_GE(patterns.size(), 2);
  for (const Pattern& pattern : patterns) {
    const std::string text = to_text(generator.generate(random, Recipe{.pattern = &pattern, .plain = true}).program);
    EXPECT_THAT(text, testing::AllOf(HasSubstr("MatMul"), HasSubstr("LeakyRelu"), testing::Not(HasSubstr("acme"))));
  }
}

TEST(Composites, AreReadWithAByteOrderMarkAndAnyLineEnds) {
  OpRegistry ops = standard_ops();
  const auto added = load_ops(
      "\xEF\xBB\xBFirvet 1\r\n# Twice.\r\nop a.b.Twice(%x: f32[N]) -> (f32) {\r\n  return (Add %x, %x)\r\n}\r\n", "f",
      ops);
  ASSERT_EQ(added.size(), 1);
  EXPECT_EQ(added[0], ops.find("a.b.Twice"));
  EXPECT_EQ(added[0]->domain(), "a.b");
  EXPECT_TRUE(is_custom(*added[0]));
}

TEST(Composites, AreRefusedWithThePlaceOfTheFault) {
  const std::string head = "op F(%x: f32) -> (f32) {\n";
  const std::pair<std::string, const char*> faults[] = {
      {"", "f:1:1: expected 'op'"},
      {head + "return (F %x) }", "f:2:9: F uses itself"},
      {head + "return (G %x) }\nop G(%x: f32) -> (f32) { return (F %x) }", "f:2:9: G is defined below"},
      {head + "return (Rellu %x) }", "f:2:9: unknown operator Rellu; did you mean 'Relu'?"},
      {head + "return %y }", "f:2:8: %y is not defined here"},
      {head + "return %x, %x }", "f:2:8: the signature has 1 results, but this gives 2"},
      {head + "return (Add %x) }", "f:2:9: Add needs its operand B"},
      {head + "return (Add %x, {alpha}) }", "f:2:18: nothing here is named alpha"},
      {head + "return (Dropout %x) }", "f:2:9: a body has only tensor operators that draw no random numbers"},
      {head + "return %x... }", "f:2:8: %x is not a list"},
      {head + "when 1 { } return %x }", "f:2:6: expected a condition"},
      {head + "return (Not %x) }", "f:1:4: found no operands that F accepts; at the last try, Not in its body"},
      {head + "return (IsNaN %x) }", "which is stated as f32[*]"},
      {head + "for i below 9000000000 { } return %x }", "over the limit"},
      {head + "return %x }\n" + head + "return %x }", "f:3:4: there is already an operator named F"},
      {"op Relu(%x: f32) -> (f32) { return %x }", "f:1:4: there is already an operator named Relu"},
      {"op F(%x: real) -> (f32) { return %x }", "f:1:10: expected a dtype"},
      {"op F(%x?: f32) -> (f32) { return %x }", "f:1:5: an operator has a first operand"},
      {"op F(%x...: f32, %y: f32) -> (f32) { return %y }", "f:1:18: only the last operand may be variadic"},
      {"op F(%x: f32, a: int, %y: f32) -> (f32) { return %y }", "f:1:23: operands come before attributes"},
      {"op F(%x: f32[a..., b...]) -> (f32) { return %x }", "f:1:13: a stated shape has at most one list"},
  };
  for (const auto& [text, message] : faults) {
    OpRegistry ops = standard_ops();
    EXPECT_THAT([&] { load_ops(text, "f", ops); }, ThrowsMessage<InputError>(HasSubstr(message))) << text;
    EXPECT_EQ(ops.all(), standard_ops().all());
  }
}

TEST(Composites, SurviveAFileThatIsCutOrSpoiled) {
  Random random(1);
  int loaded = 0;
  for (int i = 0; i < 300; ++i) {
    std::string text(kAcmeOps);
    text.replace(random.index(text.size()), random.pick<size_t>({0, 1, 3, 8, SIZE_MAX}),
                 random.pick({"", "", "...", "?", "-", "_", "%x", "[0]", "0", ","}));
    OpRegistry ops = standard_ops();
    try {
      load_ops(text, "f", ops);
      ++loaded;
    } catch (const InputError& error) {
      EXPECT_THAT(error.what(), testing::StartsWith("f:"));
    }
  }
  EXPECT_GT(loaded, 5);
  EXPECT_LT(loaded, 150);
}

}  // namespace
}  // namespace irvet::test
