#include "properties/values/proof.h"

#include <algorithm>

#include "properties/same_interface.h"
#include "properties/same_shapes.h"
#include "properties/search/input_space.h"

namespace irvet {
namespace {

ValueLimits limits_in(DType dtype, const Range& range) {
  const auto scalar = [&](Number value) { return tensor_of(dtype, {}, std::array{value}); };
  return std::pair(scalar(range.low), scalar(range.high));
}

/// Where a sound regrouping does not overflow.
Range ordinary_part(const Slot& slot) {
  if (!is_float(slot.dtype)) return slot.range;
  const Number largest = slot.dtype == DType::F16 ? 1e2 : 1e9;
  return {std::isfinite(slot.range.low) ? slot.range.low : -largest,
          std::isfinite(slot.range.high) ? slot.range.high : largest};
}

bool are_one_param(const VarInfo& was, const VarInfo& now) {
  const bool same_default = was.default_value && now.default_value ? *was.default_value == *now.default_value
                                                                   : !was.default_value && !now.default_value;
  return same_default && was.type.is_tensor() && now.type.is_tensor() && was.type.dtype() == now.type.dtype();
}

/// Most rewrites that round show it at once, and the solver would take seconds to find that out.
bool differs_in_some_bit(const Pair& pair) {
  constexpr size_t kTries = 2;
  for (const Inputs& inputs : std::span(pair.inputs).first(std::min(pair.inputs.size(), kTries))) {
    const std::optional<Inputs> matched = inputs_for(pair.after, pair.before, inputs);
    if (!matched) continue;
    const std::vector<Tensor> was = pair.runner.concrete(pair.before, inputs).tensors();
    const std::vector<Tensor> now = pair.runner.concrete(pair.after, *matched).tensors();
    for (size_t i = 0; i < std::min(was.size(), now.size()); ++i) {
      for (int64_t at = 0; at < std::min(was[i].size(), now[i].size()); ++at) {
        if (std::islessgreater(was[i].as_double(at), now[i].as_double(at))) return true;
      }
    }
  }
  return false;
}

InputSpace space_around(const Pair& pair, Inputs inputs) {
  return {pair.before, std::move(inputs), pair.options.inputs.ranges, /*allows_negative_indices=*/false};
}

}  // namespace

ValueAnswer prove_values(const Pair& pair) {
  const Function& was = pair.before.main();
  const Function& now = pair.after.main();
  ValueQuestion question{.assumed = std::vector<ValueLimits>(was.body.params.size()),
                         .is_exact = pair.options.numerics == Numerics::Exact};
  const auto matches = match_params(now, was);
  for (size_t i = 0; i < matches.size(); ++i) {
    if (!matches[i]) return {};
    const VarInfo& param = was.vars[was.body.params[*matches[i]].id];
    if (!are_one_param(param, now.vars[now.body.params[i].id])) return {};
    question.arguments.push_back(*matches[i]);
    const auto range = pair.options.inputs.ranges.find(param.name);
    if (range != pair.options.inputs.ranges.end() && !range->second.contains(NAN))
      question.assumed[*matches[i]] = limits_in(param.type.dtype(), range->second);
  }
  question.is_refuted = differs_in_some_bit(pair);
  question.tried = question.assumed;
  if (pair.runnable_inputs) {
    const InputSpace space = space_around(pair, *pair.runnable_inputs);
    for (const Slot& slot : space.slots()) question.tried[slot.position] = limits_in(slot.dtype, ordinary_part(slot));
  }
  const auto [before, after] = over_one_set_of_sizes(pair.before, pair.after);
  return before.error || after.error ? ValueAnswer() : same_values(before, after, question, pair.options.solver);
}

Inputs with_suspect(const Pair& pair, Inputs inputs, const Suspect& suspect) {
  const InputSpace space = space_around(pair, inputs);
  for (const Slot& slot : space.slots()) {
    int reads = 0;
    for (const SuspectElement& read : suspect) {
      if (read.param != slot.position) continue;
      // The first value fills the tensor. Others go to their place, or else to every second element.
      const bool is_first = reads++ == 0;
      space.edit(inputs, slot, [&](int64_t at, Number value) {
        const bool is_its = is_first || (read.offset ? at == *read.offset : at % 2 == 1);
        return is_its ? number_at(read.value, 0) : value;
      });
    }
  }
  return inputs;
}

}  // namespace irvet
