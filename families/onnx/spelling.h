#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "verifier/support/random.h"
#include "verifier/text/lexer.h"

namespace irvet {

enum class ConstantForm : uint8_t {
  Initializers,
  Nodes,       ///< Constant nodes with `value`.
  ShortNodes,  ///< Constant nodes with `value_int`, `value_floats` and their like, where those can say it.
  Mixed,       ///< Each of the above in turn.
};

/// Every order is topological.
enum class NodeOrder : uint8_t {
  Program,
  Reversed,  ///< Of the nodes that are ready, the last in the program comes first.
  ByDepth,   ///< Constants, then what reads only those and the inputs, and so on.
};

/// Of inner values. The names that a program gives its parameters and results always stay.
enum class NameStyle : uint8_t {
  Plain,      ///< The program's own.
  Numeric,    ///< `0`, `1`, ...
  Generated,  ///< `val_0`, `_v_1` and others that passes make up themselves.
  Suffixed,   ///< Another value's name with `_0`, `_1` or the like added.
  Late,       ///< Numbers from the count of values on, where a pass that numbers its new values starts too.
};

/// The choices that the exporter makes among the ways to write one program in ONNX. The default is the plainest.
struct Spelling {
  /// A wish: the exporter raises it to the lowest that can express the program.
  int opset = 18;
  ConstantForm constants = ConstantForm::Initializers;
  NodeOrder order = NodeOrder::Program;
  NameStyle names = NameStyle::Plain;
  /// Attributes are written even where they have their default.
  bool defaults = false;
  /// Elements go in `float_data` and its like instead of `raw_data`.
  bool typed_data = false;
  /// Trailing optional inputs that are left out are written as empty names.
  bool empty_inputs = false;
  bool node_names = false;
  /// The types of inner values are written.
  bool value_info = false;
  /// The choices of a target with another format, by names such as `relax.blocks`. One that is absent is the plainest.
  std::map<std::string, std::string> others;

  bool operator==(const Spelling&) const = default;
};

/// One way in which a target with a format of its own lets a program be written. The first value is the plainest.
struct SpellingChoice {
  std::string key;
  std::vector<std::string> values;
  std::vector<double> weights;
};

/// ONNX's choices, or else these.
Spelling draw_spelling(Random& random, const std::vector<SpellingChoice>& others = {});

/// The spellings that are one step nearer the default, for the shrinker.
std::vector<Spelling> simpler_spellings(const Spelling& spelling);

/// `key=value` pairs on one line, for the choices that are not the default, and the opset unless there are others.
std::string to_text(const Spelling& spelling);
/// Reads such pairs up to the end of the line.
Spelling parse_spelling(Lexer& lexer);

}  // namespace irvet
