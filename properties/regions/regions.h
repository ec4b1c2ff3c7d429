#pragma once

#include <optional>
#include <set>

#include "properties/pair.h"

// A whole run's bounds hold all of a model's weights in f64, and say nothing after a few layers of f16. So a large
// model is judged in the small regions between the values that both programs have. docs/models.md gives the method.
namespace irvet {

/// Whether the original is large enough for that.
bool is_judged_by_regions(const Module& original);

/// The elements of its constants and defaults.
int64_t count_weights(const Module& program);

/// The last line of a violation's detail, if irvet stopped looking.
inline constexpr std::string_view kMoreRegions = "later regions may fail too";

/// Both programs, run on one set of inputs.
struct RegionRun {
  /// The bounds are those of the last regions. Nothing if a fault leaves them without meaning.
  std::optional<PairRun> run;
  /// Some regions fail, in a way that lasts to the results. It may be in doubt.
  std::optional<Observation> difference;
  /// If some output was not cut: the value from which on the programs could not be matched, or empty.
  std::optional<std::string> lost_at;
  std::set<const Block*> entered;
  std::vector<RegionError> errors;
  /// The outputs of plain runs, the original's only if they came for nothing.
  std::optional<std::vector<Tensor>> original_outputs;
  std::vector<Tensor> result_outputs;
};

/// Nothing if a run fails or cannot be traced, or if regions cannot tell.
std::optional<RegionRun> run_regions(const Pair& pair, const Inputs& inputs, const Inputs& matched, int64_t fuel);

/// Uses the run on these inputs, if there is one.
Measurements measure_pair(const Pair& pair, const Inputs& inputs, const std::optional<RegionRun>& regions);

}  // namespace irvet
