#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "properties/verdict.h"
#include "verifier/eval/evaluate.h"

namespace irvet {

/// Distances between kAllowedRadii and this are seen now and then in correct programs, so they convict nobody.
inline constexpr double kCertainRadii = 8;

/// How one run of a program compares with a run of the original.
struct RunComparison {
  /// The property that is broken, or empty.
  std::string property;
  std::string detail;
  /// Whether the only differences are too small to be certain of.
  bool borderline = false;
  /// For each result.
  std::vector<int64_t> elements;
  std::vector<int64_t> decided;

  bool differs() const { return !property.empty(); }
};

/// Compares a concrete run's results and effects with the bounded run of the original. If a concrete run of the
/// original is given too, decided elements must have the very same bits as in that.
RunComparison compare_runs(const Evaluation& bounds, const Evaluation& actual, const Evaluation* exact = nullptr);

/// Compares two runs on a foreign runtime. With no radii to go by, only a gross difference is certain.
RunComparison compare_unbounded_runs(const std::vector<Tensor>& expected, const std::vector<Tensor>& actual);

/// A finished run with these results.
Evaluation evaluation_of(const std::vector<Tensor>& outputs);

}  // namespace irvet
