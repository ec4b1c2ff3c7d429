#include "tests/ops/cases.h"

#include <fmt/core.h>

#include "verifier/support/files.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet::test {
namespace {

Strings items_of(const std::string& text) {
  Strings items = split(text, ';');
  for (std::string& item : items) item.erase(0, item.find_first_not_of(' '));
  return items;
}

OpCase parse_case(const std::string& line) {
  const size_t name_end = line.find(' ');
  const size_t arrow = line.find(" => ");
  const Strings results = items_of(line.substr(arrow + 4));
  Strings params;
  Strings arguments;
  std::string body;
  for (const std::string& item : items_of(line.substr(name_end, arrow - name_end))) {
    const std::string var = fmt::format("%x{}", arguments.size());
    const bool is_inline = item == "_" || item.find('=') != std::string::npos;
    arguments.push_back(is_inline ? item : var);
    if (is_inline) continue;
    if (item.starts_with("dims")) {
      params.push_back(fmt::format("{}_of: f32{}", var, item.substr(4)));
      body += fmt::format("{0} = Shape {0}_of\n", var);
    } else if (item.ends_with('}')) {
      body += fmt::format("{} = const {}\n", var, item);
    } else {
      params.push_back(fmt::format("{}: {}", var, item));
    }
  }
  int count = 0;
  const std::string names = join(results, ", ", [&](const std::string&) { return fmt::format("%y{}", count++); });
  const std::string program = fmt::format("func @main({0}) {{\n{1}{2} = {3} {4}\nreturn {2}\n}}\n", join(params, ", "),
                                          body, names, line.substr(0, name_end), join(arguments, ", "));
  return {line, parse_module(program, line), results};
}

}  // namespace

std::vector<OpCase> read_cases(const std::string& file_name) {
  std::vector<OpCase> cases;
  for (const std::string& line : split(read_file("tests/ops/data/" + file_name), '\n')) {
    if (!line.empty() && !line.starts_with('#')) cases.push_back(parse_case(line));
  }
  return cases;
}

Tensor parse_tensor(const std::string& text) {
  const Module module = parse_module(fmt::format("func @main() {{\n%x = const {}\nreturn %x\n}}\n", text), text);
  return module.main().body.bindings[0].attr<Tensor>("value");
}

}  // namespace irvet::test
