#include "properties/judge_values.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "generators/inputs.h"
#include "properties/judge_anchors.h"
#include "properties/judge_interface.h"
#include "properties/judge_overflow.h"
#include "properties/judge_run.h"
#include "verifier/ir/analysis.h"
#include "verifier/solver/same_shapes.h"

namespace irvet {
namespace {

/// The sizes that the inputs have, so that fresh ones can be drawn like them.
SizeMap sizes_of(const Module& program, const Inputs& inputs) {
  return bind_sizes(name_unknown_sizes(program).main(), inputs);
}

RuntimeUse use_of_runtime(const Module& after, const JudgeOptions& options) {
  if (options.runtime == nullptr) return RuntimeUse::Full;
  bool is_suspect = false;
  for_each_binding(after, [&](const Binding& binding) {
    is_suspect |= binding.kind() == OpKind::Opaque && binding.attr<std::string>("domain") == kSuspectDomain;
  });
  return is_suspect ? std::max(options.runtime_use, RuntimeUse::Comparing) : options.runtime_use;
}

/// A runtime gives results only.
RunComparison compare_results(Evaluation bounds, const std::vector<Tensor>& outputs) {
  bounds.effects.clear();
  return compare_runs(bounds, evaluation_of(outputs));
}

bool has_special(const Evaluation& run) {
  for (const Tensor& result : run.tensors()) {
    for (int64_t at = 0; at < result.size(); ++at) {
      if (!std::isfinite(result.as_double(at))) return true;
    }
  }
  return false;
}

bool has_empty(const Inputs& inputs) {
  return std::ranges::any_of(inputs, [](const auto& input) { return input && input->size() == 0; });
}

bool has_f64(const Module& program) {
  return std::ranges::any_of(program.functions(), [](const auto& function) {
    return std::ranges::any_of(
        function->vars, [](const VarInfo& var) { return var.type.is_tensor() && var.type.dtype() == DType::F64; });
  });
}

bool has_unknown_result_dim(const Module& program) {
  const Function& main = program.main();
  return std::ranges::any_of(main.body.results, [&](Var result) {
    const Type& type = main.type(result);
    return type.is_tensor() && (!type.has_rank() || std::ranges::any_of(type.shape(), &Dim::is_unknown));
  });
}

/// By their hashes.
std::set<uint64_t> float_constants(const Module& program) {
  std::set<uint64_t> hashes;
  const auto add = [&](const Tensor* value) {
    if (value != nullptr && is_float(value->dtype())) hashes.insert(value->hash());
  };
  for_each_binding(program, [&](const Binding& binding) {
    for (const auto& [name, value] : binding.attrs) add(std::get_if<Tensor>(&value));
  });
  for (const VarInfo& var : program.main().vars) add(var.default_value.get());
  return hashes;
}

class ValueJudge {
 public:
  ValueJudge(const Module& before, const Module& after, const JudgeOptions& options)
      : before_(before),
        after_(after),
        options_(options),
        use_(use_of_runtime(after, options)),
        elements_(before.main().body.results.size()),
        decided_(elements_.size()) {}

  Judgement judge(const std::vector<Inputs>& input_sets) {
    for (const Inputs& inputs : input_sets) {
      if (options_.on_inputs) options_.on_inputs(&inputs - input_sets.data(), input_sets.size());
      if (auto judgement = judge_inputs(inputs)) return counted(std::move(*judgement));
    }
    if (auto judgement = judge_on_runtime()) return counted(std::move(*judgement));
    return counted(verdict());
  }

 private:
  /// A judgement that ends the matter, if there is one.
  std::optional<Judgement> judge_inputs(const Inputs& inputs) {
    const std::optional<RunComparison> comparison = compare(inputs);
    if (!comparison) return std::nullopt;
    compared_ = true;
    for (size_t i = 0; i < comparison->elements.size(); ++i) {
      elements_[i] += comparison->elements[i];
      decided_[i] += comparison->decided[i];
    }
    if (!is_fault(*comparison)) return std::nullopt;
    return comparison->borderline ? retry(*comparison, inputs) : confirmed(*comparison, inputs);
  }

  bool is_fault(const RunComparison& comparison) const {
    // Values that may move take with them a shape that depends on them, such as NonZero's.
    if (comparison.property == "same-shapes" && options_.waived.contains("same-values") &&
        has_unknown_result_dim(before_))
      return false;
    return comparison.differs() && !options_.waived.contains(comparison.property);
  }

  std::optional<Judgement> retry(const RunComparison& borderline, const Inputs& like) {
    constexpr int kRetries = 4;
    Random random(1);
    int repeats = 0;
    for (const Inputs& inputs : generate_inputs(before_, random, kRetries, sizes_of(before_, like))) {
      const std::optional<RunComparison> comparison = compare(inputs);
      if (!comparison || !is_fault(*comparison)) continue;
      if (!comparison->borderline) return confirmed(*comparison, inputs);
      ++repeats;
    }
    if (repeats == 0) return std::nullopt;
    if (differs_without_rounding(like)) return confirmed(borderline, like);
    doubt_ = "a difference is too small to be sure of: " + borderline.detail;
    return std::nullopt;
  }

  /// Whether the result leaves the bounds even in f64, and has no new constant in which rounding could hide.
  bool differs_without_rounding(const Inputs& inputs) const {
    if (options_.numerics != Numerics::Rounding || has_f64(before_) || has_f64(after_)) return false;
    if (!std::ranges::includes(float_constants(before_), float_constants(after_))) return false;
    const Evaluation bounds = bounded_run(inputs);
    const Evaluation wide = evaluate(after_, *inputs_for(after_, before_, inputs), {.arithmetic = bounded()});
    return bounds.done() && wide.done() && compare_runs(bounds, wide).differs();
  }

  std::nullopt_t undecided(std::string reason) {
    if (reason_.empty()) reason_ = std::move(reason);
    return std::nullopt;
  }

  std::nullopt_t spared() {
    spared_runtime_ = true;
    return undecided("its values need the target's runtime, which runs a sample of the cases");
  }

  ArithmeticOptions bounded() const { return {.bounds = options_.numerics, .wide_sums = true}; }

  Evaluation bounded_run(const Inputs& inputs) const { return evaluate(before_, inputs, {.arithmetic = bounded()}); }

  /// Nothing if these inputs cannot tell.
  std::optional<RunComparison> compare(const Inputs& inputs) {
    const std::optional<Inputs> matched = inputs_for(after_, before_, inputs);
    if (!matched) {
      // Such as two unknown dims that now have one name, which a runtime need not hold to.
      doubt_ = "inputs of the original do not fit the new interface";
      return std::nullopt;
    }
    if (overrides_dropped_default(inputs)) return undecided("an input is given for a parameter that is gone");
    if (auto comparison = compare_anchored(inputs, *matched)) return comparison;
    const Evaluation bounds = bounded_run(inputs);
    if (bounds.status == EvalStatus::Unsupported) return compare_on_runtime(inputs, *matched, bounds.message);
    if (!bounds.done()) return undecided("the original: " + bounds.message);
    if (!runnable_inputs_) runnable_inputs_ = inputs;

    // A correct pass may add steps, but not a hundredfold.
    const Evaluation actual =
        evaluate(after_, *matched, {.fuel = 100 * bounds.steps + 100'000, .max_call_depth = 1'000'000});
    if (actual.status == EvalStatus::Unsupported) return compare_with_runtime(inputs, bounds, *matched, actual.message);
    if (actual.status == EvalStatus::OutOfMemory) return undecided(actual.message);
    if (!actual.done()) return RunComparison{"runs", "the original runs, but the result does not: " + actual.message};
    return compare_finished(inputs, bounds, actual);
  }

  std::optional<RunComparison> compare_finished(const Inputs& inputs, const Evaluation& bounds,
                                                const Evaluation& actual) {
    if (options_.waived.contains("overflow") && has_special(actual)) return undecided("the result may have overflowed");
    if (options_.numerics != Numerics::Exact) return compare_regrouped(inputs, bounds, actual);
    const Evaluation exact = evaluate(before_, inputs);
    return exact.done() ? std::optional(compare_runs(bounds, actual, &exact)) : undecided(exact.message);
  }

  std::optional<RunComparison> compare_regrouped(const Inputs& inputs, const Evaluation& bounds,
                                                 const Evaluation& actual) {
    RunComparison comparison = compare_runs(bounds, actual);
    if (comparison.differs() && options_.numerics != Numerics::Exact &&
        differs_only_by_overflow(before_, after_, inputs, bounds, actual))
      return undecided("the result may have overflowed");
    return comparison;
  }

  /// The closer comparison that quantized programs allow.
  std::optional<RunComparison> compare_anchored(const Inputs& inputs, const Inputs& matched) {
    const std::optional<AnchoredRun> run = anchored_run(before_, inputs, after_, matched, bounded());
    if (!run) return std::nullopt;
    if (!runnable_inputs_) runnable_inputs_ = inputs;
    if (!run->parting) return compare_finished(inputs, run->bounds, run->actual);
    // The parting is the fault only if it explains all else, and the results show it.
    RunComparison comparison = compare_runs(run->bounds, run->actual);
    const Evaluation original = evaluate(before_, inputs);
    if (comparison.differs() || !original.done()) return std::nullopt;
    if (!compare_unbounded_runs(original.tensors(), run->actual.tensors()).differs()) return std::nullopt;
    comparison.property = "same-values";
    comparison.detail = *run->parting;
    return comparison;
  }

  /// A pass that may change the interface may also turn a default into a constant.
  bool overrides_dropped_default(const Inputs& inputs) const {
    if (!options_.waived.contains("same-interface") && !options_.waived.contains("input.dropped")) return false;
    const Function& main = before_.main();
    const auto matches = match_params(after_.main(), main);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] && main.vars[main.body.params[i].id].default_value && std::ranges::count(matches, i) == 0)
        return true;
    }
    return false;
  }

  RuntimeResult run_on_runtime(const Module& program, const Inputs& inputs) const {
    return options_.runtime != nullptr ? options_.runtime->try_run(program, inputs)
                                       : RuntimeResult{"there is no runtime for it"};
  }

  std::optional<RunComparison> compare_with_runtime(const Inputs& inputs, Evaluation bounds, const Inputs& matched,
                                                    const std::string& gap) {
    if (use_ < RuntimeUse::Comparing) return spared();
    tried_runtime_ = true;
    const RuntimeResult actual = run_on_runtime(after_, matched);
    if (!actual.error.empty() || actual.outputs.size() != bounds.results.size())
      return undecided(gap + "; " + actual.error);
    used_runtime_ = true;
    bounds.effects.clear();
    return compare_regrouped(inputs, bounds, evaluation_of(actual.outputs));
  }

  std::optional<RunComparison> compare_on_runtime(const Inputs& inputs, const Inputs& matched, const std::string& gap) {
    if (use_ < RuntimeUse::Comparing) return spared();
    const RuntimeResult expected = run_on_runtime(before_, inputs);
    if (!expected.error.empty()) return undecided(gap + "; " + expected.error);
    const RuntimeResult actual = run_on_runtime(after_, matched);
    used_runtime_ = true;
    if (!actual.error.empty())
      return RunComparison{"runs", "the original runs, but the result does not: " + actual.error};
    RunComparison comparison = compare_unbounded_runs(expected.outputs, actual.outputs);
    if (comparison.differs() && run_on_runtime(before_, inputs).outputs != expected.outputs) {
      return undecided("the original gives other values each time that it runs");
    }
    // What a kernel leaves there can be the same in two runs, and there is no reference to expose it.
    if (comparison.property == "same-values" && has_empty(inputs))
      return undecided("the runtime may leave a sum over an empty input unwritten");
    return comparison;
  }

  /// Whether the original's values lie within the result's own bounds, as they do where the specification leaves the
  /// result open. Then the difference comes from irvet's choice, and another runtime may show none.
  bool result_allows_original(const Inputs& inputs) const {
    const Evaluation bounds = evaluate(after_, *inputs_for(after_, before_, inputs), {.arithmetic = bounded()});
    const Evaluation original = evaluate(before_, inputs);
    return bounds.done() && original.done() && !compare_runs(bounds, original).differs();
  }

  /// Why the target's runtime casts doubt on a difference, if it does. Then the fault may be in a kernel, or in our
  /// reading of an operator, and not in the pass.
  std::optional<std::string> runtime_objection(const Inputs& inputs) const {
    if (options_.runtime == nullptr || use_ == RuntimeUse::None) return std::nullopt;
    const Evaluation bounds = bounded_run(inputs);
    if (!bounds.done()) return std::nullopt;
    const auto differs = [&](const RuntimeResult& run) {
      return run.outputs.size() != bounds.results.size() || compare_results(bounds, run.outputs).differs();
    };
    const RuntimeResult control = run_on_runtime(before_, inputs);
    if (!control.error.empty())
      return used_runtime_ || result_allows_original(inputs) ? std::optional("it does not run the original")
                                                             : std::nullopt;
    // Which readers see the damage then depends on the order of the nodes, which any pass may change.
    if (used_runtime_ && !control.is_steady) return "it gives other values when it runs the original again";
    if (differs(control)) return "it disagrees with irvet on the original";
    const RuntimeResult result = run_on_runtime(after_, *inputs_for(after_, before_, inputs));
    const bool agrees = result.error.empty() && !differs(result) &&
                        (options_.numerics != Numerics::Exact || result.outputs == control.outputs);
    return agrees ? std::optional("it sees no difference") : std::nullopt;
  }

  /// Radii are estimates, which a long and chaotic computation can outgrow. Then they convict nobody.
  bool leaves_own_bounds(const Inputs& inputs) const {
    const Evaluation bounds = bounded_run(inputs);
    const Evaluation plain = evaluate(before_, inputs);
    return bounds.done() && plain.done() && compare_runs(bounds, plain).differs();
  }

  std::optional<Judgement> confirmed(const RunComparison& comparison, const Inputs& inputs) {
    if (comparison.property == "same-values" && leaves_own_bounds(inputs)) {
      doubt_ = "the original is too sensitive to rounding: it leaves its own error bounds";
      return std::nullopt;
    }
    if (const auto objection = comparison.property == "same-effects" ? std::nullopt : runtime_objection(inputs)) {
      doubt_ =
          fmt::format("{}\nbut {} does not confirm that: {}", comparison.detail, options_.runtime->name(), *objection);
      return std::nullopt;
    }
    return Judgement{Verdict::Violated, comparison.property, comparison.detail + runtime_note(), "", inputs, 0, 0,
                     used_runtime_};
  }

  /// `runs`: what our evaluator accepts, the target's runtime may still refuse.
  std::optional<Judgement> judge_on_runtime() const {
    if (options_.runtime == nullptr || options_.waived.contains("runs")) return std::nullopt;
    if (use_ < (tried_runtime_ ? RuntimeUse::Comparing : RuntimeUse::Full)) return std::nullopt;
    const std::optional<Inputs>& inputs = runnable_inputs_;
    if (!inputs) return std::nullopt;
    const RuntimeResult result = run_on_runtime(after_, *inputs_for(after_, before_, *inputs));
    if (result.error.empty() || !run_on_runtime(before_, *inputs).error.empty()) return std::nullopt;
    return Judgement{
        Verdict::Violated,
        "runs",
        fmt::format("{} runs the original, but not the result: {}", options_.runtime->name(), result.error),
        "",
        inputs,
        0,
        0,
        true};
  }

  std::string runtime_note() const { return used_runtime_ ? "\ncompared on " + options_.runtime->name() : ""; }

  Judgement verdict() const {
    const auto inconclusive = [](std::string why) {
      return Judgement{Verdict::Inconclusive, "same-values", std::move(why)};
    };
    if (!doubt_.empty()) return inconclusive(doubt_);
    if (options_.waived.contains("same-values")) return {Verdict::Tested};
    if (!compared_ && spared_runtime_)
      return {.verdict = Verdict::Inconclusive, .property = "same-values", .detail = reason_, .needs_runtime = true};
    if (!compared_) return inconclusive(reason_.empty() ? "there are no inputs to run it on" : reason_);
    for (size_t i = 0; i < elements_.size(); ++i) {
      if (elements_[i] > 0 && decided_[i] == 0)
        return inconclusive(fmt::format("no element of result {} was decided", i));
    }
    return {Verdict::Tested, "", used_runtime_ ? "compared on " + options_.runtime->name() : ""};
  }

  Judgement counted(Judgement judgement) const {
    for (size_t i = 0; i < elements_.size(); ++i) {
      judgement.elements += elements_[i];
      judgement.decided += decided_[i];
    }
    return judgement;
  }

  const Module& before_;
  const Module& after_;
  const JudgeOptions& options_;
  RuntimeUse use_;
  std::vector<int64_t> elements_;
  std::vector<int64_t> decided_;
  bool compared_ = false;
  bool used_runtime_ = false;
  bool tried_runtime_ = false;
  bool spared_runtime_ = false;
  /// Inputs on which the original is known to be valid.
  std::optional<Inputs> runnable_inputs_;
  /// Why the first inputs that told nothing did not.
  std::string reason_;
  /// A difference that was seen, but is not certain to be the pass's fault.
  std::string doubt_;
};

}  // namespace

Judgement judge_values(const Module& before, const Module& after, const std::vector<Inputs>& inputs,
                       const JudgeOptions& options) {
  return ValueJudge(before, after, options).judge(inputs);
}

}  // namespace irvet
