#pragma once

#include <map>
#include <set>
#include <vector>

#include "properties/regions/cut_trace.h"
#include "properties/regions/region.h"

namespace irvet {

/// A value that the result seems to have too, but far outside its bounds.
struct Parting {
  Region region;
  Array bounds;
  Fit fit;
  /// How many of the trace's choices come before it.
  size_t choices = 0;
  /// The result's later values follow from its own value here, as the original's would.
  bool is_carried = false;
  /// Some later value is the original's again, so the result's was another value, or a later change undoes this one.
  bool is_undone = false;
  bool reaches_outputs = false;
};

/// What earlier walks on the same inputs have found of partings, by the original's value.
struct Rulings {
  /// The original goes on from the result's value, so that later faults show.
  std::map<ValueId, ValueId> faults;
  /// Wider regions must account for these.
  std::set<ValueId> harmless;
};

/// Runs the original in step with the result's run, and cuts it wherever they agree.
///
/// A step that the result took on the same operands is not computed. A value that has the bits of one of the result's
/// needs no bounds. Only the rest is bounded, from the cuts before it.
class Walk {
 public:
  Walk(const Module& program, const Inputs& inputs, Cuts& cuts, Numerics budget, const ResultRun& result,
       const Rulings& rulings);

  /// Tells `on_step` how many steps are done. Throws as `Trace::run` does.
  void run(int64_t fuel, const std::function<void(int64_t)>& on_step);

  const CutTrace& cut_trace() const { return cut_; }
  /// Those that have no ruling yet.
  std::vector<const Parting*> open_partings() const;
  const std::vector<RegionError>& errors() const { return errors_; }
  /// Whether no value was replaced, so that this is a plain run of the original.
  bool is_plain() const { return is_plain_; }
  /// The first value after the last cut by bounds that the result seems to have too, and that could not be cut.
  std::string_view lost_at() const { return lost_at_ != kNoValue ? trace_[lost_at_].name : ""; }
  /// What a correct run could give an output, from the cuts before it.
  std::optional<Array> output_bounds(size_t position);

  /// The results of a step for any operands, which the result's run may know already.
  Samples results_for(const Step& step, const Samples& operands) const;

 private:
  /// Of a value behind partings: what it is if the original goes on from the result's values at those.
  struct Shadow {
    Sample sample;
    std::set<size_t> partings;
  };

  void take(const Step& step);
  void take_draw(const Step& step);
  std::vector<std::optional<Shadow>> shadows_of(const Step& step) const;
  bool follow(ValueId id, Shadow shadow);
  /// The likeliest first.
  ValueIds candidates_for(ValueId id, const Tensor& tensor) const;
  std::pair<double, ValueId> nearest_to(ValueId id, const Tensor& tensor) const;
  bool try_cut(ValueId id);
  bool cut_if_it_holds(ValueId id, ValueId counterpart, const Array& bounds, const Fit& fit);
  void examine(ValueId id);
  void note_error(ValueId id, const Fit& fit, bool fails);
  bool holds_without_outliers(const Region& region) const;
  bool requantizes(const Region& region) const;

  CutTrace cut_;
  Trace& trace_;
  const ResultRun& result_;
  const Function& main_;
  const Numerics budget_;
  const Rulings& rulings_;
  /// By variable of main: the result's output in its place.
  std::map<Var, ValueId> outputs_;
  /// Of the outputs that were cut by their bounds.
  std::map<ValueId, Array> output_bounds_;
  std::set<const Step*> taken_draws_;
  std::unordered_map<ValueId, Shadow> shadows_;
  std::deque<Parting> partings_;
  std::vector<RegionError> errors_;
  ValueId lost_at_ = kNoValue;
  bool is_plain_ = true;
  bool has_overflowed_ = false;
};

}  // namespace irvet
