#include <gmock/gmock.h>

#include "families/onnx/onnx.h"
#include "verifier/check/check.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

Module around_x(const std::string& body) { return parse_checked("func @main(%x: f32[2,3]) {\n" + body + "\n}"); }

Evaluation on_counting_numbers(const Module& program) {
  return evaluate(program, {Tensor::from_ints(DType::F32, {2, 3}, Sizes{0, 1, 2, 3, 4, 5})});
}

std::string result_type(const Module& program) { return to_text(program.main().type(program.main().body.results[0])); }

constexpr const char* kUnevenParts = R"(%two = const i64[] {2}
  %last = const i64[] {-1}
  %parts = SplitToSequence %x, %two, axis=1
  %y = SequenceAt %parts, %last
  return %y)";

constexpr const char* kListInLoop = R"(%count = const i64[] {2}
  %none = SequenceEmpty
  %list = loop %count, _, %none (%i, %go, %so_far) {
    %row = Gather %x, %i
    %longer = SequenceInsert %so_far, %row
    yield %go, %longer
  }
  %y = ConcatFromSequence %list, axis=1, new_axis=1
  return %y)";

TEST(Sequences, KnowTheShapeOfEachItem) {
  const Module program = around_x(kUnevenParts);
  EXPECT_EQ(result_type(program), "f32[2,1]");
  EXPECT_EQ(on_counting_numbers(program).tensors()[0].to_ints(), (Sizes{2, 5}));
}

TEST(Sequences, TakeTheirShapesFromWhatALoopPutsIn) {
  const Module program = around_x(kListInLoop);
  EXPECT_EQ(result_type(program), "f32[3,?]");
  EXPECT_EQ(on_counting_numbers(program).tensors()[0].to_ints(), (Sizes{0, 3, 1, 4, 2, 5}));
}

TEST(Sequences, FailAtAPositionThatTheyLack) {
  const Evaluation run = on_counting_numbers(
      around_x("%at = const i64[] {1}\n %list = SequenceConstruct %x\n %y = SequenceAt %list, %at\n return %y"));
  EXPECT_EQ(run.status, EvalStatus::Failed);
  EXPECT_THAT(run.message, testing::HasSubstr("a sequence of 1 has no position 1"));
}

TEST(Sequences, HoldOneDType) {
  EXPECT_THROW(around_x("%n = const i64[] {1}\n %list = SequenceConstruct %x, %n\n return %list"), InputError);
}

TEST(Optionals, FailWhenReadEmpty) {
  const std::string none = "%none = Optional type=\"seq(f32[2])\"\n";
  EXPECT_EQ(on_counting_numbers(around_x(none + "%y = OptionalHasElement %none\n return %y")).tensors()[0].as_int(0),
            0);
  EXPECT_EQ(on_counting_numbers(around_x(none + "%y = OptionalGetElement %none\n return %y")).status,
            EvalStatus::Failed);
}

TEST(Containers, SurviveTextAndOnnx) {
  for (const char* body : {kUnevenParts, kListInLoop, "%y = Optional type=\"f32[2]\"\n return %y"}) {
    const Module program = around_x(body);
    EXPECT_TRUE(structurally_equal(program, parse_checked(to_text(program))));
    const Module back = checked(import_onnx(export_onnx(program)).module);
    EXPECT_EQ(result_type(back), result_type(program));
    EXPECT_EQ(on_counting_numbers(back).tensors(), on_counting_numbers(program).tensors());
  }
}

}  // namespace
}  // namespace irvet
