#include "properties/runs.h"

#include "verifier/support/limits.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

bool has_same_source(const Module& a, const Module& b) {
  return a.source() != nullptr && b.source() != nullptr && a.source()->same_files(*b.source());
}

Observations observe_refusals(const Pair& pair) {
  FormatTools& tools = *pair.options.tools;
  const std::vector<Refusal> now = tools.refusals(pair.after);
  const std::vector<Refusal> was = now.empty() ? now : tools.refusals(pair.before);
  for (const Refusal& refusal : now) {
    if (!pair.options.checks(refusal.property) || std::ranges::count(was, refusal.property, &Refusal::property) > 0)
      continue;
    Observation refused = difference(
        refusal.property, fmt::format("{} takes the original, but not the result: {}", refusal.tool, refusal.reason),
        refusal.property == Property::kRuns ? "" : std::string(kCheckerSite));
    if (refusal.property == Property::kRuns) refused.inputs = pair.runnable_inputs;
    refused.needs_runtime = true;
    return {std::move(refused)};
  }
  // Nothing is known of a result that is refused along with its original.
  if (std::ranges::count(now, Property::kRuns, &Refusal::property) > 0 || pair.options.runtime == nullptr) return {};
  if (pair.after.source()->size() > kMaxLoadedBytes)
    pair.assume("the result loads with its weights too, since so large a model was loaded without them");
  return {{Property::kRuns}};
}

}  // namespace

Observations observe_loading(const Pair& pair, RuntimeUse use) {
  const JudgeOptions& options = pair.options;
  if (!options.checks(Property::kRuns) || options.tools == nullptr || options.runtime_use < use) return {};
  if (pair.after.source() == nullptr) return {};
  if (has_same_source(pair.before, pair.after)) return {{Property::kRuns}};
  try {
    return observe_refusals(pair);
  } catch (const Unsupported&) {
    return {};
  }
}

Observations observe_runs(const Pair& pair) {
  if (!pair.options.checks(Property::kRuns)) return {};
  Runtime* runtime = pair.options.runtime_for(RuntimeUse::Loading);
  const std::optional<Inputs>& inputs = pair.runnable_inputs;
  Observations seen;
  const bool is_large = pair.after.source() != nullptr && pair.after.source()->size() > kMaxLoadedBytes;
  if (runtime != nullptr && inputs && !is_large) {
    const RuntimeResult result = runtime->try_run(pair.after, *inputs_for(pair.after, pair.before, *inputs));
    if (result.error.empty()) {
      seen.push_back({Property::kRuns, Seen::Sampled});
    } else if (runtime->try_run(pair.before, *inputs).error.empty()) {
      return {{Property::kRuns, Seen::Difference,
               fmt::format("{} runs the original, but not the result: {}", runtime->name(), result.error), "", inputs,
               /*needs_runtime=*/true}};
    }
  } else if (inputs && pair.after.source() == nullptr && pair.options.runtime == nullptr) {
    // With no target, the evaluator is the runtime.
    seen.push_back({Property::kRuns, Seen::Sampled});
  }
  append(seen, observe_loading(pair, RuntimeUse::Loading));
  return seen;
}

}  // namespace irvet
