#pragma once

#include <map>
#include <string>
#include <vector>

#include "verifier/ir/module.h"
#include "verifier/support/random.h"

namespace irvet {

class Lexer;

/// One of the ways to write a program in a family, all of which mean the same.
struct Spelling {
  /// A choice that is absent has its plainest value.
  std::map<std::string, std::string, std::less<>> choices;

  bool operator==(const Spelling&) const = default;
};

struct SpellingChoice {
  /// It starts with the family's name and a dot, except in the default family.
  std::string key;
  /// From the plainest on, unless `plainest` names another.
  Strings values;
  std::vector<double> weights;
  size_t plainest = 0;

  void set(Spelling& spelling, size_t value) const;
  size_t value_in(const Spelling& spelling) const;
};

/// The numbered editions of a family's operators, such as ONNX's opsets. A spelling wishes for one, and lowering
/// raises that to the first that can express the program.
struct Editions {
  /// Of the choice that has the number.
  std::string key;
  int plainest = 0;
  /// A few, between which rewrites are most likely to differ.
  std::vector<int> landmarks;
  bool (*fits_program)(const Module& program, int edition) = nullptr;
  bool (*fits_binding)(const Function& function, const Binding& binding, int edition) = nullptr;
  /// What lowering makes of a wish. Throws Unsupported if no edition can express the program.
  int (*granted)(const Module& program, int wish) = nullptr;

  int in(const Spelling& spelling) const;
  void set(Spelling& spelling, int edition) const;
};

/// Those that a family offers.
struct Spellings {
  std::vector<SpellingChoice> choices;
  /// Those in which a pattern is most likely to make a pass fire. If there are none, that is the plainest.
  std::vector<Spelling> inviting;
  /// Null if the family has one edition only.
  const Editions* editions = nullptr;

  Spelling draw(Random& random) const;
};

/// The spellings that are one step nearer the plainest, for the shrinker.
std::vector<Spelling> simpler_spellings(const Spelling& spelling);

/// `key=value` pairs on one line.
std::string to_text(const Spelling& spelling);
/// Reads such pairs up to the end of the line.
Spelling parse_spelling(Lexer& lexer);

}  // namespace irvet
