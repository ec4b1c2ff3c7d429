#pragma once

#include <cstdint>

#include "families/spelling.h"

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
struct OnnxSpelling {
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
};

/// Choices of other families are passed over.
OnnxSpelling onnx_spelling(const Spelling& spelling);
Spelling spelling_of(const OnnxSpelling& spelling);

const Spellings& onnx_spellings();

}  // namespace irvet
