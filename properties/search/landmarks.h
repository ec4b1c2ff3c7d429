#pragma once

#include <optional>
#include <vector>

#include "generators/values.h"
#include "verifier/ir/module.h"

namespace irvet {

/// A place where a program's behaviour turns: where an operand passes another, or a fixed number.
struct Turn {
  const Binding* binding = nullptr;
  bool is_in_result = false;
  size_t operand = 0;
  std::optional<size_t> other;
  Number threshold = 0;
};

/// What the text of two programs says about where they may part. Each list has the most promising first: those of the
/// operators that only one of the programs has.
struct Landmarks {
  /// Constants, and the limits of the dtypes on the way.
  std::vector<Number> values;
  /// How many of them an operator that only one program has compares against.
  size_t decisive_values = 0;
  /// Magnitudes at which a small constant, such as an epsilon, matters.
  std::vector<Number> scales;
  /// Those that constants mention.
  std::vector<int64_t> sizes;
  std::vector<Turn> turns;
  bool tests_for_nan = false;
};

Landmarks find_landmarks(const Module& before, const Module& after);

/// The value in that dtype, then those just beside it, further off, and of the other sign.
std::vector<Number> neighbourhood(Number value, DType dtype);

}  // namespace irvet
