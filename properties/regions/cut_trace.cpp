#include "properties/regions/cut_trace.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <unordered_set>

#include "verifier/numerics/balls.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"

namespace irvet {
namespace {

constexpr size_t kMostRegionSteps = 400;
constexpr int64_t kMostRememberedElements = 8 << 20;

/// Sizes, indices and conditions, which two programs may well compute in their own ways.
bool is_bookkeeping(const Trace::Entry& entry) { return !entry.may_round; }

}  // namespace

const CutTrace::Cut* CutTrace::cut_at(ValueId id) const {
  const auto found = cuts_.find(id);
  return found == cuts_.end() ? nullptr : &found->second;
}

/// It has few distinct elements, or is no more like the value than like one of that value's operands.
bool CutTrace::may_fit_by_chance(ValueId id, ValueId counterpart) const {
  constexpr ptrdiff_t kLeastDistinct = 12;
  const Step& step = *trace[id].step;
  if (is_bookkeeping(trace[id]) || trace.draws(step)) return false;
  const Tensor tensor = result.trace().sample(counterpart).tensor;
  const Fingerprint theirs(tensor);
  std::array<uint64_t, std::tuple_size_v<decltype(theirs.elements)>> bits{};
  std::ranges::transform(theirs.elements, bits.begin(), [](double value) { return std::bit_cast<uint64_t>(value); });
  std::ranges::sort(bits);
  if (std::ranges::unique(bits).begin() - bits.begin() < kLeastDistinct) return true;

  const double from_own = distance_between(Fingerprint(trace.sample(id).tensor), theirs);
  return std::ranges::any_of(step.operands, [&](ValueId operand) {
    if (operand == kNoValue || trace[operand].is_constant || element_count(trace[operand].shape) != tensor.size())
      return false;
    // A step that both programs take may change nothing.
    if (trace[id].digest == result.trace()[counterpart].digest &&
        result.find_step(*step.binding, digests_of(trace, step.operands)) != nullptr)
      return cut_at(operand) != nullptr && cut_at(operand)->is_weak && trace[operand].digest == trace[id].digest;
    return distance_between(Fingerprint(trace.sample(operand).tensor), theirs) <= from_own;
  });
}

void CutTrace::cut_exactly(ValueId id, ValueId counterpart) {
  Cut cut{counterpart};
  for (const ValueId operand : trace[id].step->operands) {
    const Cut* earlier = cut_at(operand);
    if (earlier != nullptr && earlier->rounded > cut.rounded) cut = {counterpart, earlier->rounded, earlier->slack};
  }
  cut.is_weak = may_fit_by_chance(id, counterpart);
  cuts_[id] = cut;
}

void CutTrace::cut_within(ValueId id, ValueId counterpart, double slack) {
  cuts_[id] = {counterpart, id, slack, may_fit_by_chance(id, counterpart)};
  trace.set(id, result.sample_as(counterpart, trace[id]));
  if (!cuts_[id].is_weak) known_bounds_.erase(id);
}

void CutTrace::cut_at_fault(ValueId id, ValueId counterpart) {
  cuts_[id] = {.counterpart = counterpart, .rounded = id, .is_fault = true};
  trace.set(id, result.sample_as(counterpart, trace[id]));
  known_bounds_.erase(id);
}

uint64_t CutTrace::digest_in_result(ValueId leaf) const {
  if (const Cut* cut = cut_at(leaf)) return result.trace()[cut->counterpart].digest;
  if (result.find_value(trace[leaf].digest) != kNoValue) return trace[leaf].digest;
  // An input of the model, which the result takes in another dtype.
  const ValueId cast = result.find_nearest(trace.sample(leaf).tensor);
  return cast != kNoValue ? result.trace()[cast].digest : 0;
}

bool CutTrace::is_leaf(ValueId id, ValueId opened_from) const {
  const Trace::Entry& entry = trace[id];
  // A pass may fold constants in another way, and nothing tells how exact a draw or a size is but its value.
  if (entry.is_constant || cut_at(id) == nullptr || cut_at(id)->is_weak) return false;
  return id < opened_from || cut_at(id)->is_fault || is_bookkeeping(entry) || trace.draws(*entry.step);
}

Tensor CutTrace::leaf_under_budget(ValueId leaf) const {
  constexpr int64_t kLargestMask = 1 << 16;
  Tensor tensor = trace.sample(leaf).tensor;
  if (budget_ != Numerics::F16 || is_input(leaf) || !is_float(tensor.dtype()) || tensor.size() > kLargestMask)
    return tensor;
  const double largest = highest_value(DType::F16);
  const auto is_beyond = [&](double value) { return std::isfinite(value) && std::abs(value) > largest; };
  std::vector<double> values = tensor.to_doubles();
  if (std::ranges::none_of(values, is_beyond)) return tensor;
  has_clamped_ = true;
  for (double& value : values) value = is_beyond(value) ? std::copysign(largest, value) : value;
  return Tensor::from_doubles(tensor.dtype(), tensor.shape(), values);
}

std::optional<Array> CutTrace::where_unclamped(std::optional<Array> bounds, ValueId id) const {
  if (!bounds || !has_clamped_) return bounds;
  const std::vector<double> radii = radii_apart(*bounds, trace.sample(id).tensor);
  const auto is_moved = [](double apart) { return apart > kAllowedRadii; };
  if (std::ranges::none_of(radii, is_moved)) return bounds;
  const Balls balls(*bounds);
  const Tensor own = trace.sample(id).tensor;
  std::vector<double> mids = bounds->mid.to_doubles();
  Array marked{bounds->dtype, bounds->mid, std::nullopt, bounds->lineage};
  for (int64_t i = 0; i < own.size(); ++i) {
    set_radius(marked, i, is_moved(radii[i]) ? kUndecided : balls.radius(i));
    if (is_moved(radii[i])) mids[i] = own.as_double(i);
  }
  marked.mid = Tensor::from_doubles(bounds->mid.dtype(), own.shape(), mids);
  return marked;
}

Array CutTrace::leaf_bounds(ValueId id) const {
  Array array = trace.bounding().leaf(leaf_under_budget(id));
  // The result may have gone on from more digits than it gave the cut.
  if (trace[id].step != nullptr && is_float(array.dtype)) array.lineage = {.coarse = array.lineage.coarse};
  return array;
}

std::optional<Array> CutTrace::bounds_over(const Cone& cone, ValueId id, bool remembers) const {
  std::unordered_map<ValueId, int> uses{{id, 1}};
  for (const Step* step : cone.steps) {
    for (const ValueId operand : step->operands) ++uses[operand];
  }
  std::unordered_map<ValueId, Array> live;
  const auto is_given = [&](ValueId value) { return std::ranges::binary_search(cone.leaves, value); };
  const auto is_known = [&](ValueId value) { return remembers && known_bounds_.contains(value); };
  const auto read = [&](ValueId value) -> const Array* {
    if (value == kNoValue) return nullptr;
    if (is_known(value)) return &known_bounds_.at(value);
    if (!live.contains(value)) live.emplace(value, leaf_bounds(value));
    return &live.at(value);
  };
  try {
    for (const Step* step : cone.steps) {
      std::vector<std::optional<Array>> results;
      const auto is_plain = [&](ValueId operand) { return is_given(operand) && !is_known(operand); };
      if (step->binding->is("Gather") && std::ranges::all_of(step->operands, is_plain)) {
        // The rows that are picked have the table's own bounds, and a table of embeddings is large.
        results = {trace.bounding().leaf(trace.compute(*step, trace.samples(step->operands)).front()->tensor)};
        results.front()->lineage = {.coarse = results.front()->lineage.coarse};
      } else {
        std::vector<const Array*> operands;
        for (const ValueId operand : step->operands) operands.push_back(read(operand));
        results = trace.compute_bounds(*step, operands);
      }
      for (size_t i = 0; i < results.size(); ++i) {
        const ValueId made = step->results[i];
        if (results[i] && uses.contains(made) && !is_given(made)) live.emplace(made, std::move(*results[i]));
      }
      for (const ValueId operand : step->operands) {
        if (--uses[operand] == 0) live.erase(operand);
      }
    }
  } catch (const Undecided&) {
    return std::nullopt;
  }
  const Array& bounds = *read(id);
  return bounds.shape() == trace[id].shape ? std::optional(bounds) : std::nullopt;
}

std::optional<Array> CutTrace::bounds_of(ValueId id) {
  const auto stops = [&](ValueId each) { return known_bounds_.contains(each) || is_leaf(each, trace.size()); };
  std::optional<Array> bounds = bounds_over(cone_in(trace, id, stops), id, /*remembers=*/true);
  if (!bounds) return std::nullopt;
  int64_t elements = 0;
  for (const auto& [value, array] : known_bounds_) elements += array.size();
  constexpr size_t kMostRemembered = 64;
  while (elements > kMostRememberedElements || known_bounds_.size() > kMostRemembered)
    elements -= known_bounds_.extract(known_bounds_.begin()).mapped().size();
  known_bounds_.emplace(id, *bounds);
  return where_unclamped(std::move(bounds), id);
}

std::optional<Array> CutTrace::bounds_of(const Region& region) {
  if (region.opened_from == region.value) return bounds_of(region.value);
  return where_unclamped(bounds_over(region.before, region.value, /*remembers=*/false), region.value);
}

ValueId CutTrace::latest_cut(const Region& region) const {
  ValueId latest = kNoValue;
  for (const ValueId leaf : region.before.leaves) {
    if (trace[leaf].step != nullptr && !is_leaf(leaf, /*opened_from=*/0)) latest = leaf;
  }
  return latest;
}

/// The cut to take back, or kNoValue if there is none left. Nothing if the region stands.
std::optional<ValueId> CutTrace::doubtful_cut(const Region& region, bool minds_neighbours) const {
  const Trace& theirs = result.trace();
  std::unordered_set<uint64_t> given;
  for (const ValueId leaf : region.before.leaves) {
    if (is_input(leaf)) given.insert(digest_in_result(leaf));
  }
  // The result's value rests on something earlier, so it does not share the rounding of these cuts.
  const auto is_elsewhere = [&](ValueId leaf) {
    return !theirs[leaf].is_constant && !is_bookkeeping(theirs[leaf]) && !given.contains(theirs[leaf].digest);
  };
  const bool is_unbounded =
      region.after.steps.size() > kMostRegionSteps || std::ranges::any_of(region.after.leaves, is_elsewhere);
  if (is_unbounded && latest_cut(region) != kNoValue) return latest_cut(region);
  if (region.after.steps.size() > kMostRegionSteps) return kNoValue;
  if (!minds_neighbours) return std::nullopt;

  // Wide bounds may have fitted a neighbour of the true counterpart, such as the sum before a small bias.
  ValueIds others{region.counterpart};
  for (const Step* step : region.after.steps) others.insert(others.end(), step->results.begin(), step->results.end());
  for (const ValueId leaf : region.before.leaves) {
    const Cut* cut = cut_at(leaf);
    if (cut == nullptr || cut->rounded == kNoValue || !is_float(trace[leaf].dtype)) continue;
    const Tensor chosen = trace.sample(leaf).tensor;
    const auto is_alike = [&](ValueId other) {
      return theirs[other].is_computed && is_float(theirs[other].dtype) && !theirs[other].is_constant &&
             element_count(theirs[other].shape) == chosen.size() &&
             distance_between(chosen, theirs.sample(other).tensor) <= std::min(2 * cut->slack, kNear);
    };
    if (cut->slack > 0 && std::ranges::any_of(others, is_alike)) return cut->rounded;
  }
  return std::nullopt;
}

std::optional<Region> CutTrace::region_from(ValueId id, ValueId counterpart, ValueId opened_from,
                                            bool minds_neighbours) const {
  const Trace& theirs = result.trace();
  constexpr int kMostWidenings = 48;
  for (int widenings = 0; opened_from != kNoValue && widenings < kMostWidenings; ++widenings) {
    Region region{id, counterpart, cone_in(trace, id, [&](ValueId each) { return is_leaf(each, opened_from); })};
    if (region.before.steps.size() > kMostRegionSteps) return std::nullopt;
    region.opened_from = opened_from;
    std::unordered_set<uint64_t> given;
    for (const ValueId leaf : region.before.leaves) {
      if (is_input(leaf)) given.insert(digest_in_result(leaf));
    }
    size_t visited = 0;
    region.after = cone_in(theirs, counterpart, [&](ValueId each) {
      const Trace::Entry& entry = theirs[each];
      if (entry.is_constant) return false;
      return given.contains(entry.digest) || (each != counterpart && is_bookkeeping(entry)) ||
             theirs.draws(*entry.step) || ++visited > 4 * kMostRegionSteps;
    });
    const std::optional<ValueId> doubtful = doubtful_cut(region, minds_neighbours);
    if (!doubtful) return region;
    opened_from = std::min(*doubtful, opened_from - 1);
  }
  return std::nullopt;
}

std::optional<Region> CutTrace::region_of(ValueId id, ValueId counterpart) const {
  return region_from(id, counterpart, id);
}

std::optional<Region> CutTrace::narrow_region_of(ValueId id, ValueId counterpart) const {
  return region_from(id, counterpart, id, /*minds_neighbours=*/false);
}

std::optional<Region> CutTrace::widened(const Region& region) const {
  return region_from(region.value, region.counterpart, latest_cut(region));
}

}  // namespace irvet
