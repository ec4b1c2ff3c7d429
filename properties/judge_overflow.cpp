#include "properties/judge_overflow.h"

#include <cmath>

#include "properties/judge_run.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

/// An ordinary factor takes such a number out of range.
constexpr double kHuge = 1e36;

template <class Test>
bool has_element(const Tensor* tensor, const Test& test) {
  for (int64_t at = 0; tensor != nullptr && is_float(tensor->dtype()) && at < tensor->size(); ++at) {
    if (test(tensor->as_double(at))) return true;
  }
  return false;
}

bool may_overflow(const Module& program, const Inputs& inputs) {
  const auto is_huge = [](double value) { return std::isfinite(value) && std::abs(value) >= kHuge; };
  bool has_huge = false;
  for (const auto& input : inputs) {
    if (!input) continue;
    if (has_element(&*input, [](double value) { return !std::isfinite(value); })) return false;
    has_huge |= has_element(&*input, is_huge);
  }
  for_each_binding(program, [&](const Binding& binding) {
    for (const auto& [name, value] : binding.attrs) has_huge |= has_element(std::get_if<Tensor>(&value), is_huge);
  });
  for (const VarInfo& var : program.main().vars) has_huge |= has_element(var.default_value.get(), is_huge);
  return has_huge;
}

/// With the expected element in place of each that overflow explains.
Tensor excused(const Tensor& expected, const Tensor& actual, bool has_huge) {
  std::vector<double> elements(actual.size());
  for (int64_t at = 0; at < actual.size(); ++at) {
    const double was = expected.as_double(at);
    const double now = actual.as_double(at);
    const bool is_excused = std::isinf(was) ? std::isnan(now) : has_huge && !std::isfinite(now);
    elements[at] = is_excused ? was : now;
  }
  return Tensor::from_doubles(actual.dtype(), actual.shape(), elements);
}

}  // namespace

bool differs_only_by_overflow(const Module& original, const Inputs& inputs, const Evaluation& bounds,
                              const Evaluation& actual) {
  const bool has_huge = may_overflow(original, inputs);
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
