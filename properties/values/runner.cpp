#include "properties/values/runner.h"

#include <algorithm>
#include <set>

#include "properties/values/anchors.h"
#include "properties/values/comparison.h"
#include "properties/values/cuts.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

bool is_suspect(const Module& result) {
  bool is_suspect = false;
  for_each_binding(result, [&](const Binding& binding) {
    is_suspect |= binding.kind() == OpKind::Opaque && binding.attr<std::string>("domain") == kSuspectDomain;
  });
  return is_suspect;
}

/// The names of its operators whose values no specification fixes, so that a runtime's kernel is the last word.
std::set<std::string> left_to_kernels(const Module& program) {
  std::set<std::string> names;
  for (const auto& function : program.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      const DTypeSet open = binding.op->traits.open_dtypes;
      if ((!binding.op->domain().empty() && !is_custom(*binding.op)) ||
          (!open.empty() && open.contains(function->type(binding.operand(0)).dtype())))
        names.insert(binding.name());
    });
  }
  return names;
}

}  // namespace

Runner::Runner(const Module& before, const Module& after, const JudgeOptions& options)
    : before_(before),
      after_(after),
      options_(options),
      has_opaque_(has_op(before, OpKind::Opaque) || has_op(after, OpKind::Opaque)),
      are_quantized_(has_quantizers(before) && has_quantizers(after)),
      runtime_(has_opaque_ && is_suspect(after) ? options.runtime : options.runtime_for(RuntimeUse::Comparing)) {
  if (spares_runtime()) return;
  // Only the kernel can show that a pass has fused something that the kernel cannot take.
  asks_kernels_ = runtime_ != nullptr && !std::ranges::includes(left_to_kernels(before), left_to_kernels(after));
  are_quantized_ &= !asks_kernels_;
  cuts_original_ = has_cuts(before);
  if (cuts_original_ || has_opaque_) cuts_ = std::make_unique<Cuts>(before, after, runtime_);
}

Runner::~Runner() = default;

Evaluation Runner::concrete(const Module& program, const Inputs& inputs, EvalOptions options) const {
  if (cuts_) cuts_->attach(program, inputs, Cuts::Role::Alone, static_cast<int>(Samples::Many), options);
  return evaluate(program, inputs, options);
}

Evaluation Runner::bounded(const Module& program, const Inputs& inputs, EvalOptions options) const {
  options.arithmetic = bounding();
  return concrete(program, inputs, std::move(options));
}

PairRun Runner::run(const Inputs& inputs, const Inputs& matched, Samples samples, const EvalOptions& watch) {
  const auto options_for = [&](Cuts::Role role, const ArithmeticOptions& arithmetic) {
    EvalOptions options = watch;
    options.arithmetic = arithmetic;
    const bool leads = role == Cuts::Role::Leads;
    if (leads) options.max_call_depth *= 10;
    if (cuts_original_)
      cuts_->attach(leads ? after_ : before_, leads ? matched : inputs, role, static_cast<int>(samples), options);
    return options;
  };
  if (cuts_) cuts_->forget();

  PairRun run;
  std::optional<AnchoredRun> anchored;
  if (are_quantized_) {
    anchored = anchored_run(before_, inputs, after_, matched, options_for(Cuts::Role::Follows, bounding()),
                            options_for(Cuts::Role::Leads, {}));
    // The parting is the fault only if it explains all else, and the results show it.
    if (anchored && anchored->parting &&
        (compare_runs(anchored->bounds, anchored->actual).differs() ||
         concrete(before_, inputs).tensors() == anchored->actual.tensors()))
      anchored.reset();
  }
  if (anchored) {
    run = {std::move(anchored->bounds), std::move(anchored->actual), std::nullopt, std::move(anchored->parting)};
  } else {
    if (cuts_original_) run.actual = evaluate(after_, matched, options_for(Cuts::Role::Leads, {}));
    run.bounds = evaluate(before_, inputs, options_for(Cuts::Role::Follows, bounding()));
    if (!run.bounds.done()) return run;
    if (!cuts_original_) {
      EvalOptions options = options_for(Cuts::Role::Leads, {});
      // A correct pass may add steps, but not a hundredfold.
      options.fuel = 100 * run.bounds.steps + 100'000;
      run.actual = evaluate(after_, matched, options);
    }
  }
  if (options_.numerics == Numerics::Exact) run.exact = evaluate(before_, inputs, options_for(Cuts::Role::Follows, {}));
  if (asks_kernels_ || (run.actual.status == EvalStatus::Unsupported && runtime_ != nullptr))
    run_on_runtime(inputs, matched, run);
  run.used_runtime = run.is_on_runtime || (cuts_ && cuts_->notes().used_runtime);
  if (run.is_on_runtime || (cuts_ && cuts_->notes().lost_effects)) {
    run.bounds.effects.clear();
    run.actual.effects.clear();
    if (run.exact) run.exact->effects.clear();
  }
  return run;
}

void Runner::run_on_runtime(const Inputs& inputs, const Inputs& matched, PairRun& run) const {
  // A whole run draws numbers of its own.
  if (cuts_ && !cuts_->notes().drawn_before.drawn.empty()) return;
  const RuntimeResult result = runtime_->try_run(after_, matched);
  if (result.error.empty() && result.outputs.size() == run.bounds.results.size()) {
    run.actual = evaluation_of(result.outputs);
    run.is_on_runtime = true;
  } else if (!result.error.empty() && runtime_->try_run(before_, inputs).error.empty()) {
    run.actual = {EvalStatus::Failed, result.error};
    run.is_on_runtime = true;
  } else {
    run.actual.message += "; " + result.error;
  }
}

}  // namespace irvet
