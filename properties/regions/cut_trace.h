#pragma once

#include <map>
#include <optional>
#include <vector>

#include "properties/regions/result_run.h"

namespace irvet {

/// The steps between a value and the cuts before it, in both runs.
struct Region {
  ValueId value = kNoValue;
  ValueId counterpart = kNoValue;
  Cone before;
  Cone after;
  /// The cuts from this value on are taken back.
  ValueId opened_from = kNoValue;
};

/// The original's trace, with its cuts: the values that the result's run has too, and from which the original goes on.
/// Each is within the bounds of what the cuts before it give, so the trace is that of a correct run.
class CutTrace {
 public:
  struct Cut {
    ValueId counterpart = kNoValue;
    /// The last value before it, or itself, that was cut by its bounds, and how wide those were.
    ValueId rounded = kNoValue;
    double slack = 0;
    /// The counterpart may fit by chance, so no bounds start from it.
    bool is_weak = false;
    /// The counterpart is known to be wrong.
    bool is_fault = false;
  };

  CutTrace(const Module& program, const Inputs& inputs, Cuts& cuts, Numerics budget, const ResultRun& result)
      : trace(program, inputs, cuts, budget), result(result), budget_(budget) {}

  Trace trace;
  const ResultRun& result;

  const Cut* cut_at(ValueId id) const;
  /// The value has the very bits of its counterpart.
  void cut_exactly(ValueId id, ValueId counterpart);
  /// The value is replaced by its counterpart.
  void cut_within(ValueId id, ValueId counterpart, double slack);
  void cut_at_fault(ValueId id, ValueId counterpart);

  /// What a correct run could give the value, from the cuts before it. Nothing if rounding could change a shape or an
  /// index on the way.
  std::optional<Array> bounds_of(ValueId id);
  std::optional<Array> bounds_of(const Region& region);

  /// A cut is a guess, so the region is widened until it starts from cuts on which the result's value rests too.
  /// Nothing if that takes much of the model.
  std::optional<Region> region_of(ValueId id, ValueId counterpart) const;
  /// The same, where something else shows that no cut was made at a neighbour of its true counterpart.
  std::optional<Region> narrow_region_of(ValueId id, ValueId counterpart) const;
  /// With its latest cut taken back. Nothing if it has none.
  std::optional<Region> widened(const Region& region) const;

  /// Whether the original's value is one of a region's inputs, and not a constant.
  bool is_input(ValueId leaf) const { return !trace[leaf].is_constant; }
  /// Converters to f16 put its largest number for a larger constant, such as a mask's. Bounds start from that, and
  /// hold only where the original's own values lie within them too.
  Tensor leaf_under_budget(ValueId leaf) const;
  bool has_clamped() const { return has_clamped_; }
  /// The digest of the value that the result has for such an input.
  uint64_t digest_in_result(ValueId leaf) const;

 private:
  bool may_fit_by_chance(ValueId id, ValueId counterpart) const;
  bool is_leaf(ValueId id, ValueId opened_from) const;
  std::optional<Region> region_from(ValueId id, ValueId counterpart, ValueId opened_from,
                                    bool minds_neighbours = true) const;
  std::optional<ValueId> doubtful_cut(const Region& region, bool minds_neighbours) const;
  ValueId latest_cut(const Region& region) const;
  Array leaf_bounds(ValueId id) const;
  std::optional<Array> where_unclamped(std::optional<Array> bounds, ValueId id) const;
  std::optional<Array> bounds_over(const Cone& cone, ValueId id, bool remembers) const;

  const Numerics budget_;
  mutable bool has_clamped_ = false;
  std::unordered_map<ValueId, Cut> cuts_;
  /// Of the latest values that were asked for and not cut.
  std::map<ValueId, Array> known_bounds_;
};

}  // namespace irvet
