#include "passes/builtin/to_mixed_precision.h"
#include "tests/passes/support.h"
#include "verifier/eval/evaluate.h"

namespace irvet {
namespace {

using testing::HasSubstr;

/// TVM's `while_loop`: a let that binds a recursive function, which appends a row to its state in each of up to ten
/// steps.
Module while_loop(std::string_view dtype) {
  return parse_checked(fmt::format(R"(func @main(%start: {0}[]) {{
    %while = let {{
      %self: fn({0}[], {0}[?,1]) -> ({0}[], {0}[?,1]) = lambda (%i: {0}[], %state: {0}[?,1]) {{
        %ten = const {0}[] {{10}}
        %more = Less %i, %ten
        %last, %rows = if %more {{
          %shape = const i64[2] {{1, 1}}
          %row = Reshape %i, %shape
          %grown = Concat %state, %row, axis=0
          %one = const {0}[] {{1}}
          %next = Add %i, %one
          %a, %b = apply %self, %next, %grown
          yield %a, %b
        }} {{
          yield %i, %state
        }}
        yield %last, %rows
      }}
      yield %self
    }}
    %first = const {0}[1,1] {{0}}
    %end, %result = apply %while, %start, %first
    return %result
  }})",
                                   dtype));
}

int count_in(const Module& module, std::string_view op, DType dtype) {
  int count = 0;
  for (const auto& function : module.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      count += binding.is(op) && function->type(binding.operand(0)).dtype() == dtype ? 1 : 0;
    });
  }
  return count;
}

class MixedPrecisionIn : public testing::TestWithParam<DType> {
 protected:
  PassPtr pass_ = to_mixed_precision_pass({.low = GetParam()});
};
INSTANTIATE_TEST_SUITE_P(Low, MixedPrecisionIn, testing::Values(DType::F16, DType::BF16));

TEST_P(MixedPrecisionIn, LeavesTheIntegerWhileLoopAsItIs) {
  const Module before = while_loop("i32");
  const Module after = (*pass_)(before);
  EXPECT_TRUE(structurally_equal(before, after));
  const Tensor rows = evaluate(after, {Tensor::scalar(DType::I32, 7)}).tensors().front();
  EXPECT_EQ(rows, Tensor::from_ints(DType::I32, {4, 1}, Sizes{0, 7, 8, 9}));
}

TEST_P(MixedPrecisionIn, NarrowsTheFloatWhileLoopWithinBudget) {
  const PipelineOutcome outcome = test_pipeline({pass_}, while_loop("f32"), {{Tensor::scalar(DType::F32, 7.51)}});
  ASSERT_EQ(outcome.judgement.verdict, Verdict::Tested) << outcome.judgement.detail;
  EXPECT_EQ(outcome.judgement.decided, 4);
  EXPECT_EQ(count_in(*outcome.after, "Add", GetParam()), 1);
  EXPECT_EQ(count_in(*outcome.after, "Concat", GetParam()), 1);
}

TEST_P(MixedPrecisionIn, IsRightAcrossBranchesLoopsClosuresAndData) {
  const Module after = tested({pass_}, parse_checked(R"(
    data Box { Full(f32[2,2]) }
    func @square(%m: f32[2,2]) -> (f32[2,2]) {
      %s = MatMul %m, %m
      return %s
    }
    func @main(%x: f32[2,2], %c: bool[]) {
      %a = if %c {
        %p = MatMul %x, %x
        yield %p
      } {
        %t = Sin %x
        yield %t
      }
      %f = lambda (%v: f32[2,2]) {
        %q = MatMul %v, %x
        yield %q
      }
      %two = const i64[] {2}
      %b = loop %two, _, %a (%i, %go, %state) {
        %r = apply %f, %state
        %n = Tanh %r
        yield %go, %n
      }
      %called = call %b, callee="square"
      %box = construct %called, constructor="Full"
      %y = match %box, cases=["Full"] (%field) {
        %u = MatMul %field, %x
        %seen = debug %u, label="u"
        yield %seen
      }
      return %y
    })"));
  EXPECT_EQ(count_in(after, "MatMul", GetParam()), 4);
}

Module dense() {
  return parse_checked(R"(func @main(%x: f32[2,2]) {
    %w = const f32[2,2] {1, 2, 3, 4}
    %a = MatMul %x, %w
    %b = MatMul %a, %x
    %r = Relu %b
    %s = Softmax %r
    %n = Neg %s
    return %r, %n
  })");
}

Module dense_with(const Strings& settings) {
  PassContext context({.config = parse_config(settings, config_keys())});
  return tested({to_mixed_precision_pass()}, dense(), {.context = &context});
}

TEST(MixedPrecision, SharesCastsAndFollowsOnlyWhatIsLow) {
  expect_program(dense_with({}), R"(func @main(%x: f32[2,2]) {
    %low = Cast %x, to=f16
    %w = const f16[2,2] {1, 2, 3, 4}
    %a = MatMul %low, %w
    %b = MatMul %a, %low
    %r = Relu %b
    %wide = Cast %r, to=f32
    %s = Softmax %wide
    %n = Neg %s
    return %wide, %n
  })");
}

TEST(MixedPrecision, TakesListsAccumulationAndOutputDtypeFromTheContext) {
  const Module relisted = dense_with({"to-mixed-precision.never=Relu", "to-mixed-precision.always=Neg,Softmax"});
  EXPECT_EQ(count_in(relisted, "Relu", DType::F32), 1);
  EXPECT_EQ(count_in(relisted, "Softmax", DType::F16), 1);

  const Module accumulating = dense_with({"to-mixed-precision.accumulate-in-f32=true"});
  EXPECT_EQ(count_in(accumulating, "MatMul", DType::F32), 2);
  EXPECT_EQ(count_in(accumulating, "Relu", DType::F16), 1);

  const Module narrow = dense_with({"to-mixed-precision.keep-output-dtype=false"});
  EXPECT_EQ(narrow.main().type(narrow.main().body.results[0]).dtype(), DType::F16);
  EXPECT_EQ(narrow.main().type(narrow.main().body.results[1]).dtype(), DType::F32);
}

TEST(MixedPrecision, LeavesConstantsThatDoNotFitAndValuesThatGiveSizes) {
  const Module extreme = parse_checked(R"(func @main(%x: f32[2]) {
    %huge = const f32[] {70000}
    %tiny = const f32[] {1e-9}
    %a = Mul %x, %huge
    %b = Div %x, %tiny
    return %a, %b
  })");
  EXPECT_TRUE(structurally_equal(extreme, (*to_mixed_precision_pass())(extreme)));
  EXPECT_EQ(count_in((*to_mixed_precision_pass({.low = DType::BF16}))(extreme), "Div", DType::BF16), 1);

  const Module resized = (*to_mixed_precision_pass())(parse_checked(R"(func @main(%x: f32[2], %by: f32[1]) {
    %scales = Abs %by
    %y = Resize %x, _, %scales
    return %y
  })"));
  EXPECT_EQ(count_in(resized, "Abs", DType::F32), 1);
}

TEST(MixedPrecision, HasThreeModesForUnlistedOperators) {
  Strings warnings;
  const auto run = [&](MissingOps mode) {
    MixedPrecisionOptions options{.missing_ops = mode};
    options.lists.erase("MatMul");
    PassContext context({.warn = [&](const std::string& warning) { warnings.push_back(warning); }});
    return context.run(*to_mixed_precision_pass(options), dense());
  };
  EXPECT_THROW(run(MissingOps::Error), InputError);
  EXPECT_EQ(count_in(run(MissingOps::Ignore), "MatMul", DType::F16), 2);
  EXPECT_TRUE(warnings.empty());
  run(MissingOps::Warn);
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("MatMul (2)")));
  EXPECT_THROW(to_mixed_precision_pass({.low = DType::I8}), InputError);
}

TEST(MixedPrecision, ListsEveryPrimitiveThatTakesF32) {
  const NarrowingLists lists = default_narrowing_lists();
  for (const Op* op : standard_ops().all()) {
    const auto takes_f32 = [](const OperandSpec& operand) {
      return operand.dtypes.contains(DType::F32) && !operand.steers;
    };
    if (op->kind != OpKind::Tensor || op->composite || std::ranges::none_of(op->operands, takes_f32)) continue;
    EXPECT_TRUE(lists.contains(op->name)) << op->name;
  }
}

}  // namespace
}  // namespace irvet
