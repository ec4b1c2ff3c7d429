#include "driver/files/case_file.h"

#include "families/family.h"
#include "verifier/eval/evaluate.h"
#include "verifier/support/strings.h"
#include "verifier/text/parser.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

Strings parse_names(Lexer& lexer, std::string_view what) {
  Strings names;
  do {
    names.push_back(lexer.expect_name(what));
  } while (lexer.accept(","));
  return names;
}

bool parse_setting(Lexer& lexer, CaseFile& file) {
  if (lexer.accept("pipeline")) {
    file.test_case.pipeline = parse_names(lexer, "a pass's name");
  } else if (lexer.accept("spelling")) {
    file.test_case.spelling = parse_spelling(lexer);
  } else if (lexer.accept("ops")) {
    file.ops_texts.push_back(lexer.expect(TokenKind::String, "the text of composite operators"));
  } else if (lexer.accept("waive")) {
    for (std::string& name : parse_names(lexer, "a property")) file.waived.insert(std::move(name));
  } else if (lexer.accept("numerics")) {
    file.numerics = parse_numerics(lexer.peek().text);
    if (!file.numerics) lexer.fail_expecting("exact, rounding, f16, bf16 or int8");
    lexer.next();
  } else {
    return false;
  }
  return true;
}

CaseFile parse_settings(Lexer& lexer) {
  parse_version(lexer);
  CaseFile file;
  while (parse_setting(lexer, file)) {
  }
  return file;
}

Module parse_program(Lexer& lexer, bool check, const OpRegistry& ops) {
  for (const Family* family : families()) {
    if (!family->info().is_native || !lexer.accept(family->info().name)) continue;
    std::string bytes = lexer.expect(TokenKind::String, "the model's bytes");
    const std::string folder = lexer.accept("in") ? lexer.expect(TokenKind::String, "a folder") : "";
    const Module module = family->read(std::move(bytes), folder, {&ops}).program;
    return check ? checked(module) : module;
  }
  ModuleParser parser(lexer, ops);
  const Module module = parser.parse_module();
  if (module.functions().empty()) lexer.fail_expecting("'func'");
  const Module program = check ? parser.checked(module) : module;
  if (!lexer.accept("source")) return program;
  std::string format = lexer.expect_name("a format");
  return program.with_source(
      std::make_shared<const Source>(Source{std::move(format), lexer.expect(TokenKind::String, "its bytes")}));
}

std::string program_text(const Module& program) {
  const Source* source = program.source();
  if (source == nullptr) return to_text(program);
  // Only its target can lift this one, so the program stands beside it.
  if (native_family(source) == nullptr)
    return fmt::format("{}source {} {}\n", to_text(program), source->format, in_quotes(source->bytes));
  return source->format + " " + in_quotes(native_family(source)->saved(*source, {})) + "\n";
}

}  // namespace

std::string to_text(const CaseFile& file) {
  const Case& test_case = file.test_case;
  std::string text = fmt::format("irvet {}\n", kTextVersion);
  if (!test_case.pipeline.empty()) text += "pipeline " + join(test_case.pipeline, ", ", in_quotes) + "\n";
  if (file.numerics) text += fmt::format("numerics {}\n", to_text(*file.numerics));
  if (!file.waived.empty()) text += "waive " + join(file.waived, ", ", in_quotes) + "\n";
  if (test_case.spelling != Spelling()) text += "spelling " + to_text(test_case.spelling) + "\n";
  for (const std::string& ops : file.ops_texts) text += "ops " + in_quotes(ops) + "\n";
  text += "\n" + program_text(test_case.program);
  for (const Inputs& inputs : test_case.inputs) {
    text += "\ninputs {\n";
    for (const auto& input : inputs) text += "  " + (input ? to_text(*input) : "_") + ",\n";
    text += "}\n";
  }
  return text;
}

CaseFile parse_case_file(std::string_view text, std::string_view origin, bool check, const OpRegistry& ops) {
  Lexer lexer(text, origin);
  CaseFile file = parse_settings(lexer);
  file.test_case.program = parse_program(lexer, check, ops);
  while (!lexer.at_end()) {
    const size_t offset = lexer.peek().offset;
    if (!lexer.accept("inputs")) lexer.fail_expecting("'func', 'data' or 'inputs'");
    const Inputs& inputs = file.test_case.inputs.emplace_back(parse_list(
        lexer, "{", "}", [&] { return lexer.accept("_") ? std::nullopt : std::optional(parse_tensor(lexer)); }));
    try {
      if (check) bind_sizes(file.test_case.program.main(), inputs);
    } catch (const InputError& misfit) {
      lexer.fail_at(offset, misfit.what());
    }
  }
  return file;
}

Strings ops_texts_in(std::string_view text, std::string_view origin) {
  Lexer lexer(text, origin);
  return parse_settings(lexer).ops_texts;
}

}  // namespace irvet
