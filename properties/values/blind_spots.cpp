#include "properties/values/blind_spots.h"

#include <algorithm>

#include "generators/values.h"
#include "properties/values/comparison.h"
#include "verifier/numerics/balls.h"

namespace irvet {

void BlindSpots::add(const Evaluation& bounds) {
  const std::vector<Leaf> leaves = leaves_of(bounds);
  if (!leaves_) {
    leaves_.emplace();
    for (const Leaf& leaf : leaves) {
      OfLeaf& blind = leaves_->emplace_back(OfLeaf{leaf.array->shape()});
      for (int64_t i = 0; leaf.array->radius && i < leaf.array->size(); ++i) {
        if (Balls(*leaf.array).radius(i) == kUndecided) blind.elements.push_back(i);
      }
    }
  }
  for (size_t i = 0; i < std::min(leaves.size(), leaves_->size()); ++i) {
    const Array& array = *leaves[i].array;
    const Balls balls(array);
    OfLeaf& blind = (*leaves_)[i];
    // At other sizes there is no telling which element is which.
    if (array.shape() != blind.shape) {
      if (array.size() > 0 && (!array.radius || std::ranges::count(array.radius->lanes<double>(), kUndecided) == 0))
        blind.elements.clear();
      continue;
    }
    std::erase_if(blind.elements, [&](int64_t element) { return balls.radius(element) < kUndecided; });
  }
}

std::optional<std::string> BlindSpots::find_difference(const Pair& pair, const Inputs& first_inputs) const {
  if (!leaves_ || std::ranges::all_of(*leaves_, [](const OfLeaf& leaf) { return leaf.elements.empty(); }))
    return std::nullopt;
  const std::vector<Tensor> was = pair.runner.concrete(pair.before, first_inputs).tensors();
  const std::vector<Tensor> now =
      pair.runner.concrete(pair.after, *inputs_for(pair.after, pair.before, first_inputs)).tensors();
  for (size_t i = 0; i < std::min({was.size(), now.size(), leaves_->size()}); ++i) {
    const OfLeaf& blind = (*leaves_)[i];
    if (was[i].shape() != blind.shape || now[i].shape() != blind.shape) continue;
    for (const int64_t at : blind.elements) {
      const Number before = number_at(was[i], at);
      const Number after = number_at(now[i], at);
      if (before == after || (std::isnan(before) && std::isnan(after))) continue;
      return fmt::format("element {} of result {} was decided in no run, and is {} before and {} after", at, i,
                         element_text(was[i], at), element_text(now[i], at));
    }
  }
  return std::nullopt;
}

}  // namespace irvet
