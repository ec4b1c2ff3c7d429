#include "properties/same_shapes.h"

#include <algorithm>

#include "generators/inputs.h"
#include "properties/same_interface.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"
#include "verifier/ir/equality.h"
#include "verifier/solver/shape_cases.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

/// Above this a tensor makes a counterexample too large to run.
constexpr size_t kMaxReplayBytes = size_t{64} << 20;
/// The same for sizes that are only worth a try.
constexpr size_t kMaxBoundaryBytes = size_t{4} << 20;

Observation of_shapes(Seen seen, std::string detail = {}, std::string site = {}) {
  return {Property::kSameShapes, seen, std::move(detail), std::move(site)};
}

bool has_fixed_inputs(const Function& main) {
  return std::ranges::all_of(main.body.params, [&](Var param) { return main.type(param).sizes().has_value(); });
}

/// What the result types say as they are written, which is all there is to say when no size is free.
Observation observe_result_types(const Function& before, const Function& after) {
  Seen seen = Seen::Settled;
  for (size_t i = 0; i < before.body.results.size(); ++i) {
    const Type& was = before.type(before.body.results[i]);
    const Type& now = after.type(after.body.results[i]);
    // A dtype may differ here, if same-dtypes is waived.
    const bool both_tensors = was.is_tensor() && now.is_tensor();
    if (both_tensors && !consistent(was, now.with_dtype(was.dtype()))) {
      return of_shapes(Seen::Difference, fmt::format("result {} was {}, and is now {}", i, was, now));
    }
    if (!was.sizes() || !now.sizes()) seen = Seen::Sampled;
  }
  return of_shapes(seen);
}

/// `after` with the dims of the parameters of `before`, since a pass may rename sizes or give them names.
Module with_params_of(const Module& after, const Function& before) {
  Function main = after.main();
  erase_inferred_types(main);
  const auto matches = match_params(main, before);
  for (size_t i = 0; i < matches.size(); ++i) {
    Type& type = main.vars[main.body.params[i].id].type;
    if (!matches[i] || !type.is_tensor()) continue;
    const Type& was = before.type(before.body.params[*matches[i]]);
    if (was.is_tensor()) type = was.with_dtype(type.dtype());
  }
  return after.with_function(std::move(main));
}

std::optional<Inputs> inputs_within(size_t max_tensor_bytes, const Module& program, const SizeMap& sizes,
                                    const Ranges& ranges) {
  const WorkspaceScope scope(limited_workspace(max_tensor_bytes));
  Random random(0);
  try {
    return generate_inputs(program, random, 1, sizes, ranges).front();
  } catch (const Unsupported&) {
    return std::nullopt;
  } catch (const OutOfMemory&) {
    return std::nullopt;
  }
}

std::optional<Inputs> refuting_inputs(const Module& program, const ShapeAnswer& answer, const Ranges& ranges) {
  std::optional<Inputs> inputs = inputs_at(program, answer.sizes, ranges);
  if (!inputs) return std::nullopt;
  const Function& main = program.main();
  for (const auto& [position, value] : answer.steering) {
    const Type& type = main.type(main.body.params[position]);
    (*inputs)[position] = Tensor::from_ints(type.dtype(), Sizes(type.rank(), 1), Sizes{value});
  }
  return inputs;
}

Inference without_empty_inputs(Inference program) {
  for (const std::string& name : size_names(program.module)) program.constraints.push_back({"", Dim::named(name) > 0});
  return program;
}

Inference without_empty_tokens(Inference program) {
  const Function& main = program.module.main();
  const std::vector<Role> roles = find_roles(main);
  for (const Var param : main.body.params) {
    const Type& type = main.type(param);
    if (!roles[param.id].tables.empty() && type.has_rank() && type.rank() > 1)
      program.constraints.push_back({"", type.dim(-1) > 0});
  }
  return program;
}

/// A refutation is reported only if a run agrees, or the programs are too large to run.
Observation replay(const Pair& pair, const ShapeAnswer& answer) {
  const WorkspaceScope scope(limited_workspace(kMaxReplayBytes));
  Observation refuted = of_shapes(Seen::Difference, answer.detail, answer.label);
  const std::optional<Inputs> inputs = refuting_inputs(pair.before, answer, pair.options.inputs.ranges);
  // It takes a branch or a trip count that the user has ruled out.
  if (inputs && !are_in_ranges(pair.before.main(), *inputs, pair.options.inputs.ranges))
    return of_shapes(Seen::Sampled);
  const std::optional<Inputs> matched = inputs ? inputs_for(pair.after, pair.before, *inputs) : std::nullopt;
  const Evaluation not_run{.status = EvalStatus::Unsupported};
  const Evaluation was = matched ? pair.runner.concrete(pair.before, *inputs) : not_run;
  const Evaluation now = was.done() ? pair.runner.concrete(pair.after, *matched) : not_run;

  if (was.status == EvalStatus::Failed)
    return of_shapes(Seen::Unknown, answer.detail + "\nbut the original does not run there: " + was.message);
  // Then the refutation may rest on nothing but a stated type.
  const bool has_opaque = pair.runner.has_opaque();
  if (!now.done() && now.status != EvalStatus::Failed) {
    if (has_opaque) {
      Observation unknown = of_shapes(Seen::Unknown, answer.detail + "\nbut it cannot be run at those sizes");
      unknown.needs_runtime = pair.runner.spares_runtime();
      return unknown;
    }
    refuted.detail += "\nreplayed through the type rules only, since it is too large to run";
    return refuted;
  }
  if (now.done() && std::ranges::equal(was.tensors(), now.tensors(), {}, &Tensor::shape, &Tensor::shape)) {
    return has_opaque ? of_shapes(Seen::Sampled)
                      : of_shapes(Seen::Unknown, answer.detail + "\nbut a run at those sizes does not show it");
  }
  refuted.inputs = inputs;
  refuted.needs_runtime = has_opaque;
  return refuted;
}

/// Whether each opaque node of the result is one of the original's, on operands of the same types.
bool shares_opaque_nodes(const Module& before, const Module& after) {
  const auto signatures = [](const Module& program) {
    std::set<std::pair<uint64_t, std::string>> all;
    for (const auto& function : program.functions()) {
      for_each_binding(function->body, [&](const Binding& binding) {
        if (binding.kind() != OpKind::Opaque) return;
        const auto text = [&](Var var) { return var ? to_text(function->type(var)) : ""; };
        all.emplace(hash_operation(binding), join(binding.operands, ",", text) + join(binding.results, ",", text));
      });
    }
    return all;
  };
  return std::ranges::includes(signatures(before), signatures(after));
}

Observation observe_at_all_sizes(Pair& pair) {
  const Observation as_written = observe_result_types(pair.before.main(), pair.after.main());
  // With fixed inputs, what is left to the solver is the choice of branches and trip counts.
  const bool has_choices = as_written.seen == Seen::Sampled && is_worth_tracing(pair.before);
  if (has_fixed_inputs(pair.before.main()) && !has_choices) return as_written;

  auto [was, now] = over_one_set_of_sizes(pair.before, pair.after);
  if (was.error) return of_shapes(Seen::Unknown, "the original is valid for no sizes: " + to_text(*was.error));
  if (now.error) return of_shapes(Seen::Sampled);
  if (pair.runner.has_opaque()) {
    was = without_empty_inputs(std::move(was));
    pair.assume("no input is empty, which an operator that is not modelled need not take");
  }

  const SolverOptions& solver = pair.options.solver;
  ShapeAnswer answer = same_shapes(was, now, solver);
  if (answer.verdict == ShapeVerdict::Refuted && !pair.options.checks(kEmptyTokens)) {
    was = without_empty_tokens(std::move(was));
    pair.covered.empty_tokens = std::exchange(answer, same_shapes(was, now, solver)).detail;
  }
  if (answer.verdict == ShapeVerdict::Refuted) {
    Observation replayed = replay(pair, answer);
    if (replayed.seen != Seen::Unknown) return replayed;
    // An empty tensor may leave no index that is in range, and so hide the fault.
    const ShapeAnswer other = same_shapes(without_empty_inputs(was), now, solver);
    return other.verdict == ShapeVerdict::Refuted ? replay(pair, other) : replayed;
  }

  std::vector<SizeMap> points = boundary_sizes(was, now);
  if (!answer.sizes.empty()) points.push_back(answer.sizes);
  for (const SizeMap& sizes : points) {
    if (auto inputs = inputs_within(kMaxBoundaryBytes, pair.before, sizes, pair.options.inputs.ranges))
      pair.boundary_inputs.push_back(std::move(*inputs));
  }
  if (answer.verdict == ShapeVerdict::Unknown) return of_shapes(Seen::Unknown, answer.detail);
  const bool is_proved = answer.verdict == ShapeVerdict::Proved &&
                         (!pair.runner.has_opaque() || shares_opaque_nodes(was.module, now.module));
  return of_shapes(is_proved ? Seen::Settled : Seen::Sampled);
}

}  // namespace

Observation observe_shapes(Pair& pair) {
  Observation seen = observe_at_all_sizes(pair);
  pair.covered.shapes_proved = seen.seen == Seen::Settled;
  // A pass that folds constants hands on the shapes that the target's kernels give, right or wrong.
  Runtime* runtime = pair.options.runtime_for(RuntimeUse::Confirming);
  if (seen.convicts() && runtime != nullptr && (seen.inputs || !pair.inputs.empty()) &&
      runtime_gives_other_shapes(*runtime, pair.before, seen.inputs ? *seen.inputs : pair.inputs.front()))
    seen.doubts = {Doubt::KernelDiffers};
  return seen;
}

std::pair<Inference, Inference> over_one_set_of_sizes(const Module& before, const Module& after) {
  Inference was = infer_types(name_unknown_sizes(before));
  Inference now = was.error ? was : infer_types(with_params_of(after, was.module.main()));
  return {std::move(was), std::move(now)};
}

std::optional<Inputs> inputs_at(const Module& program, const SizeMap& sizes, const Ranges& ranges) {
  return inputs_within(kMaxReplayBytes, program, sizes, ranges);
}

bool runtime_gives_other_shapes(Runtime& runtime, const Module& program, const Inputs& inputs) {
  const Evaluation ours = evaluate(program, inputs);
  if (!ours.done()) return false;
  const RuntimeResult theirs = runtime.try_run(program, inputs);
  return theirs.error.empty() &&
         !std::ranges::equal(ours.tensors(), theirs.outputs, {}, &Tensor::shape, &Tensor::shape);
}

}  // namespace irvet
