#include "properties/regions/result_run.h"

#include <algorithm>
#include <cmath>

#include "verifier/ir/equality.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// Floats, and the levels of a quantizer. Other integers are equal or else unrelated.
bool can_be_near(DType dtype) { return is_float(dtype) || (is_int(dtype) && bit_width(dtype) == 8); }

}  // namespace

std::vector<uint64_t> digests_of(const Trace& trace, const ValueIds& ids) {
  std::vector<uint64_t> digests;
  for (const ValueId id : ids) digests.push_back(id != kNoValue ? trace[id].digest : 0);
  return digests;
}

ResultRun::ResultRun(const Module& program, const Inputs& inputs, Cuts& cuts, int64_t fuel)
    : trace_(program, inputs, cuts, Numerics::Rounding) {
  const auto execute = [&](const Step& step) {
    const Samples results = trace_.compute(step, trace_.samples(step.operands));
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i]) trace_.set(step.results[i], *results[i]);
    }
    steps_[key_of(*step.binding, digests_of(trace_, step.operands))].push_back(&step);
  };
  trace_.run(execute, fuel);
  for (ValueId id = 0; id < trace_.size(); ++id) {
    const Trace::Entry& entry = trace_[id];
    if (!entry.is_computed) continue;
    if (!entry.name.empty()) by_name_[entry.name].push_back(id);
    if (by_digest_.emplace(entry.digest, id).second && !entry.is_constant && can_be_near(entry.dtype))
      by_size_[element_count(entry.shape)].push_back(id);
  }
}

uint64_t ResultRun::key_of(const Binding& binding, const std::vector<uint64_t>& operands) const {
  uint64_t key = hash_combine(hash_operation(binding), binding.results.size());
  // The hash of an operation has only a sample of a large tensor.
  for (const auto& [name, attr] : binding.attrs) {
    if (const auto* tensor = std::get_if<Tensor>(&attr)) key += tensor->digest();
  }
  for (const uint64_t digest : operands) key = hash_combine(key, digest);
  return key;
}

const Step* ResultRun::find_step(const Binding& binding, const std::vector<uint64_t>& operands) const {
  const auto found = steps_.find(key_of(binding, operands));
  if (found == steps_.end()) return nullptr;
  const Step* step = found->second.front();
  return same_operation(binding, *step->binding) && !trace_.draws(*step) ? step : nullptr;
}

const Step* ResultRun::find_draw(const Binding& binding, const std::vector<uint64_t>& operands,
                                 std::string_view name) const {
  const auto found = steps_.find(key_of(binding, operands));
  if (found == steps_.end()) return nullptr;
  std::vector<const Step*> steps = found->second;
  if (steps.size() > 1)
    std::erase_if(steps, [&](const Step* step) { return trace_[step->results.front()].name != name; });
  return steps.size() == 1 ? steps.front() : nullptr;
}

ValueId ResultRun::find_value(uint64_t digest) const {
  const auto found = by_digest_.find(digest);
  return found == by_digest_.end() ? kNoValue : found->second;
}

std::pair<double, ValueId> ResultRun::nearest_of(const ValueIds& ids, const Tensor& tensor) const {
  const Fingerprint wanted(tensor);
  std::pair<double, ValueId> nearest{INFINITY, kNoValue};
  for (const ValueId id : ids) {
    const Trace::Entry& entry = trace_[id];
    if (element_count(entry.shape) != tensor.size() || is_float(entry.dtype) != is_float(tensor.dtype())) continue;
    auto known = fingerprints_.find(id);
    if (known == fingerprints_.end()) known = fingerprints_.emplace(id, trace_.sample(id).tensor).first;
    nearest = std::min(nearest, {distance_between(wanted, known->second), id});
  }
  return nearest;
}

ValueId ResultRun::find_namesake(std::string_view name, const Tensor& tensor) const {
  const auto found = by_name_.find(name);
  return found == by_name_.end() ? kNoValue : nearest_of(found->second, tensor).second;
}

ValueId ResultRun::find_nearest(const Tensor& tensor) const {
  const auto found = by_size_.find(tensor.size());
  if (found == by_size_.end() || !can_be_near(tensor.dtype())) return kNoValue;
  const auto [distance, id] = nearest_of(found->second, tensor);
  return distance <= kNear ? id : kNoValue;
}

Sample ResultRun::sample_as(ValueId id, const Trace::Entry& other) const {
  Sample sample = trace_.sample(id);
  if (sample.tensor.dtype() == other.dtype && sample.tensor.shape() == other.shape) return sample;
  const Arithmetic math;
  return Sample::of(math.cast(math.leaf(sample.tensor), other.dtype).mid.reshaped(other.shape));
}

}  // namespace irvet
