#pragma once

#include <optional>
#include <string>
#include <vector>

#include "properties/pair.h"

namespace irvet {

/// The elements that the bounds have left undecided in every run, at the shapes of the first.
class BlindSpots {
 public:
  void add(const Evaluation& bounds);

  /// One at which plain runs of the two programs differ. Nothing then shows that the result is right there.
  std::optional<std::string> find_difference(const Pair& pair, const Inputs& first_inputs) const;

 private:
  struct OfLeaf {
    Sizes shape;
    std::vector<int64_t> elements;
  };
  std::optional<std::vector<OfLeaf>> leaves_;
};

}  // namespace irvet
