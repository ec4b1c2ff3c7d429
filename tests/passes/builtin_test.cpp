#include "generators/generator.h"
#include "tests/passes/support.h"
#include "verifier/eval/evaluate.h"

namespace irvet {
namespace {

Module after(const PassPtr& pass, std::string_view program) { return tested({pass}, parse_checked(program)); }

void expect_unchanged(const PassPtr& pass, std::string_view program) {
  expect_program((*pass)(parse_checked(program)), program);
}

constexpr std::string_view kEffects = R"(
  func @log(%v: f32[]) {
    %seen = debug %v, label="log"
    return %seen
  }
  func @main(%x: f32[]) {
    %one = const f32[] {1}
    %a = debug %one, label="twice"
    %b = debug %one, label="twice"
    %c = call %x, callee="log"
    %d = call %x, callee="log"
    return %x
  })";

TEST(Builtin, EffectsAreNeitherDroppedMergedNorFolded) {
  for (const PassPtr& pass : {dce_pass(), cse_pass(), fold_constants_pass(), fuse_ops_pass()})
    expect_unchanged(pass, kEffects);
  EXPECT_EQ(count_of(after(inline_pass(), kEffects), "debug"), 4);
}

TEST(Dce, RemovesFunctionsThatOnlyDeadCodeReaches) {
  expect_program(after(dce_pass(), R"(
    func @f(%v: f32[]) {
      return %v
    }
    func @main(%x: f32[]) {
      %a = call %x, callee="f"
      %spin: fn() -> (f32[]) = lambda {
        %again = apply %spin
        yield %again
      }
      return %x
    })"),
                 "func @main(%x: f32[]) {\n return %x\n}");
}

TEST(Cse, SharesWithEnclosingBlocksOnly) {
  const Module merged = after(cse_pass(), R"(func @main(%x: f32[2], %c: bool[]) {
    %outer = Neg %x
    %y, %z = if %c {
      %a = Neg %x
      %b = Abs %x
      yield %a, %b
    } {
      %d = Abs %x
      yield %outer, %d
    }
    %e = Abs %x
    return %y, %z, %e
  })");
  EXPECT_EQ(count_of(merged, "Neg"), 1);
  EXPECT_EQ(count_of(merged, "Abs"), 3);
}

TEST(FoldConstants, FoldsShapesAndBranchesButNotDefaults) {
  expect_program(after(fold_constants_pass(), R"(func @main(%x: f32[3], %d: f32[] = {2}) {
    %size = Size %x
    %two = const i64[] {2}
    %c = Less %two, %size
    %y = if %c {
      %n = Neg %d
      yield %n
    } {
      yield %d
    }
    return %y
  })"),
                 "func @main(%x: f32[3], %d: f32[] = {2}) {\n %n = Neg %d\n return %n\n}");
}

TEST(FoldConstants, LeavesWhatIsLargeOrWouldFail) {
  constexpr std::string_view kLarge = R"(func @main() {
    %shape = const i64[1] {2000}
    %y = ConstantOfShape %shape
    return %y
  })";
  expect_unchanged(fold_constants_pass(), kLarge);
  PassContext generous({.config = {{"fold-constants.max-elements", int64_t{2000}}}});
  EXPECT_EQ(count_ops(generous.run(*fold_constants_pass(), parse_checked(kLarge))), 0);

  expect_unchanged(fold_constants_pass(), R"(func @main(%x: f32[4], %c: bool[]) {
    %three = const f32[1] {3}
    %shape = Cast %three, to=i64
    %y = if %c {
      %never = Reshape %x, %shape
      yield %never
    } {
      yield %x
    }
    return %y
  })");
}

TEST(FoldBatchnorm, FoldsIntoGroupedConvolutionsAndKeepsSharedWeights) {
  const Module folded = after(fold_batchnorm_pass(), R"(func @main(%x: f32[1,4,3]) {
    %w = const f32[4,2,1] {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8}
    %p = const f32[4] {0.3, 1.7, 2.1, 0.9}
    %q = const f32[4] {-1.1, 0.2, 3.3, -0.4}
    %a = Conv %x, %w, %q, group=2
    %b = BatchNormalization %a, %q, %p, %q, %p
    %c = ConvTranspose %x, %w, group=2
    %d = BatchNormalization %c, %q, %p, %q, %p
    %e = Conv %x, %w, group=2
    %f = BatchNormalization %e, %q, %p, %q, %p
    return %b, %d, %e, %f
  })");
  EXPECT_EQ(count_of(folded, "BatchNormalization"), 0);
  EXPECT_EQ(count_of(folded, "Mul"), 1);
}

std::string padded(std::string_view pads, std::string_view fill, std::string_view reader) {
  return fmt::format(R"(func @main(%x: f32[1,1,5]) {{
    %w = const f32[1,1,3] {{1, 2, 3}}
    %pads = const i64[6] {{{}}}
    %fill = const f32[] {{{}}}
    %p = Pad %x, %pads, %fill
    %y = {}
    return %y
  }})",
                     pads, fill, reader);
}

TEST(FusePad, FusesOnlyPaddingThatTheOperatorCanDoItself) {
  constexpr std::string_view kBothEnds = "0, 0, 1, 0, 0, 1";
  for (const std::string& program :
       {padded(kBothEnds, "0", "Conv %p, %w, pads=[1,0]"), padded(kBothEnds, "0", "AveragePool %p, kernel_shape=[3]"),
        padded(kBothEnds, "-inf", "MaxPool %p, kernel_shape=[3]")}) {
    EXPECT_EQ(count_of(after(fuse_pad_pass(), program), "Pad"), 0) << program;
  }
  expect_unchanged(fuse_pad_pass(), padded(kBothEnds, "1", "Conv %p, %w"));
  expect_unchanged(fuse_pad_pass(), padded(kBothEnds, "0", "Conv %p, %w, auto_pad=\"SAME_UPPER\""));
  expect_unchanged(fuse_pad_pass(), padded(kBothEnds, "0", "MaxPool %p, kernel_shape=[3]"));
  expect_unchanged(fuse_pad_pass(), padded(kBothEnds, "0", "AveragePool %p, kernel_shape=[3], pads=[1,0]"));
  expect_unchanged(fuse_pad_pass(), padded("0, 0, -1, 0, 0, 0", "0", "Conv %p, %w"));
  expect_unchanged(fuse_pad_pass(), padded("1, 0, 0, 0, 0, 0", "0", "Conv %p, %w"));
}

constexpr std::string_view kClosures = R"(func @main(%x: f32[2,3], %y: f32[3,2]) {
    %shape = const i64[2] {3, 2}
    %outer = lambda (%v: f32[2,3]) {
      %inner = lambda {
        %r = Reshape %v, %shape
        %s = Add %r, %y
        yield %s
      }
      yield %inner
    }
    %f = apply %outer, %x
    %z = apply %f
    return %z
  })";

TEST(Inline, SeesThroughLambdasAndTheirLiftedClosures) {
  const Module lifted = after(lift_lambdas_pass(), kClosures);
  EXPECT_EQ(lifted.functions().size(), 3);
  for (const Module& program : {parse_checked(kClosures), lifted})
    EXPECT_EQ(count_ops(tested({inline_pass()}, program)), 2);
}

TEST(LowerLoops, StacksItemsOfAnySizeEvenIfItNeverRuns) {
  const Module program = parse_checked(R"(func @main(%x: f32[N], %count: i64[]) {
    %grown, %stack = loop %count, _, %x (%i, %go, %state) {
      %longer = Concat %state, %x, axis=0
      %start = const i64[1] {1}
      %end = const i64[1] {9}
      %axis = const i64[1] {0}
      %step = const i64[1] {2}
      %item = Slice %x, %start, %end, %axis, %step
      yield %go, %longer, %item
    }
    return %grown, %stack
  })");
  const Module lowered = (*sequential("s", {lower_loops_pass(), lift_lambdas_pass()}))(program);
  for (const int64_t size : {0, 1, 4, 7, 12}) {
    for (const double count : {-1, 0, 1, 3}) {
      const Inputs inputs{Tensor::filled(DType::F32, {size}, 2), Tensor::scalar(DType::I64, count)};
      EXPECT_EQ(evaluate(lowered, inputs).tensors(), evaluate(program, inputs).tensors()) << size << " " << count;
    }
  }
}

TEST(LowerLoops, MakesATailCall) {
  const Module lowered = (*lower_loops_pass())(parse_checked(R"(func @main(%count: i64[]) {
    %last = loop %count, _, %count (%i, %go, %state) {
      yield %go, %i
    }
    return %last
  })"));
  const Evaluation run = evaluate(lowered, {Tensor::scalar(DType::I64, 100)}, {.max_call_depth = 2});
  ASSERT_TRUE(run.done()) << run.message;
  EXPECT_EQ(run.tensors().front().as_int(0), 99);
}

TEST(Anf, ToAnfUndoesFromAnf) {
  const Generator generator(
      input_constraints({identity_pass("p", {.needs = conditions({"a-normal-form", "no-dead-code"})})}));
  Random random(1);
  int nested_programs = 0;
  for (int i = 0; i < 200; ++i) {
    const Module program = generator.generate(random, 0, 0).program;
    const Module nested = (*from_anf_pass())(program);
    nested_programs += has_op(nested, OpKind::Let) ? 1 : 0;
    ASSERT_EQ(hash_dataflow((*to_anf_pass())(nested)), hash_dataflow(program)) << to_text(program);
  }
  EXPECT_GT(nested_programs, 100);
}

TEST(FuseOps, GroupsEndAtOutputsEffectsAndASecondContraction) {
  const Module fused = after(fuse_ops_pass(), R"(func @main(%x: f32[2,2]) {
    %a = MatMul %x, %x
    %b = Relu %a
    %c = MatMul %b, %x
    %late = debug %x, label="between"
    %d = Add %c, %late
    %e = Neg %d
    return %d, %e
  })");
  Strings in_main;
  for (const Binding& binding : fused.main().body.bindings) in_main.push_back(binding.name());
  EXPECT_THAT(in_main, testing::ElementsAre("MatMul", "debug", "call", "Neg"));
  EXPECT_EQ(fused.functions().front()->body.bindings.size(), 3);
}

TEST(Quantize, KeepsItsBoundAndNeedsIt) {
  const Module program = parse_checked(R"(func @main(%x: f32[4,3]) {
    %w = const f32[3,2] {0.11, -0.52, 0.33, 0.74, -1.27, 0.065}
    %y = MatMul %x, %w
    return %y
  })");
  const Module quantized = tested({quantize_pass()}, program);
  EXPECT_EQ(count_of(quantized, "QuantizeLinear"), 1);
  EXPECT_THAT(to_text(quantized), testing::HasSubstr("i8[3,2] {11, -52, 33, 74, -127, "));
  EXPECT_TRUE(test_on({quantize_pass()}, program, {.numerics = Numerics::Rounding}).judgement.violated());
}

TEST(Quantize, KeepsTheLargestFloatFinite) {
  const Module quantized = (*quantize_pass())(parse_checked(R"(func @main(%x: f32[1,1], %zero: f32[1,1]) {
    %w = const f32[1,1] {3.4028235e38}
    %a = MatMul %x, %zero
    %b = MatMul %w, %zero
    return %a, %b
  })"));
  const Tensor zero = Tensor::filled(DType::F32, {1, 1}, 0);
  const Inputs inputs{Tensor::filled(DType::F32, {1, 1}, highest_value(DType::F32)), zero};
  EXPECT_THAT(evaluate(quantized, inputs).tensors(), testing::ElementsAre(zero, zero));
}

}  // namespace
}  // namespace irvet
