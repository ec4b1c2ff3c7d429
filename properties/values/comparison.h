#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "properties/verdict.h"
#include "verifier/eval/evaluate.h"

namespace irvet {

/// The rounding of a correct program now and then takes it beyond kAllowedRadii, but not beyond this.
inline constexpr double kCertainRadii = 8;

/// How one run of a program compares with a run of the original.
struct RunComparison {
  /// The property that is broken, or empty.
  std::string property;
  std::string detail;
  /// Whether the only differences are too small to be certain of.
  bool borderline = false;
  /// Whether the runs have the same tuples, data and effects, so that their leaves correspond.
  bool are_aligned = true;
  /// For each result.
  std::vector<int64_t> elements;
  std::vector<int64_t> decided;

  bool differs() const { return !property.empty(); }
};

/// One tensor of a run: of its results in order, with tuples and data flattened, and then of its effects.
struct Leaf {
  const Array* array = nullptr;
  /// Nothing for an effect.
  std::optional<size_t> result;
};
std::vector<Leaf> leaves_of(const Evaluation& run);

/// By leaf and element. For a leaf of another shape, one flag stands for that difference.
using Marks = std::vector<std::vector<bool>>;

/// Compares a concrete run's results and effects with the bounded run of the original. If a concrete run of the
/// original is given too, decided elements must have the very same bits as in that. With `only`, all other elements
/// are taken to be undecided.
RunComparison compare_runs(const Evaluation& bounds, const Evaluation& actual, const Evaluation* exact = nullptr,
                           const Marks* only = nullptr);

/// A finished run with these results.
Evaluation evaluation_of(const std::vector<Tensor>& outputs);

}  // namespace irvet
