#include <gmock/gmock.h>
#include <unistd.h>

#include "tests/onnx/models.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/support/files.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr int kInt8 = 3;
constexpr int kBool = 9;
constexpr int kBfloat16 = 16;

std::string x_to_y(const Strings& in, const Strings& out) {
  return value("input", "x", in) + value("output", "y", out);
}

std::string float_attr(std::string_view name, double number) {
  return fmt::format("attribute {{ name: '{}' type: FLOAT f: {} }} ", name, number);
}

void expect_program(const std::string& bytes, std::string_view text) {
  const Module program = lifted(bytes);
  EXPECT_EQ(hash_dataflow(program), hash_dataflow(parse_checked(text))) << to_text(program);
}

TEST(OldOpsets, AttributesBecomeOperands) {
  const std::string nodes = node("Unsqueeze", "x", "u", ints_attr("axes", {0})) +
                            node("Clip", "u", "c", float_attr("max", 6)) +
                            node("Slice", "c", "y", ints_attr("starts", {0, 1}) + ints_attr("ends", {1, 3}));
  expect_program(model_bytes(9, x_to_y({"4"}, {"1", "2"}) + nodes), R"(
    func @main(%x: f32[4]) {
      %axes = const i64[1] {0}
      %u = Unsqueeze %x, %axes
      %max = const f32[] {6}
      %c = Clip %u, _, %max
      %starts = const i64[2] {0, 1}
      %ends = const i64[2] {1, 3}
      %y = Slice %c, %starts, %ends
      return %y as "y"
    })");
}

TEST(OldOpsets, SoftmaxFlattensAtItsAxis) {
  expect_program(model_bytes(11, x_to_y({"2", "3", "4"}, {"2", "3", "4"}) + node("Softmax", "x", "y")), R"(
    func @main(%x: f32[2,3,4]) {
      %rows = Flatten %x, axis=1
      %soft = Softmax %rows
      %shape = const i64[3] {2, 3, 4}
      %y = Reshape %soft, %shape
      return %y as "y"
    })");
  EXPECT_EQ(count_ops(lifted(model_bytes(11, x_to_y({"2", "3", "1"}, {"2", "3", "1"}) + node("Softmax", "x", "y")))),
            1);
}

TEST(OldOpsets, SplitCountsItsOutputs) {
  EXPECT_EQ(fault_of(model_bytes(11, x_to_y({"4"}, {"2"}) + node("Split", "x", "y,"))), "");
}

TEST(OldOpsets, InitializersAreConstantsBeforeIrVersion4) {
  const std::string graph = x_to_y({"1"}, {"1"}) + value("input", "w", {"1"}) + node("Add", "x,w", "y") +
                            "initializer { name: 'w' data_type: 1 dims: 1 float_data: 2 }";
  EXPECT_EQ(lifted(model_bytes(8, graph, "ir_version: 3")).main().body.params.size(), 1);
  const Module recent = lifted(model_bytes(13, graph));
  EXPECT_EQ(recent.main().vars[recent.main().body.params.at(1).id].default_value->as_double(0), 2);
}

TEST(InvalidModels, EachFaultIsFound) {
  const auto fault = [](int opset, const std::string& rest) {
    return fault_of(model_bytes(opset, x_to_y({"2"}, {"2"}) + rest));
  };
  const std::string relu = node("Relu", "x", "y");
  EXPECT_EQ(fault(18, relu), "");
  EXPECT_EQ(fault(18, node("Relu", "t", "y") + node("Relu", "x", "t")), "use-before-definition");
  EXPECT_NE(fault(18, node("Relu", "nowhere", "y")), "");
  EXPECT_NE(fault(18, ""), "");
  EXPECT_EQ(fault(18, relu + relu), "bound-twice");
  const std::string body = value("input", "i", {}, 7) + value("input", "go", {}, 9) + node("Add", "i,x", "i") +
                           value("output", "go", {}, 9) + value("output", "i", {}, 7);
  EXPECT_NE(fault(18, relu + node("Loop", "", "all", graph_attr("body", body))), "");
  EXPECT_EQ(fault(18, relu + node("Neg", "y", "x")), "bound-twice");
  EXPECT_EQ(fault(18, node("Neg", "x", "t") + node("Neg", "t", "y") + value("value_info", "t", {"3"})), "stale-type");
  EXPECT_NE(fault(18, node("Relu", "x", "y", int_attr("axis", 0))), "");
  EXPECT_EQ(fault(18, node("Gelu", "x", "y")), "onnx.opset");
  EXPECT_EQ(fault(18, node("Nonsense", "x", "y")), "onnx.opset");
  EXPECT_EQ(fault(13, relu + node("Shape", "x", "s", int_attr("start", 0))), "onnx.opset");
  EXPECT_EQ(fault(12, relu + node("Cast", "x", "b", int_attr("to", kBfloat16))), "onnx.opset");
  EXPECT_EQ(fault(10, node("Clip", "x,x", "y")), "onnx.opset");
  EXPECT_EQ(fault(13, relu + node("Cast", "x", "b", int_attr("to", kInt8)) + node("Add", "b,b", "c")), "onnx.opset");
  EXPECT_EQ(fault(18, node("Relu", "x", "y", "domain: 'unimported'")), "onnx.node");
  EXPECT_EQ(fault(18, relu + "initializer { name: 'w' data_type: 1 dims: 2 float_data: 2 }"), "onnx.tensor");
}

TEST(InvalidModels, ABranchMustDefineItsOutput) {
  const std::string branch = value("output", "x", {"2"});
  const std::string choice =
      node("If", "c", "y", graph_attr("then_branch", branch) + graph_attr("else_branch", branch));
  EXPECT_EQ(fault_of(model_bytes(18, x_to_y({"2"}, {"2"}) + value("input", "c", {}, kBool) + choice)), "onnx.output");
}

TEST(ValidOddities, AreNoFaults) {
  const auto fault = [](const std::string& rest) {
    return fault_of(model_bytes(18, x_to_y({"N"}, {"unk__0"}) + rest));
  };
  const std::string relu = node("Relu", "x", "y");
  EXPECT_EQ(fault(relu + value("value_info", "removed", {"7"})), "");
  EXPECT_EQ(fault(relu + value("output", "y", {"-1"}) + value("output", "x", {"N"})), "");
  EXPECT_EQ(fault(node("Clip", "x,,", "y", "domain: 'ai.onnx'" + int_attr("__note", 1))), "");
  EXPECT_EQ(fault(node("Dropout", "x", "y,")), "");

  // Both branches use the name `t`, and so does a later node outside them.
  const std::string branch = node("Neg", "x", "t") + value("output", "t", {"N"});
  const std::string choice =
      node("If", "c", "y", graph_attr("then_branch", branch) + graph_attr("else_branch", branch));
  EXPECT_EQ(fault(value("input", "c", {}, kBool) + choice + node("Abs", "y", "t")), "");
}

TEST(ValidOddities, OnlyTheBranchThatIsTakenNeedFitTheShapes) {
  const auto fault = [](int condition) {
    const std::string fits = node("Neg", "x", "t") + value("output", "t", {"2"});
    const std::string misfits = node("Transpose", "x", "t", ints_attr("perm", {1, 0})) + value("output", "t", {"2"});
    const std::string choice =
        node("If", "c", "y", graph_attr("then_branch", fits) + graph_attr("else_branch", misfits));
    const std::string constant = fmt::format("initializer {{ name: 'c' data_type: 9 int32_data: {} }}", condition);
    return fault_of(model_bytes(18, x_to_y({"2"}, {"2"}) + choice + constant));
  };
  EXPECT_EQ(fault(1), "");
  EXPECT_NE(fault(0), "");
}

TEST(OldOpsets, BeforeSevenOnlyUnchangedOperatorsAreLifted) {
  EXPECT_FALSE(has_op(lifted(model_bytes(1, x_to_y({"2"}, {"2"}) + node("Identity", "x", "y"))), OpKind::Opaque));
  EXPECT_TRUE(has_op(lifted(model_bytes(6, x_to_y({"2"}, {"2"}) + node("Add", "x,x", "y"))), OpKind::Opaque));
}

TEST(ValidOddities, ARuntimesOwnOperatorsAreOpaque) {
  const std::string bytes = model_bytes(13, x_to_y({"2"}, {"2"}) + node("Gelu", "x", "y"));
  const OnnxImport extended = import_onnx(bytes, "", OnnxDialect::Extended);
  EXPECT_FALSE(extended.error);
  EXPECT_TRUE(has_op(extended.module, OpKind::Opaque));
  EXPECT_EQ(fault_of(bytes), "onnx.opset");
}

TEST(ValidOddities, ARuntimesEarlyLayerNormalizationIsTheStandardOne) {
  const std::string bytes = model_bytes(13, x_to_y({"2"}, {"2"}) + node("LayerNormalization", "x,x", "y"));
  const OnnxImport extended = import_onnx(bytes, "", OnnxDialect::Extended);
  EXPECT_FALSE(extended.error);
  EXPECT_FALSE(has_op(extended.module, OpKind::Opaque));
  EXPECT_EQ(fault_of(bytes), "onnx.opset");
}

TEST(LocalFunctions, AreSpecializedForEachSetOfAttributes) {
  const std::string leak =
      "opset_import { domain: 'my' version: 1 } functions { name: 'Leak' domain: 'my' input: 'a' "
      "output: 'b' attribute: 'slope' opset_import { version: 18 } " +
      node("LeakyRelu", "a", "b", "attribute { name: 'alpha' type: FLOAT ref_attr_name: 'slope' }") + "}";
  const std::string half = "domain: 'my'" + float_attr("slope", 0.5);
  const std::string calls =
      node("Leak", "x", "t", half) + node("Leak", "t", "u", half) + node("Leak", "u", "y", "domain: 'my'");
  expect_program(model_bytes(18, x_to_y({"2"}, {"2"}) + calls, leak), R"(
    func @Leak(%a: f32[2]) {
      %b = LeakyRelu %a, alpha=0.5
      return %b
    }
    func @Leak_2(%a: f32[2]) {
      %b = LeakyRelu %a
      return %b
    }
    func @main(%x: f32[2]) {
      %t = call %x, callee="Leak"
      %u = call %t, callee="Leak"
      %y = call %u, callee="Leak_2"
      return %y as "y"
    })");
}

TEST(Scans, RunAlongTheirAxesAndInTheirDirections) {
  const std::string body = value("input", "sum", {"2"}) + value("input", "column", {"2"}) +
                           node("Add", "sum,column", "next") + node("Neg", "next", "shown") +
                           value("output", "next", {"2"}) + value("output", "shown", {"2"});
  const auto run = [&](const std::string& attrs) {
    const std::string graph =
        value("input", "s", {"2"}) + x_to_y({"2", "N"}, {"A", "B"}) +
        node("Scan", "s,x", "last,y",
             graph_attr("body", body) + int_attr("num_scan_inputs", 1) + ints_attr("scan_input_axes", {-1}) + attrs);
    const Inputs inputs{Tensor::filled(DType::F32, {2}, 0),
                        Tensor::from_ints(DType::F32, {2, 3}, Sizes{1, 2, 4, 0, 0, 8})};
    return to_text(evaluate(lifted(model_bytes(18, graph)), inputs).tensors().at(0));
  };
  EXPECT_EQ(run(""), "f32[3,2] {-1, -0, -3, -0, -7, -8}");
  EXPECT_EQ(run(ints_attr("scan_input_directions", {1})), "f32[3,2] {-4, -8, -6, -8, -7, -8}");
  EXPECT_EQ(run(ints_attr("scan_output_axes", {1}) + ints_attr("scan_output_directions", {1})),
            "f32[2,3] {-7, -3, -1, -8, -0, -0}");
}

TEST(OpaqueNodes, KeepTheirOpsetAndWhatTheirSubgraphsCapture) {
  const std::string body = value("input", "row", {}) + node("Add", "row,k", "sum") + value("output", "sum", {});
  const std::string graph = x_to_y({"2"}, {"2"}) + value("input", "s", {}) + node("Neg", "s", "k") +
                            node("SequenceMap", "x", "y", graph_attr("body", body));
  const Module program = lifted(model_bytes(17, graph));
  EXPECT_EQ(program.main().body.bindings.back().operands.size(), 2);

  const OnnxImport again = import_onnx(export_onnx(program, {.opset = 18, .names = NameStyle::Numeric}));
  EXPECT_EQ(again.spelling.opset, 17);
  EXPECT_TRUE(structurally_equal(program, again.module));
}

TEST(BadFiles, AreRefusedWithTheCause) {
  const std::string bytes = model_bytes(18, x_to_y({"2"}, {"2"}) + node("Relu", "x", "y"));
  EXPECT_THAT([] { import_onnx(""); }, ThrowsMessage<InputError>(HasSubstr("empty")));
  EXPECT_THAT([&] { import_onnx(bytes.substr(0, 30)); }, ThrowsMessage<InputError>(HasSubstr("cut short")));
  EXPECT_THAT([] { import_onnx("\x08\x08"); }, ThrowsMessage<InputError>(HasSubstr("no graph")));
}

TEST(BadFiles, DamageNeverEscapesTheCheckers) {
  const std::string branch = node("Softmax", "p", "t") + value("output", "t", {"2", "3", "4"});
  const std::string bytes =
      model_bytes(10, x_to_y({"2", "3", "2"}, {"2", "3", "4"}) + value("input", "c", {}, kBool) +
                          node("Pad", "x", "p", ints_attr("pads", {0, 0, 1, 0, 0, 1}) + float_attr("value", 1)) +
                          node("If", "c", "y", graph_attr("then_branch", branch) + graph_attr("else_branch", branch)));
  ASSERT_EQ(fault_of(bytes), "");
  Random random(1);
  int faults = 0;
  for (int i = 0; i < 5000; ++i) {
    std::string damaged = bytes;
    damaged[random.index(bytes.size())] = static_cast<char>(random.index(128));
    try {
      faults += fault_of(damaged).empty() ? 0 : 1;
    } catch (const InputError&) {
      // It is no longer a model at all.
    }
  }
  EXPECT_GT(faults, 1000);
}

class ExternalData : public testing::Test {
 protected:
  void SetUp() override {
    write_file(root_ + "/secret.bin", Tensor::scalar(DType::F32, 9).to_bytes());
    write_file(folder_ + "/w.bin", "skip" + Tensor::scalar(DType::F32, 2).to_bytes());
    ASSERT_EQ(symlink("../secret.bin", (folder_ + "/link.bin").c_str()), 0);
  }

  void TearDown() override {
    for (const char* path : {"/model/link.bin", "/model/w.bin", "/model", "/secret.bin", ""})
      std::remove((root_ + path).c_str());
  }

  OnnxImport import(const std::string& location, int offset) const {
    const std::string tensor = fmt::format(
        "initializer {{ name: 'y' data_type: 1 data_location: EXTERNAL external_data {{ key: 'location' value: '{}' }} "
        "external_data {{ key: 'offset' value: '{}' }} }}",
        location, offset);
    return import_onnx(model_bytes(18, value("output", "y", {}) + tensor), folder_);
  }

  std::string root_ = testing::TempDir() + "irvet-external-" + std::to_string(getpid());
  std::string folder_ = root_ + "/model";
};

TEST_F(ExternalData, IsReadIntoTheSource) {
  const Module alone = lifted(onnx_bytes(import("w.bin", 4).module));
  EXPECT_EQ(alone.main().body.bindings.at(0).attr<Tensor>("value"), Tensor::scalar(DType::F32, 2));
}

TEST_F(ExternalData, NeverComesFromOutsideTheFolder) {
  for (const std::string& location : Strings{"../secret.bin", root_ + "/secret.bin", "link.bin"}) {
    EXPECT_THAT([&] { import(location, 0); }, ThrowsMessage<InputError>(HasSubstr("outside the model's folder")));
  }
  EXPECT_THAT([&] { import("gone.bin", 0); }, ThrowsMessage<InputError>(HasSubstr("missing")));
  EXPECT_THAT([&] { import("w.bin", 9); }, ThrowsMessage<InputError>(HasSubstr("cut short")));
}

}  // namespace
}  // namespace irvet
