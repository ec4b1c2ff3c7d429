#include "properties/judge.h"

#include <algorithm>

#include "properties/judge_interface.h"
#include "properties/judge_run.h"
#include "properties/judge_shapes.h"
#include "properties/judge_values.h"
#include "verifier/ir/equality.h"

namespace irvet {
namespace {

Judgement invalid(std::string property, const Diagnostic& diagnostic, const JudgeOptions& options) {
  const Verdict verdict = options.waived.contains(property) ? Verdict::Skipped : Verdict::Violated;
  return {verdict, std::move(property), to_text(diagnostic), diagnostic.label};
}

Judgement judge_contract(const Module& after, const JudgeOptions& options) {
  return options.contract ? options.contract(after).value_or(Judgement()) : Judgement();
}

/// The worse of the two, with the element counts of the second.
Judgement worse(const Judgement& first, Judgement second) {
  if (first.verdict <= second.verdict) return second;
  return {first.verdict, first.property,  first.detail,   first.site,
          first.inputs,  second.elements, second.decided, first.needs_runtime};
}

/// A pass that folds constants passes on the shapes that the target's kernels give, right or wrong.
Judgement unless_kernels_differ(Judgement fault, const Module& before, const std::vector<Inputs>& inputs,
                                const JudgeOptions& options) {
  if (!fault.violated() || options.runtime == nullptr || options.runtime_use == RuntimeUse::None || inputs.empty())
    return fault;
  if (!runtime_gives_other_shapes(*options.runtime, before, fault.inputs.value_or(inputs.front()))) return fault;
  return {Verdict::Inconclusive, fault.property,
          fmt::format("{}\nbut {} disagrees with irvet on the original", fault.detail, options.runtime->name())};
}

/// A pass that states types passes on those that its format's inference gives, right or wrong.
Judgement unless_inference_differs(Judgement fault, const Module& before, const JudgeOptions& options) {
  const bool is_stale = fault.violated() && fault.site == "stale-type";
  if (!is_stale || options.runtime == nullptr || options.runtime_use == RuntimeUse::None) return fault;
  const std::string objection = options.runtime->type_objection(before);
  if (objection.empty()) return fault;
  return {Verdict::Inconclusive, fault.property,
          fmt::format("{}\nbut the original's types are in doubt too: {}", fault.detail, objection)};
}

/// Where the format's own tools see no harm in a result, irvet may read a type rule more strictly than is meant.
Judgement unless_harmless(Judgement fault, const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                          const JudgeOptions& options) {
  Runtime* runtime = options.runtime;
  if (!fault.violated() || runtime == nullptr || options.runtime_use == RuntimeUse::None || inputs.empty())
    return fault;
  const auto shows_harm = [&](const Inputs& given) {
    const RuntimeResult was = runtime->try_run(before, given);
    if (!was.error.empty()) return false;
    const std::optional<Inputs> matched = inputs_for(after, before, given);
    if (!matched) return true;
    const RuntimeResult now = runtime->try_run(after, *matched);
    return !now.error.empty() || was.outputs.size() != now.outputs.size() ||
           compare_unbounded_runs(was.outputs, now.outputs).differs();
  };
  if (!runtime->passes_own_checker(after) || std::ranges::any_of(inputs, shows_harm)) return fault;
  return {Verdict::Inconclusive, fault.property,
          fmt::format("{}\nbut the format's checker accepts the result, and {} shows no harm", fault.detail,
                      runtime->name())};
}

Judgement judge_typed(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                      const JudgeOptions& options, Judgement& of_shapes) {
  const auto checks = [&](std::string_view property) { return !options.waived.contains(property); };
  if (auto fault = checks("same-interface") ? judge_interface(before, after, !checks("input.dropped")) : std::nullopt)
    return *fault;
  if (structurally_equal(before, after)) return judge_contract(after, options);
  if (before.main().body.results.size() != after.main().body.results.size()) {
    return worse(judge_contract(after, options),
                 {Verdict::Inconclusive, "same-values", "the results cannot be matched"});
  }
  if (auto fault = checks("same-dtypes") ? judge_dtypes(before, after) : std::nullopt) return *fault;

  ShapeJudgement shapes =
      checks("same-shapes") ? judge_shapes(before, after, options.solver, !checks(kEmptyTokens)) : ShapeJudgement();
  if (shapes.judgement.violated()) return of_shapes = unless_kernels_differ(shapes.judgement, before, inputs, options);
  of_shapes = shapes.judgement;
  const Judgement so_far = worse(shapes.judgement, judge_contract(after, options));
  if (so_far.violated()) return so_far;

  std::vector<Inputs>& all_inputs = shapes.boundary_inputs;
  all_inputs.insert(all_inputs.begin(), inputs.begin(), inputs.end());
  Judgement judgement = worse(so_far, judge_values(before, after, all_inputs, options));
  if (!checks("same-interface") || !checks("input.dropped")) return judgement;
  return judge_dropped_defaults(before, after, std::move(judgement));
}

}  // namespace

bool is_same_program(const Module& valid, const Module& other) {
  if (structurally_equal(valid, other)) return true;
  return !check_well_formed(other) && hash_dataflow(valid) == hash_dataflow(other);
}

PairJudgement judge_pair(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                         const JudgeOptions& options) {
  if (after.is_copy_of(before)) return {judge_contract(after, options), false, after};
  if (const auto fault = check_well_formed(after)) return {invalid("well-formed", *fault, options), true};
  const Inference inference = infer_types(after);
  if (inference.error) {
    const Judgement fault = unless_inference_differs(invalid("well-typed", *inference.error, options), before, options);
    return {unless_harmless(unless_kernels_differ(fault, before, inputs, options), before, after, inputs, options),
            true};
  }
  const Module& typed = inference.module;
  PairJudgement pair{.changed = hash_dataflow(before) != hash_dataflow(typed), .typed_after = typed};
  pair.judgement = judge_typed(before, typed, inputs, options, pair.shapes);
  return pair;
}

}  // namespace irvet
