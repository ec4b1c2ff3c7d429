#include "families/onnx/spelling.h"

#include <algorithm>
#include <array>
#include <functional>

#include "families/onnx/history.h"
#include "verifier/support/error.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// A field of Spelling other than the opset. Its first value is the default.
struct Choice {
  std::string key;
  Strings values;
  std::vector<double> weights;
  std::function<size_t(const Spelling&)> get;
  std::function<void(Spelling&, size_t)> set;
};

template <class Field>
Choice choice(std::string key, Field Spelling::* field, Strings values, std::vector<double> weights) {
  return {std::move(key), std::move(values), std::move(weights),
          [field](const Spelling& spelling) { return static_cast<size_t>(spelling.*field); },
          [field](Spelling& spelling, size_t value) { spelling.*field = static_cast<Field>(value); }};
}

Choice flag(std::string key, bool Spelling::* field, double chance) {
  return choice(std::move(key), field, {"false", "true"}, {1 - chance, chance});
}

// Most rewrites look only at initializers, and many fire only with value_info, so those are the likeliest.
const std::vector<Choice>& choices() {
  static const std::vector<Choice> all{
      choice("constants", &Spelling::constants, {"initializers", "nodes", "short_nodes", "mixed"}, {14, 2, 2, 2}),
      choice("order", &Spelling::order, {"program", "reversed", "by_depth"}, {6, 3, 1}),
      choice("names", &Spelling::names, {"plain", "numeric", "generated", "suffixed", "late"}, {6, 1, 1, 1, 1}),
      flag("defaults", &Spelling::defaults, 0.3),
      flag("typed_data", &Spelling::typed_data, 0.25),
      flag("empty_inputs", &Spelling::empty_inputs, 0.12),
      flag("node_names", &Spelling::node_names, 0.5),
      flag("value_info", &Spelling::value_info, 0.65),
  };
  return all;
}

int draw_opset(Random& random) {
  // From 9 to 23. Old forms have code of their own in most passes, and later opsets than these load in few targets.
  constexpr std::array<double, 15> kWeights{11, 9, 8, 4, 12, 2, 2, 2, 9, 16, 2, 3, 8, 2, 10};
  return kOldestExportedOpset + static_cast<int>(random.weighted(kWeights));
}

void parse_choice(Lexer& lexer, const Choice& choice, Spelling& spelling) {
  const auto value = std::ranges::find_if(choice.values, [&](const std::string& name) { return lexer.at(name); });
  if (value == choice.values.end()) lexer.fail_expecting("one of " + join(choice.values, ", "));
  lexer.next();
  choice.set(spelling, value - choice.values.begin());
}

int parse_opset(Lexer& lexer) {
  const size_t offset = lexer.peek().offset;
  const int64_t opset = lexer.expect_int();
  if (opset < kOldestExportedOpset || opset > kNewestOpset) {
    lexer.fail_at(offset, fmt::format("the opset must be from {} to {}", kOldestExportedOpset, kNewestOpset));
  }
  return static_cast<int>(opset);
}

}  // namespace

Spelling draw_spelling(Random& random, const std::vector<SpellingChoice>& others) {
  Spelling spelling;
  for (const SpellingChoice& choice : others) {
    if (const size_t value = random.weighted(choice.weights)) spelling.others[choice.key] = choice.values[value];
  }
  if (!others.empty()) return spelling;
  spelling.opset = draw_opset(random);
  for (const Choice& choice : choices()) choice.set(spelling, random.weighted(choice.weights));
  return spelling;
}

std::vector<Spelling> simpler_spellings(const Spelling& spelling) {
  std::vector<Spelling> simpler;
  if (spelling.opset != Spelling{}.opset) simpler.emplace_back(spelling).opset = Spelling{}.opset;
  for (const Choice& choice : choices()) {
    for (size_t value = 0; value < choice.get(spelling); ++value) choice.set(simpler.emplace_back(spelling), value);
  }
  for (const auto& [key, value] : spelling.others) simpler.emplace_back(spelling).others.erase(key);
  return simpler;
}

std::string to_text(const Spelling& spelling) {
  std::string text = join(spelling.others, " ", [](const auto& choice) { return choice.first + "=" + choice.second; });
  if (text.empty() || spelling.opset != Spelling{}.opset)
    text += fmt::format("{}opset={}", text.empty() ? "" : " ", spelling.opset);
  for (const Choice& choice : choices()) {
    const size_t value = choice.get(spelling);
    if (value != 0) text += fmt::format(" {}={}", choice.key, choice.values[value]);
  }
  return text;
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
      spelling.others[full_key] = lexer.expect(TokenKind::Word, "a value");
      continue;
    }
    lexer.expect("=");
    const auto found = std::ranges::find(choices(), key, &Choice::key);
    if (found != choices().end()) {
      parse_choice(lexer, *found, spelling);
    } else if (key == "opset") {
      spelling.opset = parse_opset(lexer);
    } else {
      lexer.fail_at(offset, fmt::format("'{}' is not a choice of spelling", key));
    }
  }
  return spelling;
}

}  // namespace irvet
