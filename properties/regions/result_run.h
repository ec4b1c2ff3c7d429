#pragma once

#include <map>
#include <optional>
#include <set>
#include <unordered_map>

#include "properties/regions/distance.h"
#include "properties/regions/trace.h"

namespace irvet {

/// The run of a pass's result, in which the original's steps and values are looked up.
class ResultRun {
 public:
  /// Throws as `Trace::run` does.
  ResultRun(const Module& program, const Inputs& inputs, Cuts& cuts, int64_t fuel);

  const Trace& trace() const { return trace_; }

  /// A step with this operator and operands of these digests, which therefore has the same results. Null if none.
  const Step* find_step(const Binding& binding, const std::vector<uint64_t>& operands) const;
  /// The same for a step that draws random numbers: the only one, or else the one with this name.
  const Step* find_draw(const Binding& binding, const std::vector<uint64_t>& operands, std::string_view name) const;
  /// The first value with this digest.
  ValueId find_value(uint64_t digest) const;

  /// Of the values with this name and as many elements, the nearest.
  ValueId find_namesake(std::string_view name, const Tensor& tensor) const;
  /// Of the values with as many elements, the nearest, unless even that is far.
  ValueId find_nearest(const Tensor& tensor) const;

  /// The value with another's dtype and shape.
  Sample sample_as(ValueId id, const Trace::Entry& other) const;

 private:
  uint64_t key_of(const Binding& binding, const std::vector<uint64_t>& operands) const;
  std::pair<double, ValueId> nearest_of(const ValueIds& ids, const Tensor& tensor) const;

  Trace trace_;
  std::unordered_map<uint64_t, std::vector<const Step*>> steps_;
  std::unordered_map<uint64_t, ValueId> by_digest_;
  std::unordered_map<std::string_view, ValueIds> by_name_;
  /// Those that are not constant, each once.
  std::unordered_map<int64_t, ValueIds> by_size_;
  mutable std::unordered_map<ValueId, Fingerprint> fingerprints_;
};

/// With 0 for an operand that is left out.
std::vector<uint64_t> digests_of(const Trace& trace, const ValueIds& ids);

}  // namespace irvet
