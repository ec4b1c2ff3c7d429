#include "passes/referee.h"

#include <algorithm>

#include "families/own_program.h"
#include "verifier/ir/equality.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

Seen seen_of(const Holds& holds) {
  if (holds.verdict == Verdict::Violated) return Seen::Difference;
  return holds.verdict <= Verdict::Tested ? Seen::Settled : Seen::Unknown;
}

bool is_respelled(const Module& before, const Module& after) {
  return before.source() != nullptr && after.source() != nullptr && !before.source()->same_files(*after.source());
}

bool fails(const Condition& condition, const Module& module) {
  return condition.check(module).verdict == Verdict::Violated;
}

bool is_untouched(const Module& before, const Module& after) {
  return after.is_copy_of(before) && after.source() == before.source();
}

/// The budget that covers both. Each of f16, bf16 and int8 allows errors that the other two do not.
std::optional<Numerics> covering_budget(Numerics a, Numerics b) {
  if (a != b && std::min(a, b) > Numerics::Rounding) return std::nullopt;
  return std::max(a, b);
}

}  // namespace

Referee::Referee(PassContext& context, Module input) : context_(context), input_(std::move(input)) {}

Referee::Referee(PassContext& context, Module input, const std::vector<Inputs>& inputs, const TestOptions& test)
    : context_(context), input_(std::move(input)), inputs_(&inputs), test_(&test) {}

PipelineOutcome Referee::run_pipeline(const Passes& pipeline) {
  Module current = input_;
  try {
    for (const PassPtr& pass : pipeline) current = context_.invoke(*pass, current, *this);
    check_drift();
    outcome_.after = current;
  } catch (PipelineFailure& failure) {
    return std::move(failure.outcome);
  } catch (const Unsupported& gap) {
    observations_.push_back({"", Seen::Skipped, gap.what()});
  } catch (const std::exception& error) {
    observations_.push_back({"", Seen::OwnFailure, error.what()});
  }
  outcome_.judgement = verdict_of(observations_);
  outcome_.before = input_;
  return std::move(outcome_);
}

Module Referee::supervise(const Pass& pass, const Module& before) {
  check_needs(pass, before);
  if (const Passes children = pass.children(); !children.empty()) return run_sequential(pass, children, before);
  outcome_.runs.push_back({pass.name()});
  Module after = test_ != nullptr ? run_tested(pass, before) : run_checked(pass, before);
  steps_.push_back({&pass, before, after, outcome_.runs.back().changed});
  return after;
}

void Referee::check_needs(const Pass& pass, const Module& before) {
  for (const Condition& need : pass.contract(context_).needs) {
    const Holds holds = need.check(before);
    if (holds.verdict == Verdict::Violated) blame_need(pass, need, holds, before);
    // Under test, nothing that the pass went on to do could be held against it.
    if (holds.verdict != Verdict::Proved && test_ != nullptr) {
      stop({{need.name, Seen::Unknown, holds.detail}}, Culprit::None, {}, input_);
    }
  }
}

void Referee::blame_need(const Pass& pass, const Condition& need, const Holds& holds, const Module& before) {
  const std::string unmet = fmt::format("{} needs {}, but {}", pass.name(), need.name, holds.detail);
  const bool was_ensured = std::ranges::any_of(
      steps_, [&](const Step& step) { return mentions(step.pass->contract(context_).ensures, need.name); });
  const auto breaker =
      std::find_if(steps_.rbegin(), steps_.rend(), [&](const Step& step) { return !fails(need, step.before); });
  if (breaker == steps_.rend() || (!was_ensured && fails(need, input_))) {
    stop({{need.name, Seen::Skipped, unmet, pass.name()}}, Culprit::Input, {}, input_);
  }
  // A pass that broke it against its own contract was stopped right then.
  const std::string& name = breaker->pass->name();
  stop({difference(need.name, fmt::format("{}\nit held until {}, which does not promise to preserve it", unmet, name))},
       Culprit::Order, {name, pass.name()}, breaker->before, before);
}

Observations Referee::observe_promises(const Pass& pass, const Module& before, const Module& after) const {
  const Contract& contract = pass.contract(context_);
  Observations seen;
  const auto observe = [&](const Condition& condition, std::string_view promise) {
    if (is_waived(pass, condition.name)) return;
    const Holds holds = condition.check(after);
    seen.push_back({condition.name, seen_of(holds)});
    if (seen.back().seen != Seen::Settled)
      seen.back().detail = fmt::format("its contract {} {}, but {}", promise, condition.name, holds.detail);
  };
  for (const Condition& condition : contract.ensures) observe(condition, "ensures");
  if (is_untouched(before, after)) return seen;
  for (const Condition& condition : contract.preserves) {
    if (condition.check(before).verdict == Verdict::Proved) observe(condition, "preserves");
  }
  return seen;
}

Observations Referee::observe_properties(const Pass& pass, const Module& before, const Module& after) const {
  Observations seen;
  for (const PairProperty& property : test_->properties) {
    if (is_waived(pass, property.name)) continue;
    std::optional<std::string> fault = property.fault(before, after);
    seen.push_back(fault ? difference(property.name, std::move(*fault)) : Observation{property.name});
  }
  return seen;
}

Module Referee::run_sequential(const Pass& pass, const Passes& children, const Module& before) {
  const size_t first_step = steps_.size();
  Module after = before;
  for (const PassPtr& child : context_.schedule(children)) after = context_.invoke(*child, after, *this);
  const Contract& contract = pass.contract(context_);
  record(observe_promises(pass, before, after), pass, before, after);
  if (test_ == nullptr || after.is_copy_of(before)) return after;

  // Its passes have been judged already, so only a promise that is stricter than theirs is left.
  const bool is_stricter =
      std::any_of(steps_.begin() + static_cast<ptrdiff_t>(first_step), steps_.end(), [&](const Step& step) {
        const Contract& inner = step.pass->info().contract;
        return inner.numerics > contract.numerics || !std::ranges::includes(contract.waives, inner.waives);
      });
  if (is_stricter) {
    record(judge_pair(before, after, inputs_of(before), judge_options(pass)).observations, pass, before, after);
  }
  if (contract.idempotent) check_idempotent(pass, before, after);
  return after;
}

Module Referee::run_checked(const Pass& pass, const Module& before) {
  Module after = pass.transform(before, context_);
  if (!is_untouched(before, after)) {
    if (const auto error = check_well_formed(after)) {
      record({difference(Property::kWellFormed, to_text(*error), error->label)}, pass, before, after);
    }
    Inference typed = infer_types(after);
    if (typed.error)
      record({difference(Property::kWellTyped, to_text(*typed.error), typed.error->label)}, pass, before, after);
    after = std::move(typed.module);
    outcome_.runs.back().changed = !structurally_equal(before, after);
  }
  record(observe_promises(pass, before, after), pass, before, after);
  return after;
}

Module Referee::run_tested(const Pass& pass, const Module& before) {
  const Contract& contract = pass.contract(context_);
  // It stays so if the target or irvet cannot take the program.
  outcome_.runs.back().undecided = true;
  Module after = transform_or_blame(pass, before);
  outcome_.runs.back().undecided = false;
  if (is_untouched(before, after)) {
    record(observe_promises(pass, before, after), pass, before, after);
    return after;
  }
  JudgeOptions options = judge_options(pass);
  options.contract = [&](const Module& typed) {
    Observations seen = observe_properties(pass, before, typed);
    append(seen, observe_promises(pass, before, typed));
    return seen;
  };
  PairJudgement pair = judge_pair(before, after, inputs_of(before), options);
  PassRun& run = outcome_.runs.back();
  run.changed = pair.changed || pass.info().changes_form;
  run.respelled = !run.changed && !pass.info().always_respells && is_respelled(before, after);
  run.undecided = !pair.judgement.held() && !pair.judgement.violated() && !pair.judgement.needs_runtime;
  // An invalid result was waived or is in doubt, and no later pass can take it.
  if (!pair.typed_after && !pair.judgement.violated())
    stop(std::move(pair.observations), Culprit::None, {}, before, after);
  if (pair.typed_after) after = std::move(*pair.typed_after);
  record(std::move(pair.observations), pass, before, after);
  if (!outcome_.runs.back().changed) return after;
  if (test_->rerun) check_deterministic(pass, before, after);
  if (contract.idempotent) check_idempotent(pass, before, after);
  return after;
}

Module Referee::transform_or_blame(const Pass& pass, const Module& before) {
  Observation failure;
  try {
    Module after = pass.transform(before, context_);
    for (const char* property : {Property::kNoCrash, Property::kTerminates}) {
      if (!is_waived(pass, property)) observations_.push_back({property});
    }
    return after;
  } catch (const PassFailure& reported) {
    failure = difference(reported.property, reported.what(), reported.site);
    outcome_.unlifted = reported.output;
  } catch (const Unsupported&) {
    throw;
  } catch (const std::exception& error) {
    if (pass.is_foreign()) throw;
    failure = difference(Property::kNoCrash, fmt::format("it threw: {}", error.what()));
  } catch (...) {
    failure = difference(Property::kNoCrash, "it threw something that is not a std::exception");
  }
  if (is_waived(pass, failure.property)) throw Unsupported("{} is waived: {}", failure.property, failure.detail);
  outcome_.runs.back().undecided = false;
  stop({std::move(failure)}, Culprit::Pass, {pass.name()}, before);
}

void Referee::check_deterministic(const Pass& pass, const Module& before, const Module& after) {
  if (is_waived(pass, Property::kDeterministic)) return;
  record({is_same_program(after, transform_or_blame(pass, before))
              ? Observation{Property::kDeterministic}
              : difference(Property::kDeterministic, "a second run on the same program gave another result")},
         pass, before, after);
}

void Referee::check_idempotent(const Pass& pass, const Module& before, const Module& after) {
  const auto is_unmet = [&](const Condition& need) { return need.check(after).verdict != Verdict::Proved; };
  if (is_waived(pass, Property::kIdempotent) || std::ranges::any_of(pass.contract(context_).needs, is_unmet)) return;
  record({is_same_program(after, transform_or_blame(pass, after))
              ? Observation{Property::kIdempotent}
              : difference(Property::kIdempotent, "a second run, on its own result, changed the program again")},
         pass, before, after);
}

void Referee::check_drift() {
  struct Prefix {
    const Module* result;
    JudgeOptions options;
    Strings passes;
  };
  if (std::ranges::count_if(steps_, &Step::changed) < 2 || is_own_program(input_)) return;
  std::vector<Prefix> prefixes;
  // Each step has kept the interface, though together they may drop a default that one of them left unused.
  Prefix prefix{.options = {.numerics = Numerics::Exact,
                            .waived = {Property::kSameInterface},
                            .solver = test_->solver,
                            .runtime_use = test_->runtime_use,
                            .inputs = {.ranges = test_->inputs.ranges}}};
  for (const Step& step : steps_) {
    if (!step.changed) continue;
    const JudgeOptions own = judge_options(*step.pass);
    const std::optional<Numerics> budget = covering_budget(prefix.options.numerics, own.numerics);
    // Int8's steps are shares of each operand's largest element, which an earlier pass is free to rescale.
    if (!budget || (own.numerics == Numerics::Int8 && prefix.options.numerics != Numerics::Exact)) break;
    prefix.result = &step.after;
    prefix.options.numerics = *budget;
    prefix.options.waived.insert(own.waived.begin(), own.waived.end());
    prefix.options.runtime = own.runtime;
    prefix.passes.push_back(step.pass->name());
    if (prefix.passes.size() > 1) prefixes.push_back(prefix);
  }
  // Exact steps cannot add up to anything.
  if (prefixes.empty() || prefix.options.numerics == Numerics::Exact) return;
  // Each step has been checked and counted, so only a difference is news.
  const auto differences = [&](const Prefix& of) {
    Observations seen = judge_pair(input_, *of.result, *inputs_, prefix.options).observations;
    std::erase_if(seen, [](const Observation& each) { return each.seen != Seen::Difference; });
    for (Observation& each : seen) {
      each.detail +=
          fmt::format("\neach pass kept its own budget, but together they left '{}'", to_text(prefix.options.numerics));
    }
    return seen;
  };
  if (Observations of_all = differences(prefixes.back()); !any_convicts(of_all))
    return append(observations_, std::move(of_all));
  for (Prefix& candidate : prefixes) {
    if (Observations drift = differences(candidate); any_convicts(drift))
      stop(std::move(drift), Culprit::Drift, std::move(candidate.passes), input_, *candidate.result);
  }
}

bool Referee::is_waived(const Pass& pass, std::string_view property) const {
  return (test_ != nullptr && test_->waived.contains(property)) || pass.contract(context_).waives.contains(property);
}

JudgeOptions Referee::judge_options(const Pass& pass) const {
  const Contract& contract = pass.contract(context_);
  JudgeOptions options{.numerics = test_->numerics.value_or(contract.numerics),
                       .waived = contract.waives,
                       .runtime = pass.runtime(),
                       .tools = pass.tools(),
                       .solver = test_->solver,
                       .runtime_use = test_->runtime_use,
                       .inputs = test_->inputs};
  options.waived.insert(test_->waived.begin(), test_->waived.end());
  return options;
}

std::vector<Inputs> Referee::inputs_of(const Module& program) const {
  if (program.is_copy_of(input_)) return *inputs_;
  std::vector<Inputs> matched;
  for (const Inputs& inputs : *inputs_) {
    if (std::optional<Inputs> found = inputs_for(program, input_, inputs)) matched.push_back(std::move(*found));
  }
  return matched;
}

void Referee::record(Observations seen, const Pass& pass, const Module& before, const Module& after) {
  if (any_convicts(seen)) stop(std::move(seen), Culprit::Pass, {pass.name()}, before, after);
  append(observations_, std::move(seen));
}

void Referee::stop(Observations last, Culprit culprit, Strings blamed, const Module& before,
                   std::optional<Module> after) {
  append(observations_, std::move(last));
  outcome_.judgement = verdict_of(observations_);
  // What an earlier pass has left in doubt says more than a need that the input does not meet.
  const bool is_outweighed = culprit == Culprit::Input && outcome_.judgement.verdict != Verdict::Skipped;
  outcome_.culprit = is_outweighed ? Culprit::None : culprit;
  outcome_.blamed = std::move(blamed);
  outcome_.before = before;
  outcome_.after = std::move(after);
  throw PipelineFailure(std::move(outcome_));
}

}  // namespace irvet
