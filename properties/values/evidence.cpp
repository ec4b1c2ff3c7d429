#include "properties/values/evidence.h"

#include <algorithm>

#include "properties/values/cuts.h"
#include "verifier/numerics/compare.h"

namespace irvet {

Distances::Distances(const Evaluation& bounds, const Evaluation& run, const Evaluation* exact) {
  const std::vector<Leaf> expected = leaves_of(bounds);
  const std::vector<Leaf> actual = leaves_of(run);
  const std::vector<Leaf> bits = exact != nullptr ? leaves_of(*exact) : std::vector<Leaf>();
  for (size_t i = 0; i < expected.size(); ++i) {
    const auto fits = [&](const std::vector<Leaf>& leaves) {
      return i < leaves.size() && leaves[i].array->shape() == expected[i].array->shape();
    };
    auto& radii = leaves_.emplace_back();
    if (fits(actual))
      radii = radii_apart(*expected[i].array, actual[i].array->mid, fits(bits) ? &bits[i].array->mid : nullptr);
    largest_.push_back(!radii ? INFINITY : radii->empty() ? 0 : std::ranges::max(*radii));
  }
}

double Distances::at(Spot spot) const {
  if (spot.leaf == Spot::kWhole) return largest_.empty() ? 0 : std::ranges::max(largest_);
  if (spot.leaf >= leaves_.size()) return INFINITY;
  const auto& radii = leaves_[spot.leaf];
  return radii && spot.element < radii->size() ? (*radii)[spot.element] : largest_[spot.leaf];
}

bool Distances::is_within(Spot spot) const { return at(spot) <= kAllowedRadii; }

std::vector<Spot> Distances::spots() const {
  std::vector<Spot> spots;
  for (size_t leaf = 0; leaf < leaves_.size(); ++leaf) {
    if (!leaves_[leaf]) spots.push_back({leaf});
    for (size_t element = 0; leaves_[leaf] && element < leaves_[leaf]->size(); ++element) {
      if (!is_within({leaf, element})) spots.push_back({leaf, element});
    }
  }
  return spots;
}

Evidence::Evidence(const Pair& of_pair, const Inputs& on_inputs, const Inputs& as_matched, const PairRun& in_run)
    : pair(of_pair),
      inputs(on_inputs),
      matched(as_matched),
      run(in_run),
      expected(leaves_of(run.bounds)),
      actual(leaves_of(run.actual)),
      distances(run.bounds, run.actual, run.exact ? &*run.exact : nullptr) {}

SpotTest Evidence::in_results(std::vector<bool> flagged) const {
  if (std::ranges::count(flagged, true) == 0) return {};
  return [this, flagged = std::move(flagged)](Spot spot) {
    return spot.leaf == Spot::kWhole || !expected[spot.leaf].result || flagged[*expected[spot.leaf].result];
  };
}

const Evaluation& Evidence::own_bounds() {
  if (own_bounds_) return *own_bounds_;
  return own_bounds_.emplace(pair.runner.bounded(pair.before, inputs));
}

const Evaluation& Evidence::wide_result() {
  if (wide_result_) return *wide_result_;
  wide_result_ = pair.runner.bounded(pair.after, matched);
  wide_leaves_ = leaves_of(*wide_result_);
  return *wide_result_;
}

const Array* Evidence::wide_leaf(size_t leaf) {
  const bool fits = wide_result().done() && leaf < wide_leaves_.size() && leaf < actual.size() &&
                    wide_leaves_[leaf].array->shape() == actual[leaf].array->shape();
  return fits ? wide_leaves_[leaf].array : nullptr;
}

Runtime* Evidence::witness() const {
  const Cuts* cuts = pair.runner.cuts();
  if (cuts != nullptr && !cuts->notes().drawn_before.drawn.empty()) return nullptr;
  return pair.options.runtime_for(run.used_runtime ? RuntimeUse::None : RuntimeUse::Confirming);
}

const RuntimeResult* Evidence::control() {
  if (!control_ && witness() != nullptr) control_ = witness()->try_run(pair.before, inputs);
  return control_ ? &*control_ : nullptr;
}

const RuntimeResult* Evidence::result_on_runtime() {
  if (!result_on_runtime_ && witness() != nullptr) result_on_runtime_ = witness()->try_run(pair.after, matched);
  return result_on_runtime_ ? &*result_on_runtime_ : nullptr;
}

}  // namespace irvet
