#include "properties/regions/lasting.h"

#include <algorithm>
#include <cmath>

#include "generators/values.h"
#include "verifier/numerics/balls.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"

namespace irvet {
namespace {

/// The outputs when one value is replaced, with the same branches and random numbers. Nothing if a step then fails.
std::optional<std::vector<Tensor>> outputs_from(const Walk& walk, ValueId id, const Tensor& value) {
  const Trace& trace = walk.cut_trace().trace;
  std::vector<const Step*> last_reader(trace.size());
  for (const Step& step : trace.steps()) {
    for (const ValueId operand : step.operands) {
      if (operand != kNoValue) last_reader[operand] = &step;
    }
  }
  for (const ValueId output : trace.outputs()) last_reader[output] = nullptr;

  std::unordered_map<ValueId, Sample> changed{{id, Sample::of(value)}};
  for (const Step& step : trace.steps()) {
    if (std::ranges::none_of(step.operands, [&](ValueId each) { return changed.contains(each); }) || trace.draws(step))
      continue;
    Samples operands = trace.samples(step.operands);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (changed.contains(step.operands[i])) operands[i] = changed.at(step.operands[i]);
    }
    try {
      const Samples results = walk.results_for(step, operands);
      for (size_t i = 0; i < results.size(); ++i) {
        if (results[i]) changed.emplace(step.results[i], *results[i]);
      }
    } catch (const TypeError&) {
      return std::nullopt;
    } catch (const RunError&) {
      return std::nullopt;
    }
    for (const ValueId operand : step.operands) {
      if (operand != kNoValue && last_reader[operand] == &step) changed.erase(operand);
    }
  }
  std::vector<Tensor> outputs;
  for (const ValueId output : trace.outputs())
    outputs.push_back(changed.contains(output) ? changed.at(output).tensor : trace.sample(output).tensor);
  return outputs;
}

/// The midpoints, each moved by so many radii either way, and the result's own elements where they are undecided.
Tensor within(const Array& bounds, const Tensor& theirs, double radii) {
  Random random(1);
  const Balls balls(bounds);
  std::vector<Number> values = numbers_of(bounds.mid);
  for (int64_t i = 0; i < bounds.size(); ++i) {
    const double step = is_float(bounds.dtype) ? balls.radius(i) : std::floor(balls[i].reach());
    values[i] = balls[i].is_decided() ? values[i] + (random.chance(0.5) ? radii : -radii) * step : number_at(theirs, i);
  }
  return tensor_of(bounds.dtype, bounds.shape(), values);
}

double apart(const Tensor& a, const Tensor& b) { return a.shape() == b.shape() ? distance_between(a, b) : 1; }

/// Then something else has happened to the result, such as an overflow.
bool has_other_specials(const Tensor& expected, const Tensor& seen) {
  for (int64_t i = 0; i < std::min(expected.size(), seen.size()); ++i) {
    if (std::isfinite(expected.as_double(i)) != std::isfinite(seen.as_double(i))) return true;
  }
  return false;
}

/// What the original gives a value when the cuts from `first` on are taken back. Faults that are known stay.
Tensor value_from(const Walk& walk, ValueId id, ValueId first) {
  const CutTrace& cut = walk.cut_trace();
  const Cone cone = cone_in(cut.trace, id, [&](ValueId each) {
    const CutTrace::Cut* made = cut.cut_at(each);
    const bool is_fault = made != nullptr && made->is_fault;
    return each < first || is_fault || !is_float(cut.trace[each].dtype) || cut.trace.draws(*cut.trace[each].step);
  });
  std::unordered_map<ValueId, Sample> values;
  for (const Step* step : cone.steps) {
    Samples operands = cut.trace.samples(step->operands);
    for (size_t i = 0; i < operands.size(); ++i) {
      if (values.contains(step->operands[i])) operands[i] = values.at(step->operands[i]);
    }
    const Samples results = walk.results_for(*step, operands);
    for (size_t i = 0; i < results.size(); ++i) {
      if (results[i]) values.emplace(step->results[i], *results[i]);
    }
  }
  return values.contains(id) ? values.at(id).tensor : cut.trace.sample(id).tensor;
}

}  // namespace

bool starts_from_open_choice(const Walk& walk, const Parting& parting) {
  const Trace& trace = walk.cut_trace().trace;
  const Sizes& theirs = walk.cut_trace().result.trace().choices();
  const auto earlier = std::span(trace.choices()).first(parting.choices);
  if (earlier.size() > theirs.size() || !std::ranges::equal(earlier, std::span(theirs).first(earlier.size())))
    return true;

  const auto is_finite = [&](ValueId id) {
    if (id == kNoValue || !is_float(trace[id].dtype)) return true;
    return std::ranges::none_of(trace.sample(id).tensor.to_doubles(), [](double value) { return std::isinf(value); });
  };
  return std::ranges::any_of(parting.region.before.leaves, [&](ValueId leaf) {
    if (trace[leaf].step == nullptr) return false;
    return std::ranges::any_of(cone_in(trace, leaf, is_finite).steps, [&](const Step* step) {
      return !step->binding->is("ConstantOfShape") && std::ranges::all_of(step->operands, is_finite);
    });
  });
}

bool undoes_earlier_change(const Walk& walk, const Parting& parting) {
  constexpr ValueId kFarthest = 128;
  const CutTrace& cut = walk.cut_trace();
  const ValueId id = parting.region.value;
  const Tensor own = cut.trace.sample(id).tensor;
  const Tensor theirs = cut.result.sample_as(parting.region.counterpart, cut.trace[id]).tensor;
  const double fault = apart(own, theirs);
  for (ValueId back = 2; back <= kFarthest; back *= 2) {
    // A fault adds its square to that of the rounding on the way, and a change that is undone takes it off.
    const Tensor earlier = value_from(walk, id, id - back);
    if (std::pow(apart(earlier, theirs), 2) - std::pow(apart(earlier, own), 2) < fault * fault / 4) return true;
  }
  return false;
}

std::optional<std::string> lasting_effect(const Walk& walk, const Parting& parting) {
  constexpr double kBeyondNoise = 2;
  const CutTrace& cut = walk.cut_trace();
  const ValueId id = parting.region.value;
  const Tensor theirs = cut.result.sample_as(parting.region.counterpart, cut.trace[id]).tensor;
  const auto faulty = outputs_from(walk, id, theirs);
  const auto correct = outputs_from(walk, id, within(parting.bounds, theirs, 0));
  const auto noisy = outputs_from(walk, id, within(parting.bounds, theirs, 1));
  if (!faulty || !correct || !noisy) return std::nullopt;

  const Trace& actual = cut.result.trace();
  for (size_t i = 0; i < correct->size(); ++i) {
    const Tensor& expected = (*correct)[i];
    const double effect = apart(expected, (*faulty)[i]);
    // The noise may happen to be rounded away.
    const double unit = Precision::of(expected.dtype(), {.bounds = Numerics::Rounding}).unit;
    const double noise = std::max(apart(expected, (*noisy)[i]), unit);
    if (effect <= kBeyondNoise * noise) continue;
    // The result's own output is nearer to the faulty one by the effect's square, or as much farther if it lacks the
    // fault.
    const Tensor seen = actual.sample(actual.outputs()[i]).tensor;
    if (has_other_specials((*faulty)[i], seen)) continue;
    const double drift = apart(expected, seen);
    if (2 * drift < effect || std::pow(apart((*faulty)[i], seen), 2) - drift * drift > effect * effect / 4) continue;
    return fmt::format("it moves result {} by {:.2g} of its size, where the region's own rounding would by {:.2g}", i,
                       effect, noise);
  }
  return std::nullopt;
}

}  // namespace irvet
