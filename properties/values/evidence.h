#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "properties/pair.h"
#include "properties/values/comparison.h"

namespace irvet {

/// Where two runs differ.
struct Spot {
  static constexpr size_t kWhole = SIZE_MAX;
  /// kWhole if the result does not run, or has another form.
  size_t leaf = kWhole;
  /// kWhole if the leaf has another shape.
  size_t element = kWhole;

  bool is_element() const { return element != kWhole; }
};

/// What an allowance or a doubt covers. Null for nothing.
using SpotTest = std::function<bool(Spot)>;

/// How many radii each element of a run is from the bounds.
class Distances {
 public:
  /// Leaves correspond by position. With `exact`, any other bit than in that run is infinitely far.
  Distances(const Evaluation& bounds, const Evaluation& run, const Evaluation* exact = nullptr);

  /// Infinite for a leaf that the run lacks or has in another shape. For a whole leaf or run it is the largest.
  double at(Spot spot) const;
  bool is_within(Spot spot) const;
  /// Those that are not within the bounds.
  std::vector<Spot> spots() const;

 private:
  /// Nothing for another shape.
  std::vector<std::optional<std::vector<double>>> leaves_;
  std::vector<double> largest_;
};

/// A difference between two runs, with the further runs that help to weigh it. Each is made when it is first asked for.
class Evidence {
 public:
  Evidence(const Pair& of_pair, const Inputs& on_inputs, const Inputs& as_matched, const PairRun& in_run);

  const Pair& pair;
  const Inputs& inputs;
  const Inputs& matched;
  const PairRun& run;
  const std::vector<Leaf> expected;
  const std::vector<Leaf> actual;
  const Distances distances;

  /// Of an element.
  double expected_at(Spot spot) const { return expected[spot.leaf].array->mid.as_double(spot.element); }
  double actual_at(Spot spot) const { return actual[spot.leaf].array->mid.as_double(spot.element); }
  /// Covers the spots of those of main's results that are flagged, and any that is of no one result.
  SpotTest in_results(std::vector<bool> flagged) const;

  /// The original's bounds when it follows no other run.
  const Evaluation& own_bounds();
  /// The result's bounded run, whose midpoints are in f64.
  const Evaluation& wide_result();
  /// Null unless it is done, and has the leaves of the actual run.
  const Array* wide_leaf(size_t leaf);

  /// On the runtime. Null if there is none that may be used, or a run would draw other random numbers.
  const RuntimeResult* control();
  const RuntimeResult* result_on_runtime();

 private:
  Runtime* witness() const;

  std::optional<Evaluation> own_bounds_;
  std::optional<Evaluation> wide_result_;
  std::vector<Leaf> wide_leaves_;
  std::optional<RuntimeResult> control_;
  std::optional<RuntimeResult> result_on_runtime_;
};

}  // namespace irvet
