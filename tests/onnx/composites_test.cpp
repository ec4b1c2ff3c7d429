#include <gmock/gmock.h>

#include "tests/onnx/models.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::HasSubstr;
using testing::Not;

const OpRegistry& with_fused_ops() {
  static const OpRegistry registry = [] {
    OpRegistry ops = standard_ops();
    load_ops(R"(
      op com.acme.AddRelu version 2 <T: float>(%a: T, %b?: T, twice: flag = 0) -> (T, T?) {
        when twice != 0 { unmodelled "twice" }
        when given(%b) { %a = Add %a, %b }
        return (Relu %a), %a
      }
      op Square(%x: f32) -> (f32) { return (Mul %x, %x) })",
             "fused.ir", ops);
    return ops;
  }();
  return registry;
}

OnnxImport with_fused(std::string bytes) {
  return import_onnx(std::move(bytes), {}, OnnxDialect::Standard, {}, with_fused_ops());
}

std::string fused_model(std::string_view more, int version = 2) {
  const std::string ends = value("input", "x", {"2"}) + value("output", "y", {"2"});
  return model_bytes(18, ends + node("AddRelu", "x,x", "y,", "domain: 'com.acme' " + std::string(more)),
                     fmt::format("opset_import {{ domain: 'com.acme' version: {} }}", version));
}

TEST(CompositeNodes, AreLiftedByDomainAndNameAndWrittenBack) {
  const Module program = checked(with_fused(fused_model("")).module);
  EXPECT_THAT(to_text(program), HasSubstr("%y: f32[2] = com.acme.AddRelu %x, %x\n"));
  const std::string bytes = export_onnx(program);
  EXPECT_THAT(model_text(bytes), HasSubstr(R"(op_type: "AddRelu" domain: "com.acme")"));
  EXPECT_THAT(model_text(bytes), HasSubstr(R"(domain: "com.acme" version: 2)"));
  EXPECT_EQ(hash_dataflow(checked(with_fused(bytes).module)), hash_dataflow(program));
  EXPECT_THAT(model_text(export_onnx(expand_custom_ops(program))), Not(HasSubstr("acme")));
}

TEST(CompositeNodes, StayOpaqueWhereTheDefinitionDoesNotReach) {
  EXPECT_TRUE(has_op(lifted(fused_model("")), OpKind::Opaque));
  EXPECT_TRUE(has_op(with_fused(fused_model("", 1)).module, OpKind::Opaque));
  EXPECT_TRUE(has_op(with_fused(fused_model(int_attr("twice", 1))).module, OpKind::Opaque));
}

TEST(CompositeNodes, AreInvalidWhereTheyBreakAUsersDefinition) {
  EXPECT_THAT([] { checked(with_fused(fused_model(int_attr("thrice", 1))).module); },
              testing::ThrowsMessage<InputError>(HasSubstr("no attribute thrice")));
}

TEST(CompositeNodes, WithNoDomainAreWrittenAsTheirBodies) {
  const Module program = parse_checked("func @main(%x: f32[N]) { %y = Square %x\n return %y }", "p", with_fused_ops());
  EXPECT_THAT(to_text(lifted(export_onnx(program))), HasSubstr("= Mul %x, %x"));
}

}  // namespace
}  // namespace irvet
