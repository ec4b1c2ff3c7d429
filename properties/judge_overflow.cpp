#include "properties/judge_overflow.h"

#include <cmath>
#include <limits>
#include <map>
#include <set>

#include "properties/judge_run.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

/// An ordinary factor takes such a number out of range.
constexpr double kHuge = 1e36;

bool is_huge(double value) { return std::isfinite(value) && std::abs(value) >= kHuge; }

bool has_huge_element(const Tensor* tensor) {
  for (int64_t at = 0; tensor != nullptr && is_float(tensor->dtype()) && at < tensor->size(); ++at) {
    if (is_huge(tensor->as_double(at))) return true;
  }
  return false;
}

bool may_overflow(const Module& program, const Inputs& inputs) {
  bool has_huge = false;
  for (const auto& input : inputs) has_huge |= input && has_huge_element(&*input);
  for_each_binding(program, [&](const Binding& binding) {
    for (const auto& [name, value] : binding.attrs) has_huge |= has_huge_element(std::get_if<Tensor>(&value));
  });
  for (const VarInfo& var : program.main().vars) has_huge |= has_huge_element(var.default_value.get());
  return has_huge;
}

/// A hash for each operator, of it and all that feeds it, in which every constant is alike.
std::multiset<uint64_t> groupings(const Module& program) {
  std::multiset<uint64_t> all;
  for (const auto& function : program.functions()) {
    std::map<Var, uint64_t> hashes;
    const Vars& params = function->body.params;
    for (size_t i = 0; i < params.size(); ++i) hashes[params[i]] = i + 1;
    for_each_binding(function->body, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Const) return;
      uint64_t hash = hash_operation(binding);
      for (const Var operand : binding.operands) hash = hash_combine(hash, hashes[operand]);
      for (const Var result : binding.results) hashes[result] = hash;
      all.insert(hash);
    });
  }
  return all;
}

/// With the expected element in place of each that overflow explains.
Tensor excused(const Tensor& expected, const Tensor& actual, bool has_huge) {
  std::vector<double> elements(actual.size());
  for (int64_t at = 0; at < actual.size(); ++at) {
    const double was = expected.as_double(at);
    const double now = actual.as_double(at);
    // The end of the range itself is what a clamp gives for an infinity.
    const bool was_clamped = std::abs(was) == std::numeric_limits<float>::max();
    const bool is_excused = std::isinf(was) ? std::isnan(now) : has_huge && !std::isfinite(now) && !was_clamped;
    elements[at] = is_excused ? was : now;
  }
  return Tensor::from_doubles(actual.dtype(), actual.shape(), elements);
}

}  // namespace

bool differs_only_by_overflow(const Module& original, const Module& result, const Inputs& inputs,
                              const Evaluation& bounds, const Evaluation& actual) {
  const bool has_huge = may_overflow(original, inputs);
  if (!has_huge && groupings(original) == groupings(result)) return false;
  Evaluation mended = actual;
  for (size_t i = 0; i < bounds.results.size(); ++i) {
    if (bounds.results[i].kind() != ValueKind::Tensor || actual.results[i].kind() != ValueKind::Tensor) continue;
    const Tensor& expected = bounds.results[i].array().mid;
    const Tensor& now = actual.results[i].array().mid;
    if (is_float(now.dtype()) && now.shape() == expected.shape())
      mended.results[i] = Value(Array{now.dtype(), excused(expected, now, has_huge)});
  }
  return !compare_runs(bounds, mended).differs();
}

}  // namespace irvet
