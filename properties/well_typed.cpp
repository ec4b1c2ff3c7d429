#include "properties/well_typed.h"

#include <algorithm>

#include "properties/same_shapes.h"
#include "properties/values/comparison.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

bool is_stale(const Inference& inference) { return inference.error && inference.error->label == "stale-type"; }

/// Whether each dim that is stated as a number is one that inference gives too.
bool follows_from(const Type& stated, const Type& inferred) {
  const auto follows = [](const Dim& said, const Dim& found) { return !said.is_constant() || found.is(said.value()); };
  return stated.has_rank() && inferred.has_rank() && stated.dtype() == inferred.dtype() &&
         std::ranges::equal(stated.shape(), inferred.shape(), follows);
}

/// The program with only the dtype of each value whose stated type is among these.
Module without_types(const Module& program, const std::map<std::string, Type>& inferred) {
  Function main = program.main();
  const auto forget = [&](Type& stated, const std::string& name) {
    const auto found = inferred.find(name);
    if (found != inferred.end() && follows_from(stated, found->second)) stated = Type::unranked(stated.dtype());
  };
  for_each_binding(main.body, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Opaque) return;
    for (const Var result : binding.results) forget(main.vars[result.id].type, main.vars[result.id].name);
  });
  Source source = *program.source();
  for (size_t i = 0; i < main.result_names.size(); ++i) {
    if (i < main.result_types.size()) forget(main.result_types[i], main.result_names[i]);
    if (i < source.stated_results.size()) forget(source.stated_results[i], main.result_names[i]);
  }
  return program.with_function(std::move(main)).with_source(std::make_shared<const Source>(std::move(source)));
}

Module without_stated_types(const Module& program) {
  Function main = program.main();
  erase_inferred_types(main);
  if (program.source() == nullptr) return program.with_function(std::move(main));
  Source source = *program.source();
  source.stated_results.clear();
  return program.with_function(std::move(main)).with_source(std::make_shared<const Source>(std::move(source)));
}

bool checker_accepts(FormatTools& tools, const Module& program) {
  return program.source() != nullptr && std::ranges::all_of(tools.refusals(program), [](const Refusal& each) {
           return each.property == Property::kRuns;
         });
}

/// Whether the runtime fails on the result, or gives what the original's bounds do not allow.
bool shows_harm(Runtime& runtime, const Module& before, const Module& after, const Inputs& inputs, Numerics numerics) {
  const RuntimeResult was = runtime.try_run(before, inputs);
  if (!was.error.empty()) return false;
  const std::optional<Inputs> matched = inputs_for(after, before, inputs);
  if (!matched) return true;
  const RuntimeResult now = runtime.try_run(after, *matched);
  if (!now.error.empty() || was.outputs.size() != now.outputs.size()) return true;
  if (was.outputs == now.outputs) return false;
  Evaluation bounds = evaluate(before, inputs, {.arithmetic = {.bounds = numerics, .wide_sums = true}});
  bounds.effects.clear();
  return !bounds.done() || compare_runs(bounds, evaluation_of(now.outputs)).differs();
}

/// irvet may read a type rule more strictly than is meant, and a pass hands on the types and shapes that its format's
/// inference and its runtime's kernels give, right or wrong.
std::optional<Doubt> doubt_on(const Inference& fault, const Module& before, const Module& after,
                              const std::vector<Inputs>& inputs, const JudgeOptions& options) {
  if (options.runtime_use == RuntimeUse::None) return std::nullopt;
  if (is_stale(fault) && options.tools != nullptr && options.tools->rejects_types(before))
    return Doubt::InferenceDiffers;
  if (options.runtime == nullptr || inputs.empty()) return std::nullopt;
  if (runtime_gives_other_shapes(*options.runtime, before, inputs.front())) return Doubt::KernelDiffers;
  const auto harms = [&](const Inputs& given) {
    return shows_harm(*options.runtime, before, after, given, options.numerics);
  };
  if (options.tools != nullptr && checker_accepts(*options.tools, after) && std::ranges::none_of(inputs, harms))
    return Doubt::HarmlessTypeError;
  return std::nullopt;
}

Observation breach(std::string property, const Diagnostic& diagnostic, const JudgeOptions& options) {
  const Seen seen = options.checks(property) ? Seen::Difference : Seen::Skipped;
  return {std::move(property), seen, to_text(diagnostic), diagnostic.label};
}

}  // namespace

Inference infer_types_as_written(const Module& program, FormatTools* tools) {
  Inference inference = infer_types(program);
  if (!is_stale(inference) || tools == nullptr || program.source() == nullptr) return inference;
  return infer_types(without_types(program, tools->inferred_types(program)));
}

std::optional<Module> observe_validity(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                                       const JudgeOptions& options, Observations& seen) {
  if (const auto fault = check_well_formed(after)) {
    seen.push_back(breach(Property::kWellFormed, *fault, options));
    return std::nullopt;
  }
  seen.push_back({Property::kWellFormed});
  Inference inference = infer_types_as_written(after, options.tools);
  if (!inference.error) {
    seen.push_back({Property::kWellTyped});
    return std::move(inference.module);
  }
  Observation& fault = seen.emplace_back(breach(Property::kWellTyped, *inference.error, options));
  const std::optional<Doubt> doubt =
      fault.convicts() ? doubt_on(inference, before, after, inputs, options) : std::nullopt;
  if (!doubt) return std::nullopt;
  fault.doubts = {*doubt};
  // A doubt about a stated type must not hide what the program computes.
  inference = is_stale(inference) ? infer_types(without_stated_types(after)) : inference;
  return inference.error ? std::nullopt : std::optional(inference.module);
}

}  // namespace irvet
