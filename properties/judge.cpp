#include "properties/judge.h"

#include <algorithm>

#include "families/own_program.h"
#include "properties/runs.h"
#include "properties/same_dtypes.h"
#include "properties/same_interface.h"
#include "properties/same_shapes.h"
#include "properties/same_values.h"
#include "properties/sightings.h"
#include "properties/stated_results.h"
#include "properties/well_typed.h"
#include "verifier/ir/equality.h"
#include "verifier/support/mapped_file.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

Observations observe_contract(const Module& after, const JudgeOptions& options) {
  return options.contract ? options.contract(after) : Observations();
}

void observe_typed(Pair& pair, Observations& seen) {
  const JudgeOptions& options = pair.options;
  const auto convicts = [&](Observations more) {
    append(seen, std::move(more));
    return any_convicts(seen);
  };
  if (options.checks(Property::kSameInterface) && convicts({observe_interface(pair)})) return;
  if (structurally_equal(pair.before, pair.after)) {
    pair.covered.shapes_proved = pair.covered.values_proved = true;
    if (convicts(observe_stated_results(pair)) || convicts(observe_contract(pair.after, options))) return;
    convicts(observe_loading(pair, RuntimeUse::Full));
    return;
  }
  if (pair.before.main().body.results.size() != pair.after.main().body.results.size()) {
    convicts(observe_contract(pair.after, options));
    convicts({{Property::kSameValues, Seen::Unknown, "the results cannot be matched"}});
    return;
  }
  if (options.checks(Property::kSameDtypes) && convicts({observe_dtypes(pair.before, pair.after)})) return;
  if (options.checks(Property::kSameShapes) && convicts({observe_shapes(pair)})) return;
  if (convicts(observe_contract(pair.after, options))) return;
  if (convicts(with_dropped_defaults(pair, observe_values(pair)))) return;
  // Only now is a wrong stated type more than a sign that the shape has changed.
  if (!convicts(observe_stated_results(pair))) convicts(observe_runs(pair));
}

void observe(const Module& before, const Module& after, const std::vector<Inputs>& inputs, const JudgeOptions& options,
             PairJudgement& result) {
  if (after.is_copy_of(before)) {
    result = {.observations = observe_contract(after, options), .typed_after = after};
    return;
  }
  result.typed_after = observe_validity(before, after, inputs, options, result.observations);
  result.changed = !result.typed_after || hash_dataflow(before) != hash_dataflow(*result.typed_after);
  if (!result.typed_after) return;
  const Module& typed = *result.typed_after;
  const bool asks = options.runtime != nullptr && !is_own_program(before) && !is_own_program(typed);
  const Module given = asks ? options.runtime->as_given(before, typed).value_or(before) : before;
  const bool are_lifted = !is_own_program(given) && !is_own_program(typed);
  if (are_lifted) {
    Pair pair{given, typed, inputs, options, result.covered};
    observe_typed(pair, result.observations);
  } else {
    append(result.observations, observe_contract(typed, options));
  }
  if (!any_convicts(result.observations))
    append(result.observations, observe_sightings(before, typed, inputs, options, !are_lifted));
  const auto proves_shapes = [](const Observation& each) {
    return each.property == Property::kSameShapes && each.seen == Seen::Settled;
  };
  if (!are_lifted) result.covered.shapes_proved = std::ranges::any_of(result.observations, proves_shapes);
  // The hash is of a sample of each large constant.
  result.changed |= any_convicts(result.observations);
}

}  // namespace

bool is_same_program(const Module& valid, const Module& other) {
  if (structurally_equal(valid, other)) return true;
  return !check_well_formed(other) && hash_dataflow(valid) == hash_dataflow(other);
}

PairJudgement judge_pair(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                         const JudgeOptions& options) {
  constexpr size_t kUsualObservations = 10;
  PairJudgement result;
  result.observations.reserve(kUsualObservations);
  observe(before, after, inputs, options, result);
  require_mapped_files_unchanged();
  result.judgement = verdict_of(result.observations);
  return result;
}

}  // namespace irvet
