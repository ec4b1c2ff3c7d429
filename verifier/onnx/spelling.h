#pragma once

#include <string>
#include <vector>

#include "verifier/support/random.h"
#include "verifier/text/lexer.h"

namespace irvet {

/// The choices that the exporter makes among the ways to write one program in ONNX. The default is the plainest.
struct Spelling {
  /// A wish: the exporter raises it to the lowest that can express the program.
  int opset = 18;

  bool operator==(const Spelling&) const = default;
};

Spelling draw_spelling(Random& random);

/// The spellings that are one step nearer the default, for the shrinker.
std::vector<Spelling> simpler_spellings(const Spelling& spelling);

/// `key=value` pairs on one line, for the choices that are not the default, and always the opset.
std::string to_text(const Spelling& spelling);
/// Reads such pairs up to the end of the line.
Spelling parse_spelling(Lexer& lexer);

}  // namespace irvet
