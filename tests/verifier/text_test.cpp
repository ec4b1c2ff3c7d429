#include "verifier/text/text.h"

#include <gmock/gmock.h>

#include "verifier/check/check.h"
#include "verifier/ir/equality.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using testing::HasSubstr;

std::string error_of(const std::string& text) {
  try {
    parse_checked(text, "f.ir");
  } catch (const InputError& error) {
    return error.what();
  }
  return "no error";
}

void expect_round_trip(const Module& module) {
  for (const bool types : {true, false}) {
    const std::string text = to_text(module, {.types = types});
    const Module again = parse_module(text);
    EXPECT_TRUE(structurally_equal(module, again)) << text;
    EXPECT_EQ(to_text(again, {.types = types}), text);
  }
}

TEST(Text, TheManualsProgramsAreValidAndRoundTrip) {
  const Strings parts = split(read_file("docs/ir.md"), '`');
  int programs = 0;
  for (const std::string& part : parts) {
    if (part.find("func @main") == std::string::npos || part.find("pipeline") != std::string::npos) continue;
    expect_round_trip(parse_checked(part));
    ++programs;
  }
  EXPECT_EQ(programs, 2);
}

TEST(Text, KeepsOddNamesAndEdgeValues) {
  const Module module = parse_checked(R"(
    func @main(%"a/b:0\x01\"": f32["batch size",(N+1)//2,?], %"7": u64[] = {18446744073709551615}) {
      %7 = const f32[6] {nan, -inf, -0, 1e-45, 7.038531e-26, 3.4028235e38}
      %c = const i64[2] {-9223372036854775808, 9223372036854775807}
      return %7, %c, %"7"
    })");
  expect_round_trip(module);
  const Function& main = module.main();
  EXPECT_EQ(main.vars[main.body.params[0].id].name, "a/b:0\x01\"");
  EXPECT_NE(main.body.results[0], main.body.results[2]);
  EXPECT_EQ(main.type(main.body.results[0]).constant()->as_double(4), 7.038531e-26F);
}

TEST(Text, AnIllFormedProgramRoundTrips) {
  const Module module = parse_module("func @main(%x: f32[]) { %y = Neg %z \n %y = Neg %x \n return %y }");
  expect_round_trip(module);
  EXPECT_TRUE(check_well_formed(parse_module(to_text(module))));
}

TEST(Text, ReadsFilesAsEditorsSaveThem) {
  const Module clean = parse_checked("func @main(%x: f32[2]) {\n  %y = Relu %x\n  return %y\n}\n");
  const Module saved = parse_checked(
      "\xEF\xBB\xBFirvet 1\r\n# caf\xC3\xA9\r\nfunc @main(%x: f32[2]) {\r\n\t%y = Relu %x \r\n\treturn %y\r\n}");
  EXPECT_TRUE(structurally_equal(clean, saved));
  EXPECT_THAT(error_of(std::string("\xFF\xFE"
                                   "f\0u\0",
                                   6)),
              HasSubstr("UTF-8"));
}

TEST(Text, AnErrorHasLineColumnAndCaret) {
  EXPECT_EQ(error_of("func @main(%x: f32[2]) {\n  %y = Relo %x\n  return %y\n}"),
            "f.ir:2:8: unknown operator Relo; did you mean 'Relu'?\n    %y = Relo %x\n         ^");
  EXPECT_THAT(error_of("func @main(%x: f32[2,3]) {\n  %y = MatMul %x, %x\n  return %y\n}"),
              testing::StartsWith("f.ir:2:3: MatMul %y in @main: "));
}

TEST(Text, NamesTheCauseOfBadInput) {
  const auto in_main = [](const std::string& line) {
    return error_of("func @main(%x: f32[2]) {\n" + line + "\n return %x }");
  };
  EXPECT_THAT(error_of("irvet 2\n"), HasSubstr("format version 2"));
  EXPECT_THAT(error_of("func @main(%x: f32[2]) {\n %y = Relu %x"), HasSubstr("found the end of the text"));
  EXPECT_THAT(in_main("%c = const i8[] {128}"), HasSubstr("128 does not fit i8"));
  EXPECT_THAT(in_main("%c = const f16[] {70000}"), HasSubstr("does not fit f16"));
  EXPECT_THAT(in_main("%c = const f32[3] {1, 2}"), HasSubstr("3 elements, but 2 are given"));
  EXPECT_THAT(in_main("%c = const float[] {1}"), HasSubstr("unknown dtype float"));
  EXPECT_THAT(in_main("%c = Softmax %x, axes=0"), HasSubstr("did you mean 'axis'"));
  EXPECT_THAT(in_main("%c: f32[" + std::string(5000, '(')), HasSubstr("nested more than"));
}

}  // namespace
}  // namespace irvet
