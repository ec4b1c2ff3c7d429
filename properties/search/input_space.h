#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "generators/inputs.h"
#include "generators/values.h"

namespace irvet {

/// A parameter, and what irvet takes it to hold unless the user says otherwise.
struct Slot {
  enum class Kind : uint8_t {
    Data,
    Index,     ///< Inside its tables.
    Steering,  ///< Small sizes, axes and counts.
    Mask,      ///< 0 and 1.
  };

  size_t position = 0;
  Kind kind = Kind::Data;
  DType dtype = DType::F32;
  Range range;
};

/// One set of inputs to try, made when its turn comes. Nothing if it cannot be made.
using Candidate = std::function<std::optional<Inputs>()>;
using Candidates = std::vector<Candidate>;

/// Variations of one set of inputs on which the original runs.
class InputSpace {
 public:
  /// Only the parameters that `base` gives a value with some elements have a slot.
  InputSpace(const Module& program, Inputs base, const Ranges& ranges, bool allows_negative_indices);

  const Inputs& base() const { return base_; }
  const SizeMap& sizes() const { return sizes_; }
  /// The smallest tensors first, since it is mostly a scalar that picks a branch.
  const std::vector<Slot>& slots() const { return slots_; }

  /// Gives an element from its position and its value so far.
  using Edit = std::function<Number(int64_t, Number)>;
  /// An element that would leave the slot's range stays as it is. Says whether any has changed.
  bool edit(Inputs& inputs, const Slot& slot, const Edit& element) const;
  bool fill(Inputs& inputs, const Slot& slot, Number value) const;

  /// The base after the change, if that says that it has changed anything.
  Candidate varied(std::function<bool(Inputs&)> change) const;

 private:
  Inputs base_;
  SizeMap sizes_;
  std::vector<Slot> slots_;
};

}  // namespace irvet
