#include "families/spelling.h"

#include <algorithm>

#include "families/family.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

/// Null for a choice of a family that only its worker knows.
const SpellingChoice* known_choice(const std::string& key) {
  for (const Family* family : families()) {
    const std::vector<SpellingChoice>& choices = family->language().spellings.choices;
    if (const auto found = std::ranges::find(choices, key, &SpellingChoice::key); found != choices.end())
      return &*found;
  }
  return nullptr;
}

}  // namespace

void SpellingChoice::set(Spelling& spelling, size_t value) const {
  if (value == plainest) {
    spelling.choices.erase(key);
  } else {
    spelling.choices[key] = values[value];
  }
}

size_t SpellingChoice::value_in(const Spelling& spelling) const {
  const auto chosen = spelling.choices.find(key);
  if (chosen == spelling.choices.end()) return plainest;
  const auto found = std::ranges::find(values, chosen->second);
  if (found == values.end()) throw InputError("{}={} is not a choice of spelling", key, chosen->second);
  return found - values.begin();
}

int Editions::in(const Spelling& spelling) const {
  const auto chosen = spelling.choices.find(key);
  return chosen == spelling.choices.end() ? plainest : std::stoi(chosen->second);
}

void Editions::set(Spelling& spelling, int edition) const {
  spelling.choices.erase(key);
  if (edition != plainest) spelling.choices[key] = std::to_string(edition);
}

Spelling Spellings::draw(Random& random) const {
  Spelling spelling;
  for (const SpellingChoice& choice : choices) choice.set(spelling, random.weighted(choice.weights));
  return spelling;
}

std::vector<Spelling> simpler_spellings(const Spelling& spelling) {
  std::vector<Spelling> simpler;
  for (const auto& [key, value] : spelling.choices) {
    simpler.emplace_back(spelling).choices.erase(key);
    const SpellingChoice* choice = known_choice(key);
    if (choice == nullptr || choice->plainest != 0) continue;
    for (size_t plainer = 1; plainer < choice->value_in(spelling); ++plainer)
      choice->set(simpler.emplace_back(spelling), plainer);
  }
  return simpler;
}

std::string to_text(const Spelling& spelling) {
  return join(spelling.choices, " ", [](const auto& choice) { return choice.first + "=" + choice.second; });
}

Spelling parse_spelling(Lexer& lexer) {
  Spelling spelling;
  // The first pair may be the first token of the text.
  while (!lexer.at_line_end() || (!lexer.at_end() && lexer.peek().offset == 0)) {
    const size_t offset = lexer.peek().offset;
    const std::string key = lexer.expect(TokenKind::Word, "a choice of spelling");
    if (lexer.accept(".")) {
      const std::string full_key = key + "." + lexer.expect(TokenKind::Word, "a choice of spelling");
      lexer.expect("=");
      spelling.choices[full_key] = lexer.expect(TokenKind::Word, "a value");
      continue;
    }
    lexer.expect("=");
    const SpellingChoice* choice = known_choice(key);
    if (choice == nullptr) lexer.fail_at(offset, fmt::format("'{}' is not a choice of spelling", key));
    const auto value = std::ranges::find(choice->values, lexer.peek().text);
    if (value == choice->values.end()) lexer.fail_expecting("one of " + join(choice->values, ", "));
    lexer.next();
    choice->set(spelling, value - choice->values.begin());
  }
  return spelling;
}

}  // namespace irvet
