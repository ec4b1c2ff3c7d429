#include "properties/judge_shapes.h"

#include <algorithm>

#include "generators/inputs.h"
#include "properties/judge_interface.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/edit.h"
#include "verifier/solver/shape_cases.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

/// Above this a tensor makes a counterexample too large to run.
constexpr size_t kMaxReplayBytes = size_t{64} << 20;
/// The same for sizes that are only worth a try.
constexpr size_t kMaxBoundaryBytes = size_t{4} << 20;

Judgement verdict(Verdict verdict, std::string detail = {}, std::string site = {}) {
  return {verdict, "same-shapes", std::move(detail), std::move(site)};
}

bool has_fixed_inputs(const Function& main) {
  return std::ranges::all_of(main.body.params, [&](Var param) { return main.type(param).sizes().has_value(); });
}

/// What the result types say as they are written, which is all there is to say when no size is free.
Judgement judge_result_types(const Function& before, const Function& after) {
  Verdict worst = Verdict::Proved;
  for (size_t i = 0; i < before.body.results.size(); ++i) {
    const Type& was = before.type(before.body.results[i]);
    const Type& now = after.type(after.body.results[i]);
    // A dtype may differ here, if same-dtypes is waived.
    const bool both_tensors = was.is_tensor() && now.is_tensor();
    if (both_tensors && !consistent(was, now.with_dtype(was.dtype()))) {
      return verdict(Verdict::Violated, fmt::format("result {} was {}, and is now {}", i, was, now));
    }
    if (!was.sizes() || !now.sizes()) worst = Verdict::Tested;
  }
  return verdict(worst);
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

std::optional<Inputs> inputs_at(const Module& program, const SizeMap& sizes, size_t max_tensor_bytes) {
  const WorkspaceScope scope(limited_workspace(max_tensor_bytes));
  Random random(0);
  try {
    return generate_inputs(program, random, 1, sizes).front();
  } catch (const Unsupported&) {
    return std::nullopt;
  } catch (const OutOfMemory&) {
    return std::nullopt;
  }
}

std::optional<Inputs> refuting_inputs(const Module& program, const ShapeAnswer& answer) {
  std::optional<Inputs> inputs = inputs_at(program, answer.sizes, kMaxReplayBytes);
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

/// A refutation is reported only if the evaluator agrees, or cannot run it.
Judgement replay(const Module& before, const Module& after, const ShapeAnswer& answer) {
  const WorkspaceScope scope(limited_workspace(kMaxReplayBytes));
  Judgement refuted = verdict(Verdict::Violated, answer.detail, answer.label);
  const std::optional<Inputs> inputs = refuting_inputs(before, answer);
  const std::optional<Inputs> matched = inputs ? inputs_for(after, before, *inputs) : std::nullopt;
  const Evaluation not_run{.status = EvalStatus::Unsupported};
  const Evaluation was = matched ? evaluate(before, *inputs) : not_run;
  const Evaluation now = was.done() ? evaluate(after, *matched) : not_run;

  if (was.status == EvalStatus::Failed) {
    return verdict(Verdict::Inconclusive, answer.detail + "\nbut the original does not run there: " + was.message);
  }
  if (!now.done() && now.status != EvalStatus::Failed) {
    refuted.detail += "\nreplayed through the type rules only, since it is too large to run";
    return refuted;
  }
  if (now.done() && std::ranges::equal(was.tensors(), now.tensors(), {}, &Tensor::shape, &Tensor::shape)) {
    return verdict(Verdict::Inconclusive, answer.detail + "\nbut a run at those sizes does not show it");
  }
  refuted.inputs = inputs;
  return refuted;
}

}  // namespace

ShapeJudgement judge_shapes(const Module& before, const Module& after, const SolverOptions& options, bool has_tokens) {
  const Judgement as_written = judge_result_types(before.main(), after.main());
  // With fixed inputs, what is left to the solver is the choice of branches and trip counts.
  const bool has_choices = as_written.verdict == Verdict::Tested && is_worth_tracing(before);
  if (has_fixed_inputs(before.main()) && !has_choices) return {as_written};
  // The types of opaque results are only stated, so nothing can be derived from them for other sizes.
  if (has_op(before, OpKind::Opaque) || has_op(after, OpKind::Opaque)) return {verdict(Verdict::Tested)};

  Inference was = infer_types(name_unknown_sizes(before));
  if (was.error) return {verdict(Verdict::Inconclusive, "the original is valid for no sizes: " + to_text(*was.error))};
  const Inference now = infer_types(with_params_of(after, was.module.main()));
  if (now.error) return {verdict(Verdict::Tested)};

  ShapeAnswer answer = same_shapes(was, now, options);
  std::string exception;
  if (answer.verdict == ShapeVerdict::Refuted && has_tokens) {
    was = without_empty_tokens(std::move(was));
    exception = std::exchange(answer, same_shapes(was, now, options)).detail;
  }
  if (answer.verdict == ShapeVerdict::Refuted) {
    const Judgement replayed = replay(before, after, answer);
    if (replayed.violated()) return {replayed};
    // An empty tensor may leave no index that is in range, and so hide the fault.
    const ShapeAnswer other = same_shapes(without_empty_inputs(was), now, options);
    return {other.verdict == ShapeVerdict::Refuted ? replay(before, after, other) : replayed};
  }

  ShapeJudgement result{verdict(answer.verdict == ShapeVerdict::Proved ? Verdict::Proved : Verdict::Tested, exception)};
  if (answer.verdict == ShapeVerdict::Unknown) result.judgement = verdict(Verdict::Inconclusive, answer.detail);
  std::vector<SizeMap> points = boundary_sizes(was, now);
  if (!answer.sizes.empty()) points.push_back(answer.sizes);
  for (const SizeMap& sizes : points) {
    if (auto inputs = inputs_at(before, sizes, kMaxBoundaryBytes)) result.boundary_inputs.push_back(std::move(*inputs));
  }
  return result;
}

bool runtime_gives_other_shapes(Runtime& runtime, const Module& program, const Inputs& inputs) {
  const Evaluation ours = evaluate(program, inputs);
  if (!ours.done()) return false;
  const RuntimeResult theirs = runtime.try_run(program, inputs);
  return theirs.error.empty() &&
         !std::ranges::equal(ours.tensors(), theirs.outputs, {}, &Tensor::shape, &Tensor::shape);
}

}  // namespace irvet
