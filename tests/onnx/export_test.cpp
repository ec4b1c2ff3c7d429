#include <gmock/gmock.h>

#include "tests/onnx/models.h"
#include "verifier/ir/equality.h"
#include "verifier/text/lexer.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

Module program_of(std::string_view params, std::string_view bindings) {
  return parse_checked(fmt::format("func @main({}) {{\n{}\nreturn %y\n}}", params, bindings));
}

int exported_opset(int wish, std::string_view params, std::string_view bindings) {
  const OnnxImport imported = import_onnx(export_onnx(program_of(params, bindings), {.opset = wish}));
  EXPECT_FALSE(imported.error);
  return imported.spelling.opset;
}

TEST(Opset, IsRaisedOnlyAsFarAsTheProgramNeeds) {
  EXPECT_EQ(exported_opset(9, "%x: f32[2]", "%y = Relu %x"), 9);
  EXPECT_EQ(exported_opset(9, "%x: f32[2]", "%y = Concat %x, %x, axis=-1"), 11);
  EXPECT_EQ(exported_opset(9, "%x: bf16[2]", "%y = Relu %x"), 13);
  EXPECT_EQ(exported_opset(9, "%y: bf16[2]", ""), 13);
  EXPECT_EQ(exported_opset(9, "%x: i32[2]", "%y = Relu %x"), 14);
  EXPECT_EQ(exported_opset(9, "%x: f32[2]", "%y = Gelu %x"), 20);
  EXPECT_EQ(exported_opset(9, "%x: f32[2]", "%y = Shape %x, start=0"), 9);
  EXPECT_EQ(exported_opset(9, "%x: f32[2]", "%y = Shape %x, start=1"), 15);
  EXPECT_EQ(exported_opset(9, "%x: f32[2,3]", "%y = Softmax %x, axis=1"), 9);
  EXPECT_EQ(exported_opset(9, "%x: f32[2,3]", "%y = Softmax %x, axis=0"), 13);
}

TEST(Opset, AnOperandBecomesAnAttributeOnlyIfThatLosesNothing) {
  EXPECT_EQ(exported_opset(9, "%x: f64[2]", "%low = const f64[] {0.5}\n%y = Clip %x, %low"), 9);
  EXPECT_EQ(exported_opset(9, "%x: f64[2]", "%low = const f64[] {0.1}\n%y = Clip %x, %low"), 11);
  EXPECT_EQ(exported_opset(9, "%x: f32[2], %low: f32[] = {0}", "%y = Clip %x, %low"), 11);
}

TEST(Interface, KeepsItsOrderAndItsNames) {
  const Module program = lifted(export_onnx(parse_checked(R"(
    func @main(%b: f32[2], %a: f32[2] = {1}) {
      %sum = Add %a, %b
      %one = const f32[] {1}
      return %sum as "z", %b as "copy", %sum as "again", %one as "one", %a as "a"
    })"),
                                            {.names = NameStyle::Numeric}));
  EXPECT_THAT(onnx_input_names(program), ElementsAre("b", "a"));
  EXPECT_THAT(program.main().result_names, ElementsAre("z", "copy", "again", "one", "a"));
}

TEST(Export, RefusesWhatOnnxLacks) {
  EXPECT_THROW(export_onnx(program_of("%x: f32[2]", "%y = debug %x")), Unsupported);
  EXPECT_THROW(export_onnx(program_of("%x: f32[2]", "%y = tuple %x, %x")), Unsupported);
  EXPECT_THROW(export_onnx(program_of("%x: f32[*]", "%y = Relu %x")), Unsupported);
  const std::string statistics = "%z, %y = LayerNormalization %x, %x, stash_type=";
  EXPECT_THROW(export_onnx(program_of("%x: f32[2]", statistics + "f16")), Unsupported);
  EXPECT_EQ(exported_opset(9, "%x: f32[2]", statistics + "bf16"), 17);
}

TEST(Spellings, EachChoiceShowsInTheModelAndKeepsTheProgram) {
  const Module program = program_of("%x: f32[2]", R"(
    %low = const f32[] {0.5}
    %left = Clip %x, %low
    %right = Elu %x
    %y = Add %left, %right)");
  const std::vector<std::pair<OnnxSpelling, std::string>> signs{
      {{.opset = 10}, R"(name: "min")"},
      {{.constants = ConstantForm::Nodes}, R"(name: "value")"},
      {{.constants = ConstantForm::ShortNodes}, R"(name: "value_float")"},
      {{.order = NodeOrder::Reversed}, R"(graph { node { input: "x" output: "right")"},
      {{.order = NodeOrder::ByDepth}, R"(graph { node { input: "x" output: "right")"},
      {{.names = NameStyle::Numeric}, R"(output: "1")"},
      {{.names = NameStyle::Generated}, R"("val_0")"},
      {{.names = NameStyle::Suffixed}, R"("x_0")"},
      {{.names = NameStyle::Late}, R"(output: "7")"},
      {{.defaults = true}, R"(name: "alpha")"},
      {{.typed_data = true}, "float_data"},
      {{.empty_inputs = true}, R"(input: "")"},
      {{.node_names = true}, R"(name: "Clip_0")"},
      {{.value_info = true}, "value_info"},
  };
  for (const auto& [spelling, sign] : signs) {
    const std::string bytes = export_onnx(program, spelling);
    EXPECT_THAT(model_text(bytes), HasSubstr(sign));
    EXPECT_THAT(model_text(export_onnx(program)), Not(HasSubstr(sign)));
    EXPECT_EQ(hash_dataflow(lifted(bytes)), hash_dataflow(program)) << to_text(spelling_of(spelling));
    // The nearest spelling, with what the program itself keeps, writes the same model again.
    EXPECT_THAT(model_text(export_onnx(lifted(bytes), import_onnx(bytes).spelling)), HasSubstr(sign));
  }
}

TEST(Spellings, NamesDoNotHangOnVariablesThatEditsLeftBehind) {
  const Module program = parse_checked("func @main(%x: f32[]) { %0 = Neg %x \n %y = Abs %0  return %y }");
  Function edited = program.main();
  edited.new_var(Type(DType::F32, {}));
  EXPECT_EQ(export_onnx(program.with_function(edited), {.names = NameStyle::Late}),
            export_onnx(program, {.names = NameStyle::Late}));
}

TEST(Spellings, RoundTripAsTextAndShrinkToTheDefault) {
  Random random(1);
  for (int i = 0; i < 200; ++i) {
    Spelling spelling = onnx_spellings().draw(random);
    const std::string text = to_text(spelling);
    Lexer lexer(text, "<spelling>");
    EXPECT_EQ(parse_spelling(lexer), spelling) << text;
    while (!simpler_spellings(spelling).empty()) spelling = simpler_spellings(spelling).back();
    EXPECT_EQ(spelling, Spelling());
  }
  EXPECT_THAT(simpler_spellings(spelling_of({.constants = ConstantForm::Mixed})),
              testing::Contains(spelling_of({.constants = ConstantForm::ShortNodes})));
  for (const char* wrong : {"opset=3", "names=odd", "colour=true"}) {
    Lexer lexer(wrong, "<spelling>");
    EXPECT_THROW(parse_spelling(lexer), InputError) << wrong;
  }
}

}  // namespace
}  // namespace irvet
