#include "properties/values/comparison.h"

#include <algorithm>
#include <cmath>

#include "verifier/numerics/balls.h"
#include "verifier/numerics/compare.h"
#include "verifier/support/property.h"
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

Array only_marked(const Array& bounds, const std::vector<bool>& marks) {
  const Balls balls(bounds);
  Array marked{bounds.dtype, bounds.mid, std::nullopt, bounds.lineage};
  for (int64_t i = 0; i < bounds.size(); ++i) set_radius(marked, i, marks[i] ? balls.radius(i) : kUndecided);
  return marked;
}

class RunComparer {
 public:
  explicit RunComparer(const Marks* only) : only_(only) {}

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
        comparison.are_aligned = false;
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
    const std::vector<bool>* marks = only_ != nullptr ? &(*only_)[leaves_++] : nullptr;
    if (marks != nullptr && std::ranges::count(*marks, true) == 0) return;
    const Tensor& actual = values.actual->array().mid;
    const bool is_narrowed = marks != nullptr && values.bounds->array().shape() == actual.shape();
    const std::optional<Array> narrowed =
        is_narrowed ? std::optional(only_marked(values.bounds->array(), *marks)) : std::nullopt;
    const Array& bounds = narrowed ? *narrowed : values.bounds->array();
    const bool is_result = property == Property::kSameValues;
    if (bounds.shape() != actual.shape()) {
      return note(
          is_result ? Property::kSameShapes : property,
          fmt::format("{} had the shape {}, and now has {}", place, to_text(bounds.shape()), to_text(actual.shape())),
          false);
    }
    const Agreement agreement = values.exact != nullptr ? compare_exactly(values.exact->array().mid, actual, &bounds)
                                                        : compare_within_bounds(bounds, actual);
    elements += agreement.elements;
    decided += agreement.decided;
    if (agreement.differing == 0) return;
    note(is_result && agreement.differing == agreement.differing_specials ? Property::kSameSpecials : property,
         fmt::format("first difference at {}{}\n{} of {} elements differ{}", place, agreement.first_difference,
                     agreement.differing, agreement.elements, values.exact != nullptr ? "; compared exactly" : ""),
         values.exact == nullptr && agreement.worst_radii <= kCertainRadii);
  }

  const Marks* only_;
  size_t leaves_ = 0;
};

std::string effects_text(const std::vector<Effect>& effects) {
  constexpr size_t kShown = 8;
  const auto shown = std::span(effects).first(std::min(effects.size(), kShown));
  const auto label = [](const Effect& effect) { return in_quotes(effect.label); };
  return fmt::format("{} ({}{})", effects.size(), join(shown, ", ", label), effects.size() > kShown ? ", ..." : "");
}

}  // namespace

RunComparison compare_runs(const Evaluation& bounds, const Evaluation& actual, const Evaluation* exact,
                           const Marks* only) {
  RunComparer comparer(only);
  RunComparison& comparison = comparer.comparison;
  for (size_t i = 0; i < bounds.results.size(); ++i) {
    comparer.compare({&bounds.results[i], &actual.results.at(i), exact != nullptr ? &exact->results[i] : nullptr},
                     fmt::format("result {}", i), Property::kSameValues);
    comparison.elements.push_back(std::exchange(comparer.elements, 0));
    comparison.decided.push_back(std::exchange(comparer.decided, 0));
  }
  if (!std::ranges::equal(bounds.effects, actual.effects, {}, &Effect::label, &Effect::label)) {
    comparison.are_aligned = false;
    comparer.note(
        Property::kSameEffects,
        fmt::format("the effects were {}, and are now {}", effects_text(bounds.effects), effects_text(actual.effects)),
        false);
    return comparison;
  }
  for (size_t i = 0; i < bounds.effects.size(); ++i) {
    comparer.compare(
        {&bounds.effects[i].value, &actual.effects[i].value, exact != nullptr ? &exact->effects[i].value : nullptr},
        fmt::format("effect {}", i), Property::kSameEffects);
  }
  return comparison;
}

std::vector<Leaf> leaves_of(const Evaluation& run) {
  std::vector<Leaf> leaves;
  const auto add = [&](const Value& root, std::optional<size_t> result) {
    for (std::vector<const Value*> pending{&root}; !pending.empty();) {
      const Value& value = *pending.back();
      pending.pop_back();
      if (value.kind() == ValueKind::Tensor) {
        leaves.push_back({&value.array(), result});
      } else if (value.kind() != ValueKind::Closure) {
        for (size_t i = value.fields().size(); i-- > 0;) pending.push_back(&value.fields()[i]);
      }
    }
  };
  for (size_t i = 0; i < run.results.size(); ++i) add(run.results[i], i);
  for (const Effect& effect : run.effects) add(effect.value, std::nullopt);
  return leaves;
}

Evaluation evaluation_of(const std::vector<Tensor>& outputs) {
  Evaluation evaluation;
  for (const Tensor& output : outputs) evaluation.results.emplace_back(Array{output.dtype(), output});
  return evaluation;
}

}  // namespace irvet
