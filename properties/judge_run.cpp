#include "properties/judge_run.h"

#include <algorithm>
#include <cmath>

#include "verifier/numerics/compare.h"
#include "verifier/support/strings.h"
#include "verifier/text/lexer.h"

namespace irvet {
namespace {

/// One value in each of the runs.
struct Triple {
  const Value* bounds;
  const Value* actual;
  const Value* exact;
};

class RunComparer {
 public:
  RunComparison comparison;

  /// Walks with a stack of its own, since data may be deep.
  void compare(const Triple& root, const std::string& place, std::string_view property) {
    std::vector<Triple> pending{root};
    while (!pending.empty()) {
      const Triple values = pending.back();
      pending.pop_back();
      const Value& bounds = *values.bounds;
      const Value& actual = *values.actual;
      if (!same_form(bounds, actual)) {
        note(property, fmt::format("{} was {}, and is now {}", place, to_text(bounds), to_text(actual)), false);
      } else if (bounds.kind() == ValueKind::Tensor) {
        compare_tensors(values, place, property);
      } else if (bounds.kind() == ValueKind::Closure) {
        ++elements;
      } else {
        for (size_t i = bounds.fields().size(); i-- > 0;) {
          pending.push_back(
              {&bounds.fields()[i], &actual.fields()[i], values.exact ? &values.exact->fields()[i] : nullptr});
        }
      }
    }
  }

  /// Keeps the first difference, unless a later one is more certain.
  void note(std::string_view property, std::string detail, bool borderline) {
    if (comparison.differs() && (borderline || !comparison.borderline)) return;
    comparison.property = property;
    comparison.detail = std::move(detail);
    comparison.borderline = borderline;
  }

  int64_t elements = 0;
  int64_t decided = 0;

 private:
  static bool same_form(const Value& a, const Value& b) {
    if (a.kind() != b.kind()) return false;
    if (a.kind() == ValueKind::Tensor || a.kind() == ValueKind::Closure) return true;
    return a.constructor() == b.constructor() && a.fields().size() == b.fields().size();
  }

  void compare_tensors(const Triple& values, const std::string& place, std::string_view property) {
    const Array& bounds = values.bounds->array();
    const Tensor& actual = values.actual->array().mid;
    const bool is_result = property == "same-values";
    if (bounds.shape() != actual.shape()) {
      return note(
          is_result ? "same-shapes" : property,
          fmt::format("{} had the shape {}, and now has {}", place, to_text(bounds.shape()), to_text(actual.shape())),
          false);
    }
    const Agreement agreement = values.exact != nullptr ? compare_exactly(values.exact->array().mid, actual, &bounds)
                                                        : compare_within_bounds(bounds, actual);
    elements += agreement.elements;
    decided += agreement.decided;
    if (agreement.differing == 0) return;
    note(is_result && agreement.differing == agreement.differing_specials ? "same-specials" : property,
         fmt::format("first difference at {}{}\n{} of {} elements differ{}", place, agreement.first_difference,
                     agreement.differing, agreement.elements, values.exact != nullptr ? "; compared exactly" : ""),
         values.exact == nullptr && agreement.worst_radii <= kCertainRadii);
  }
};

std::string effects_text(const std::vector<Effect>& effects) {
  constexpr size_t kShown = 8;
  const auto shown = std::span(effects).first(std::min(effects.size(), kShown));
  const auto label = [](const Effect& effect) { return in_quotes(effect.label); };
  return fmt::format("{} ({}{})", effects.size(), join(shown, ", ", label), effects.size() > kShown ? ", ..." : "");
}

/// The largest distance between finite elements, as a share of the largest expected one.
double relative_distance(const Tensor& expected, const Tensor& actual, int64_t& compared) {
  double scale = 0;
  double distance = 0;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double value = expected.as_double(i);
    if (!std::isfinite(value)) continue;
    ++compared;
    scale = std::max(scale, std::abs(value));
    distance = std::isnan(actual.as_double(i)) ? INFINITY : std::max(distance, std::abs(actual.as_double(i) - value));
  }
  return distance == 0 ? 0 : distance / std::max(scale, 1e-3);
}

}  // namespace

RunComparison compare_runs(const Evaluation& bounds, const Evaluation& actual, const Evaluation* exact) {
  RunComparer comparer;
  RunComparison& comparison = comparer.comparison;
  for (size_t i = 0; i < bounds.results.size(); ++i) {
    comparer.compare({&bounds.results[i], &actual.results.at(i), exact != nullptr ? &exact->results[i] : nullptr},
                     fmt::format("result {}", i), "same-values");
    comparison.elements.push_back(std::exchange(comparer.elements, 0));
    comparison.decided.push_back(std::exchange(comparer.decided, 0));
  }
  if (!std::ranges::equal(bounds.effects, actual.effects, {}, &Effect::label, &Effect::label)) {
    comparer.note(
        "same-effects",
        fmt::format("the effects were {}, and are now {}", effects_text(bounds.effects), effects_text(actual.effects)),
        false);
    return comparison;
  }
  for (size_t i = 0; i < bounds.effects.size(); ++i) {
    comparer.compare(
        {&bounds.effects[i].value, &actual.effects[i].value, exact != nullptr ? &exact->effects[i].value : nullptr},
        fmt::format("effect {}", i), "same-effects");
  }
  return comparison;
}

RunComparison compare_unbounded_runs(const std::vector<Tensor>& expected, const std::vector<Tensor>& actual) {
  constexpr double kNoise = 1e-5;
  constexpr double kGross = 0.1;
  RunComparer comparer;
  for (size_t i = 0; i < expected.size(); ++i) {
    int64_t compared = 0;
    if (expected[i].shape() != actual.at(i).shape()) {
      comparer.note("same-shapes",
                    fmt::format("result {} had the shape {}, and now has {}", i, to_text(expected[i].shape()),
                                to_text(actual[i].shape())),
                    false);
    } else if (const double distance = relative_distance(expected[i], actual[i], compared); distance > kNoise) {
      // One tie that falls the other way moves an index by any amount.
      comparer.note("same-values", fmt::format("result {} moved by {:.3g} of its largest element", i, distance),
                    distance <= kGross || !is_float(expected[i].dtype()));
    }
    comparer.comparison.elements.push_back(expected[i].size());
    comparer.comparison.decided.push_back(compared);
  }
  return comparer.comparison;
}

Evaluation evaluation_of(const std::vector<Tensor>& outputs) {
  Evaluation evaluation;
  for (const Tensor& output : outputs) evaluation.results.emplace_back(Array{output.dtype(), output});
  return evaluation;
}

}  // namespace irvet
