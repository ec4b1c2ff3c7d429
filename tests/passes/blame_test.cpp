#include "generators/generator.h"
#include "passes/builtin/to_mixed_precision.h"
#include "tests/passes/support.h"

namespace irvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Module chain() {
  return parse_checked(R"(func @main(%x: f32[8]) {
    %three = const f32[] {3.3}
    %a = Mul %x, %three
    %b = Neg %a
    return %b
  })");
}

Module branching() {
  return parse_checked(R"(func @main(%x: f32[2], %c: bool[]) {
    %y = if %c {
      %n = Neg %x
      yield %n
    } {
      yield %x
    }
    return %y
  })");
}

PassPtr replacing(std::string name, std::string op, std::function<Var(Rewriter&, const Binding&)> by,
                  Contract contract = {}) {
  const Rewriter::Rule rule = [=](Rewriter& rewriter, const Binding& binding) -> std::optional<Vars> {
    if (!binding.is(op)) return std::nullopt;
    return Vars{by(rewriter, binding)};
  };
  return module_pass(
      std::move(name), [=](const Module& module, PassContext&) { return rewrite(module, rule); }, std::move(contract));
}

PassPtr drop_neg() {
  return replacing("drop-neg", "Neg", [](Rewriter&, const Binding& neg) { return neg.operand(0); });
}

/// Right, but it nests the program's expressions.
PassPtr nesting(Contract contract) {
  return module_pass(
      "nest", [](const Module& module, PassContext& context) { return from_anf_pass()->transform(module, context); },
      std::move(contract));
}

template <class Exception>
PassPtr throwing(Exception exception) {
  return module_pass("throws", [=](const Module&, PassContext&) -> Module { throw exception; });
}

void expect_blame(const PipelineOutcome& outcome, Culprit culprit, const Strings& blamed, std::string_view property) {
  EXPECT_EQ(outcome.culprit, culprit) << outcome.judgement.detail;
  EXPECT_EQ(outcome.blamed, blamed);
  EXPECT_EQ(outcome.judgement.property, property);
  EXPECT_EQ(outcome.judgement.verdict, culprit == Culprit::Input ? Verdict::Skipped : Verdict::Violated);
}

TEST(Blame, ANeedThatTheInputFailsIsTheInputsFault) {
  expect_blame(test_on({dce_pass(), quantize_pass()}, branching()), Culprit::Input, {}, "no-control-flow");
}

TEST(Blame, ANeedThatAPassBrokeAgainstItsContractIsThatPassesFault) {
  const PassPtr liar = nesting({.preserves = conditions({"a-normal-form"})});
  expect_blame(test_on({liar, cse_pass(), fuse_ops_pass()}, chain()), Culprit::Pass, {"nest"}, "a-normal-form");
}

TEST(Blame, ANeedThatFailsThoughEveryContractHeldIsTheOrdersFault) {
  expect_blame(test_on({nesting({}), cse_pass(), fuse_ops_pass()}, chain()), Culprit::Order, {"nest", "fuse-ops"},
               "a-normal-form");
}

TEST(Blame, ANeedThatWasEnsuredAndThenLostIsTheOrdersFault) {
  const Module nested = (*from_anf_pass())(chain());
  expect_blame(test_on({to_anf_pass(), from_anf_pass(), fuse_ops_pass()}, nested), Culprit::Order,
               {"from-anf", "fuse-ops"}, "a-normal-form");
}

TEST(Blame, APassThatCrashesHangsOrBreaksAPropertyIsAtFault) {
  expect_blame(test_on({dce_pass(), throwing(std::out_of_range("no such operand"))}, chain()), Culprit::Pass,
               {"throws"}, "no-crash");
  expect_blame(test_on({throwing(42)}, chain()), Culprit::Pass, {"throws"}, "no-crash");
  expect_blame(test_on({throwing(PassFailure("terminates", "it took 5 s"))}, chain()), Culprit::Pass, {"throws"},
               "terminates");
  expect_blame(test_on({drop_neg()}, chain()), Culprit::Pass, {"drop-neg"}, "same-values");
  const PassPtr idle = identity_pass("idle", {.ensures = conditions({"no-control-flow"})});
  expect_blame(test_on({idle}, branching()), Culprit::Pass, {"idle"}, "no-control-flow");
}

TEST(Blame, TheShortestPrefixThatDriftsIsAtFault) {
  // Each step is worth less than one rounding to f16.
  const auto nudge = [](Rewriter& rewriter, const Binding& constant) {
    return rewriter.scalar(DType::F32, constant.attr<Tensor>("value").as_double(0) * 1.0004);
  };
  const Passes pipeline(40, replacing("nudge", "const", nudge, {.numerics = Numerics::F16}));
  const PipelineOutcome outcome = test_on(pipeline, chain());
  ASSERT_EQ(outcome.culprit, Culprit::Drift) << outcome.judgement.detail;
  EXPECT_EQ(outcome.judgement.property, "same-values");
  ASSERT_LT(outcome.blamed.size(), pipeline.size());
  EXPECT_FALSE(test_on(Passes(outcome.blamed.size() - 1, pipeline.front()), chain()).judgement.violated());
}

TEST(Blame, DroppingADefaultThatAnEarlierPassLeftUnusedIsNoDrift) {
  const Module program = parse_checked("func @main(%x: f32[], %w: f32[] = {1}) { %y = Shape %w  return %x, %y }");
  const PassPtr drop = module_pass("drop", [](const Module& module, PassContext&) {
    Function main = module.main();
    main.body.params.pop_back();
    return Module(main);
  });
  const PipelineOutcome outcome =
      test_pipeline({fold_constants_pass(), drop}, program, {{Tensor::scalar(DType::F32, 2)}});
  EXPECT_EQ(outcome.judgement.verdict, Verdict::Tested) << outcome.judgement.detail;
}

TEST(Blame, AFaultyPassInTheMiddleIsBlamedThoughTheLastOneFails) {
  const PassPtr widen = replacing("widen", "Neg", [](Rewriter& rewriter, const Binding& neg) {
    return rewriter.emit("Cast", {rewriter.emit("Neg", neg.operands)}, {{"to", DType::F64}});
  });
  const PassPtr codegen = module_pass("codegen", [](const Module& module, PassContext&) {
    if (module.main().type(module.main().body.results[0]).dtype() != DType::F32) throw std::runtime_error("no kernel");
    return module;
  });
  const Passes pipeline{cse_pass(), widen, dce_pass(), codegen};
  EXPECT_THROW((*sequential("all", pipeline))(chain()), std::runtime_error);
  const PipelineOutcome outcome = test_on(pipeline, chain());
  expect_blame(outcome, Culprit::Pass, {"widen"}, "same-dtypes");
  EXPECT_EQ(outcome.runs.size(), 2);
}

TEST(Blame, AGapOfOursIsNobodysFault) {
  const PipelineOutcome skipped = test_on({throwing(Unsupported("not modelled"))}, chain());
  EXPECT_EQ(skipped.judgement.verdict, Verdict::Skipped);
  EXPECT_EQ(skipped.culprit, Culprit::None);

  struct Foreign : Pass {
    using Pass::Pass;
    bool is_foreign() const override { return true; }
    Module transform(const Module&, PassContext&) const override { throw InternalError("our exporter broke"); }
  };
  const PassPtr foreign = std::make_shared<Foreign>(PassInfo{.name = "foreign"});
  EXPECT_EQ(test_on({foreign}, chain()).judgement.verdict, Verdict::ToolError);
}

TEST(Blame, ANeedThatIsNotKnownDoesNotHold) {
  const Condition open{.name = "open", .check = [](const Module&) { return Holds{Verdict::Inconclusive}; }};
  EXPECT_EQ(test_on({identity_pass("p", {.needs = {open}})}, chain()).judgement.verdict, Verdict::Inconclusive);
  EXPECT_EQ(test_on({identity_pass("p", {.ensures = {open}})}, chain()).judgement.verdict, Verdict::Inconclusive);
}

/// Wraps each Neg in as many Identities as `count` says.
PassPtr padding(std::function<int()> count, Contract contract = {}) {
  const auto pad = [count](Rewriter& rewriter, const Binding& neg) {
    Var result = rewriter.emit("Neg", neg.operands);
    for (int left = count(); left > 0; --left) result = rewriter.emit("Identity", {result});
    return result;
  };
  return replacing("pad", "Neg", pad, std::move(contract));
}

TEST(Blame, RunsAPassAgainForDeterminismAndIdempotence) {
  int runs = 0;
  const PassPtr moody = padding([&] { return ++runs; });
  expect_blame(test_on({moody}, chain()), Culprit::Pass, {"pad"}, "deterministic");
  tested({moody}, chain(), {.waived = {"deterministic"}});

  tested({padding([] { return 1; })}, chain());
  expect_blame(test_on({padding([] { return 1; }, {.idempotent = true})}, chain()), Culprit::Pass, {"pad"},
               "idempotent");
}

TEST(Blame, ASequentialIsBlamedPassByPassAndForItsOwnContract) {
  const PipelineOutcome inner =
      test_on({sequential("outer", {cse_pass(), sequential("inner", {drop_neg()})})}, chain());
  expect_blame(inner, Culprit::Pass, {"drop-neg"}, "same-values");
  EXPECT_EQ(inner.runs.size(), 2);

  const Contract flattens{.ensures = conditions({"no-control-flow"})};
  expect_blame(test_on({sequential("s", {dce_pass()}, flattens)}, branching()), Culprit::Pass, {"s"},
               "no-control-flow");
  const Contract flat{.needs = conditions({"no-control-flow"})};
  expect_blame(test_on({sequential("s", {dce_pass()}, flat)}, branching()), Culprit::Input, {}, "no-control-flow");

  const Passes narrowing{to_mixed_precision_pass()};
  tested({sequential("s", narrowing)}, chain());
  expect_blame(test_on({sequential("s", narrowing, Contract())}, chain()), Culprit::Pass, {"s"}, "same-values");
}

TEST(Blame, APlainRunChecksContractsButNotValues) {
  EXPECT_EQ(count_of((*drop_neg())(chain()), "Neg"), 0);
  try {
    (*sequential("s", {from_anf_pass(), fuse_ops_pass()}))(chain());
    FAIL() << "the need was not checked";
  } catch (const PipelineFailure& failure) {
    EXPECT_EQ(culprit_text(failure.outcome), "the order of from-anf, fuse-ops");
  }
  const PassPtr breaker =
      replacing("breaker", "Neg", [](Rewriter& rewriter, const Binding&) { return rewriter.new_var(); });
  EXPECT_THROW((*breaker)(chain()), PipelineFailure);
}

TEST(Order, AcceptsNeedsThatAreEnsuredAndPreserved) {
  EXPECT_EQ(check_order({from_anf_pass(), to_anf_pass(), cse_pass(), fuse_ops_pass()}), std::nullopt);
  EXPECT_EQ(check_order({cse_pass(), quantize_pass()}), std::nullopt);
  EXPECT_EQ(check_order(default_pipeline()), std::nullopt);
  const Contract flattens{.ensures = conditions({"a-normal-form"})};
  EXPECT_EQ(check_order({sequential("s", {identity_pass("p")}, flattens), fuse_ops_pass()}), std::nullopt);
  const Contract keeps{.preserves = conditions({"a-normal-form"})};
  EXPECT_EQ(check_order({sequential("s", {identity_pass("p")}, keeps), fuse_ops_pass()}), std::nullopt);
}

TEST(Order, SuggestsAnOrderThatWorks) {
  EXPECT_EQ(check_order({to_anf_pass(), from_anf_pass(), fuse_ops_pass()}),
            "fuse-ops needs a-normal-form, which from-anf before it does not preserve; "
            "this order works: to-anf,fuse-ops,from-anf");
  const Module nested = (*from_anf_pass())(chain());
  EXPECT_THAT(*check_order({cse_pass(), fuse_ops_pass()}, PassContext(), &nested),
              HasSubstr("works: cse,to-anf,fuse-ops"));
  const Module with_if = branching();
  EXPECT_EQ(check_order({quantize_pass()}, PassContext(), &with_if),
            "quantize needs no-control-flow, which the input lacks and no earlier pass ensures");
}

TEST(Needs, SteerTheGeneratorUnlessAnEarlierPassEnsuresThem) {
  EXPECT_THAT(input_constraints({fuse_ops_pass()}).forbidden, ElementsAre(Feature::Lets));
  EXPECT_TRUE(input_constraints({to_anf_pass(), fuse_ops_pass()}).forbidden.empty());

  for (const Condition& need : named_conditions()) {
    const Generator generator(input_constraints({identity_pass("p", {.needs = {need}})}));
    const Generator unsteered;
    int unsteered_failures = 0;
    Random random(1);
    for (int i = 0; i < 400; ++i) {
      const Module program = generator.generate(random, 0, 0).program;
      ASSERT_EQ(need.check(program).verdict, Verdict::Proved) << need.name << "\n" << to_text(program);
      unsteered_failures += need.check(unsteered.generate(random, 0, 0).program).verdict == Verdict::Violated ? 1 : 0;
    }
    EXPECT_GT(unsteered_failures, 0) << need.name;
  }
}

TEST(Needs, APredicateFiltersAndContradictionsAreRefused) {
  const Condition small = predicate("small", [](const Module& module) { return count_ops(module) < 2; });
  const Constraints constraints = input_constraints({identity_pass("p", {.needs = {small}})});
  ASSERT_EQ(constraints.filters.size(), 1);
  EXPECT_FALSE(constraints.filters.front()(chain()));

  const auto only = [](DType dtype) {
    return Condition{.name = std::string(to_text(dtype)),
                     .steer = [=](Constraints& c) { c.dtypes = c.dtypes & DTypeSet{dtype}; }};
  };
  EXPECT_THROW(input_constraints({identity_pass("p", {.needs = {only(DType::F16), only(DType::F32)}})}), InputError);
  EXPECT_THAT([] { condition("no-controlflow"); }, testing::ThrowsMessage<InputError>(HasSubstr("'no-control-flow'")));
}

}  // namespace
}  // namespace irvet
