#include <algorithm>

#include "families/onnx/family.h"
#include "families/onnx/onnx.h"
#include "properties/judge.h"
#include "tests/laws/law.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/builder.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// A pair that cannot be decided is discarded.
void assert_same_meaning(const Case& drawn, const Module& other, Numerics numerics) {
  const Judgement judgement = judge_pair(drawn.program, other, drawn.inputs, {.numerics = numerics}).judgement;
  if (judgement.verdict >= Verdict::ToolError)
    RC_FAIL(fmt::format("{}: {}\n{}", judgement.property, judgement.detail, to_text(other)));
  RC_PRE(judgement.held());
}

/// What irvet says that it cannot express is discarded.
template <class Work>
auto if_supported(const Work& work) {
  try {
    return work();
  } catch (const Unsupported& gap) {
    RC_DISCARD(gap.what());
  }
}

TEST(Judge, ProvesAProgramAgainstItself) {
  expect_law(500, [](const Case& drawn) {
    const PairJudgement pair = judge_pair(drawn.program, parse_module(to_text(drawn.program)), drawn.inputs);
    RC_ASSERT(to_text(pair.judgement.verdict) == "proved");
    RC_ASSERT_FALSE(pair.changed);
  });
}

// The copies keep the judge from seeing that the programs are one, so it has to compare shapes and values.
TEST(Judge, NeverConvictsAProgramWhoseResultsAreCopied) {
  expect_law(500, [](const Case& drawn) {
    Function main = drawn.program.main();
    for (Var& result : main.body.results) {
      if (!main.type(result).is_tensor()) continue;
      Binding copy{standard_op("Identity"), {result}};
      infer_binding(drawn.program, main, copy);
      result = main.body.bindings.emplace_back(std::move(copy)).result();
    }
    assert_same_meaning(drawn, drawn.program.with_function(std::move(main)), Numerics::Exact);
  });
}

Module valid_import(const std::string& bytes) {
  const auto imported = import_onnx(bytes);
  if (imported.error) RC_FAIL(to_text(*imported.error));
  return checked(imported.module);
}

TEST(Onnx, LiftingWhatWasLoweredKeepsTheMeaningInEverySpelling) {
  const rc::Gen<Case> cases = arbitrary_cases(Generator(constraints_of(onnx_family().language())));
  expect_law(1'200, [&] {
    const Case drawn = *cases;
    const std::string bytes = if_supported([&] { return export_onnx(drawn.program, onnx_spelling(drawn.spelling)); });
    const Module lifted = valid_import(bytes);

    // The first trip may add an Identity or copy a constant. After it the text form and ONNX lose nothing.
    const Module from_text = parse_checked(to_text(lifted));
    RC_ASSERT(structurally_equal(lifted, from_text));
    RC_ASSERT(hash_dataflow(valid_import(export_onnx(from_text, import_onnx(bytes).spelling))) ==
              hash_dataflow(lifted));
    assert_same_meaning(drawn, lifted, Numerics::Exact);
  });
}

/// One use of a standard composite, on parameters wherever the elements are free.
rc::Shrinkable<Case> use_of_a_composite(const rc::Random& source, int /*size*/) {
  std::vector<const Op*> composites;
  std::ranges::copy_if(standard_ops().all(), std::back_inserter(composites),
                       [](const Op* op) { return op->composite != nullptr; });
  Random random(rc::Random(source).next());
  std::optional<CompositeUse> use;
  while (!use) use = draw_use(*random.pick(composites), random);

  Builder builder;
  Binding binding{.op = use->binding.op, .attrs = use->binding.attrs};
  for (const Type& type : use->operands) {
    Var& operand = binding.operands.emplace_back();
    if (!type.is_none()) operand = type.constant() ? builder.constant(*type.constant()) : builder.param(type);
  }
  while (binding.results.size() < use->binding.results.size()) binding.results.push_back(builder.new_var());
  const Vars results = builder.emit(std::move(binding));
  const Module program = checked(Module(builder.finish(results)));
  return shrinkable_case({program, generate_inputs(program, random, 2)});
}

TEST(Composites, MeanWhatTheirBodiesDo) {
  expect_law(500, [] {
    const Case drawn = *rc::Gen<Case>(use_of_a_composite);
    const Module bodies =
        if_supported([&] { return expand_composites(drawn.program, [](auto&, auto&) { return true; }); });
    for_each_binding(bodies, [](const Binding& binding) { RC_ASSERT(!binding.op->composite); });
    assert_same_meaning(drawn, bodies, Numerics::Rounding);
  });
}

}  // namespace
}  // namespace irvet
