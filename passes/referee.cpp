#include "passes/referee.h"

#include <algorithm>

#include "verifier/ir/equality.h"

namespace irvet {
namespace {

Judgement violation(std::string property, std::string detail, std::string site = {}) {
  return {.verdict = Verdict::Violated,
          .property = std::move(property),
          .detail = std::move(detail),
          .site = std::move(site)};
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
    outcome_.judgement = {.verdict = Verdict::Skipped, .detail = gap.what()};
  } catch (const std::exception& error) {
    outcome_.judgement = {.verdict = Verdict::ToolError, .detail = error.what()};
  }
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
      stop({.verdict = holds.verdict, .property = need.name, .detail = holds.detail}, Culprit::None, {}, input_);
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
    stop({.verdict = Verdict::Skipped, .property = need.name, .detail = unmet, .site = pass.name()}, Culprit::Input, {},
         input_);
  }
  // A pass that broke it against its own contract was stopped right then.
  const std::string& name = breaker->pass->name();
  stop(violation(need.name, fmt::format("{}\nit held until {}, which does not promise to preserve it", unmet, name)),
       Culprit::Order, {name, pass.name()}, breaker->before, before);
}

std::optional<Judgement> Referee::check_promises(const Pass& pass, const Module& before, const Module& after) const {
  const Contract& contract = pass.contract(context_);
  std::optional<Judgement> worst;
  const auto note = [&](const Condition& condition, const Holds& holds, std::string_view promise) {
    if (is_waived(pass, condition.name) || (worst && worst->verdict >= holds.verdict)) return;
    worst = {.verdict = holds.verdict,
             .property = condition.name,
             .detail = fmt::format("its contract {} {}, but {}", promise, condition.name, holds.detail)};
  };
  for (const Condition& condition : contract.ensures) {
    const Holds holds = condition.check(after);
    if (holds.verdict != Verdict::Proved) note(condition, holds, "ensures");
  }
  if (after.is_copy_of(before)) return worst;
  for (const Condition& condition : contract.preserves) {
    if (condition.check(before).verdict != Verdict::Proved) continue;
    const Holds holds = condition.check(after);
    if (holds.verdict != Verdict::Proved) note(condition, holds, "preserves");
  }
  return worst;
}

std::optional<Judgement> Referee::check_properties(const Pass& pass, const Module& before, const Module& after) const {
  for (const PairProperty& property : test_->properties) {
    if (is_waived(pass, property.name)) continue;
    if (std::optional<std::string> fault = property.fault(before, after))
      return violation(property.name, std::move(*fault));
  }
  return std::nullopt;
}

Module Referee::run_sequential(const Pass& pass, const Passes& children, const Module& before) {
  const size_t first_step = steps_.size();
  Module after = before;
  for (const PassPtr& child : context_.schedule(children)) after = context_.invoke(*child, after, *this);
  const Contract& contract = pass.contract(context_);
  if (auto broken = check_promises(pass, before, after)) record(std::move(*broken), pass, before, after);
  if (test_ == nullptr || after.is_copy_of(before)) return after;

  // Its passes have been judged already, so only a promise that is stricter than theirs is left.
  const bool is_stricter =
      std::any_of(steps_.begin() + static_cast<ptrdiff_t>(first_step), steps_.end(), [&](const Step& step) {
        const Contract& inner = step.pass->info().contract;
        return inner.numerics > contract.numerics || !std::ranges::includes(contract.waives, inner.waives);
      });
  if (is_stricter) {
    record(judge_pair(before, after, inputs_of(before), judge_options(pass)).judgement, pass, before, after);
  }
  if (contract.idempotent) check_idempotent(pass, before, after);
  return after;
}

Module Referee::run_checked(const Pass& pass, const Module& before) {
  Module after = pass.transform(before, context_);
  if (!is_untouched(before, after)) {
    if (const auto error = check_well_formed(after)) {
      record(violation("well-formed", to_text(*error), error->label), pass, before, after);
    }
    Inference typed = infer_types(after);
    if (typed.error) record(violation("well-typed", to_text(*typed.error), typed.error->label), pass, before, after);
    after = std::move(typed.module);
    outcome_.runs.back().changed = !structurally_equal(before, after);
  }
  if (auto broken = check_promises(pass, before, after)) {
    record(std::move(*broken), pass, before, after);
  }
  return after;
}

Module Referee::run_tested(const Pass& pass, const Module& before) {
  const Contract& contract = pass.contract(context_);
  // It stays so if the target or irvet cannot take the program.
  outcome_.runs.back().undecided = true;
  Module after = transform_or_blame(pass, before);
  outcome_.runs.back().undecided = false;
  bool promises_checked = false;
  if (!is_untouched(before, after)) {
    JudgeOptions options = judge_options(pass);
    options.contract = [&](const Module& typed) -> std::optional<Judgement> {
      std::optional<Judgement> broken = check_properties(pass, before, typed);
      if (!broken) broken = check_promises(pass, before, typed);
      // An open promise must not keep values from being compared.
      promises_checked = !broken || broken->violated();
      return promises_checked ? broken : std::nullopt;
    };
    PairJudgement pair = judge_pair(before, after, inputs_of(before), options);
    outcome_.runs.back().changed = pair.changed || pass.info().changes_form;
    outcome_.runs.back().undecided =
        !pair.judgement.held() && !pair.judgement.violated() && !pair.judgement.needs_runtime;
    if (!pair.typed_after && !pair.judgement.violated()) {
      // An invalid result was waived or could not be judged, and no later pass can take it.
      pair.judgement.verdict = std::max(pair.judgement.verdict, Verdict::Skipped);
      stop(std::move(pair.judgement), Culprit::None, {}, before, after);
    }
    if (pair.typed_after) after = std::move(*pair.typed_after);
    record(std::move(pair.judgement), pass, before, after);
  }
  if (!promises_checked) {
    if (auto broken = check_promises(pass, before, after)) record(std::move(*broken), pass, before, after);
  }
  if (!outcome_.runs.back().changed) return after;
  if (test_->rerun) check_deterministic(pass, before, after);
  if (contract.idempotent) check_idempotent(pass, before, after);
  return after;
}

Module Referee::transform_or_blame(const Pass& pass, const Module& before) {
  Judgement failure;
  try {
    return pass.transform(before, context_);
  } catch (const PassFailure& reported) {
    failure = violation(reported.property, reported.what(), reported.site);
    outcome_.unlifted = reported.output;
  } catch (const Unsupported&) {
    throw;
  } catch (const std::exception& error) {
    if (pass.is_foreign()) throw;
    failure = violation("no-crash", fmt::format("it threw: {}", error.what()));
  } catch (...) {
    failure = violation("no-crash", "it threw something that is not a std::exception");
  }
  if (is_waived(pass, failure.property)) throw Unsupported("{} is waived: {}", failure.property, failure.detail);
  outcome_.runs.back().undecided = false;
  stop(std::move(failure), Culprit::Pass, {pass.name()}, before);
}

void Referee::check_deterministic(const Pass& pass, const Module& before, const Module& after) {
  if (is_waived(pass, "deterministic") || is_same_program(after, transform_or_blame(pass, before))) return;
  record(violation("deterministic", "a second run on the same program gave another result"), pass, before, after);
}

void Referee::check_idempotent(const Pass& pass, const Module& before, const Module& after) {
  const auto is_unmet = [&](const Condition& need) { return need.check(after).verdict != Verdict::Proved; };
  if (is_waived(pass, "idempotent") || std::ranges::any_of(pass.contract(context_).needs, is_unmet)) return;
  if (is_same_program(after, transform_or_blame(pass, after))) return;
  record(violation("idempotent", "a second run, on its own result, changed the program again"), pass, before, after);
}

void Referee::check_drift() {
  struct Prefix {
    const Module* result;
    JudgeOptions options;
    Strings passes;
  };
  if (std::ranges::count_if(steps_, &Step::changed) < 2) return;
  std::vector<Prefix> prefixes;
  // Each step has kept the interface, though together they may drop a default that one of them left unused.
  Prefix prefix{.options = {.numerics = Numerics::Exact,
                            .waived = {"same-interface"},
                            .solver = test_->solver,
                            .runtime_use = test_->runtime_use}};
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
  const auto judge = [&](const Prefix& of) {
    return judge_pair(input_, *of.result, *inputs_, prefix.options).judgement;
  };
  if (!judge(prefixes.back()).violated()) return;
  for (Prefix& candidate : prefixes) {
    Judgement drift = judge(candidate);
    if (!drift.violated()) continue;
    drift.detail +=
        fmt::format("\neach pass kept its own budget, but together they left '{}'", to_text(prefix.options.numerics));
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
                       .solver = test_->solver,
                       .runtime_use = test_->runtime_use};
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

void Referee::record(Judgement judgement, const Pass& pass, const Module& before, const Module& after) {
  if (judgement.violated()) stop(std::move(judgement), Culprit::Pass, {pass.name()}, before, after);
  Judgement& total = outcome_.judgement;
  const int64_t elements = total.elements + judgement.elements;
  const int64_t decided = total.decided + judgement.decided;
  if (judgement.verdict > total.verdict) total = std::move(judgement);
  total.elements = elements;
  total.decided = decided;
}

void Referee::stop(Judgement judgement, Culprit culprit, Strings blamed, const Module& before,
                   std::optional<Module> after) {
  outcome_.judgement = std::move(judgement);
  outcome_.culprit = culprit;
  outcome_.blamed = std::move(blamed);
  outcome_.before = before;
  outcome_.after = std::move(after);
  throw PipelineFailure(std::move(outcome_));
}

}  // namespace irvet
