#include <algorithm>

#include "generators/generator.h"
#include "verifier/ir/edit.h"
#include "verifier/support/embedded_file.h"
#include "verifier/text/parser.h"

namespace irvet {
namespace {

/// A line `with NAME = A | B | C`: the pattern stands for one copy for each choice, with that in place of `$NAME`.
struct Choices {
  std::string placeholder;
  Strings texts;
};

Choices parse_choices(Lexer& lexer) {
  Choices choices{.placeholder = "$" + lexer.expect(TokenKind::Word, "a placeholder's name")};
  lexer.expect("=");
  do {
    choices.texts.push_back(lexer.expect_name("a word or a string"));
  } while (lexer.accept("|"));
  return choices;
}

/// A choice that is just a word names its copy. Longer ones are numbered from 1.
std::string label_of(const Choices& choices, const std::string& choice) {
  return word_or_quoted(choice) == choice
             ? choice
             : std::to_string(std::ranges::find(choices.texts, choice) - choices.texts.begin() + 1);
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Where the next line that starts a pattern begins, or the end.
size_t next_pattern(std::string_view text, size_t from) {
  for (size_t end = text.find('\n', from); end != std::string_view::npos; end = text.find('\n', end + 1)) {
    const size_t start = text.find_first_not_of(" \t", end + 1);
    if (start != std::string_view::npos && text.substr(start).starts_with("pattern")) return end + 1;
  }
  return text.size();
}

Module parse_program(const std::string& text, std::string_view origin, const OpRegistry& ops, bool has_choices) {
  Lexer lexer(text, origin);
  ModuleParser parser(lexer, ops);
  if (!lexer.at("func") && !lexer.at("data")) lexer.fail_expecting("'func' or 'data'");
  const Module program = parser.parse_module();
  if (!lexer.at_end()) lexer.fail_expecting("'func', 'data' or 'pattern'");
  // Each choice reads only some of the constants and parameters that the text has for all.
  Function main = parser.checked(program).main();
  if (has_choices) {
    remove_dead_bindings(main, Effects(program));
    const std::vector<int> uses = count_uses(main);
    std::erase_if(main.body.params, [&](Var param) { return uses[param.id] == 0; });
  }
  return checked(program.with_function(std::move(main)));
}

/// The text from `begin` to `end`, on the lines that it has in the whole, so that errors are located there.
std::string excerpt(std::string_view text, size_t begin, size_t end) {
  return std::string(std::count(text.begin(), text.begin() + begin, '\n'), '\n')
      .append(text.substr(begin, end - begin));
}

/// The text is one pattern, or what comes before the first.
void add_patterns(const std::string& text, std::string_view origin, const OpRegistry& ops,
                  std::vector<Pattern>& patterns) {
  Lexer lexer(text, origin);
  parse_version(lexer);
  if (lexer.at_end()) return;
  lexer.expect("pattern");
  const std::string name = lexer.expect_name("the pattern's name");
  std::vector<Choices> all_choices;
  while (lexer.accept("with")) all_choices.push_back(parse_choices(lexer));

  std::vector<std::pair<std::string, std::string>> copies{{name, excerpt(text, lexer.peek().offset, text.size())}};
  for (const Choices& choices : all_choices) {
    decltype(copies) expanded;
    for (const auto& [copy_name, program] : copies) {
      for (const std::string& choice : choices.texts) {
        expanded.emplace_back(copy_name + "/" + label_of(choices, choice),
                              replace_all(program, choices.placeholder, choice));
      }
    }
    copies = std::move(expanded);
  }
  for (const auto& [copy_name, program] : copies)
    patterns.push_back({copy_name, parse_program(program, origin, ops, !all_choices.empty())});
}

}  // namespace

std::vector<Pattern> parse_patterns(std::string_view text, std::string_view origin, const OpRegistry& ops) {
  // The lexer's offsets count from after a byte order mark.
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::vector<Pattern> patterns;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = next_pattern(text, begin);
    add_patterns(excerpt(text, begin, end), origin, ops, patterns);
    begin = end;
  }
  return patterns;
}

const std::vector<Pattern>& standard_patterns() {
  static const std::vector<Pattern> patterns = [] {
    std::vector<Pattern> all;
    for (const EmbeddedFile& file : pattern_files()) {
      std::ranges::move(parse_patterns(file.text, file.path), std::back_inserter(all));
    }
    return all;
  }();
  return patterns;
}

}  // namespace irvet
