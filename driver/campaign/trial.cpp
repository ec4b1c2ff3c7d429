#include "driver/campaign/trial.h"

#include <algorithm>

#include "passes/foreign/memory_watch.h"
#include "properties/kernels.h"
#include "properties/runs.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

constexpr double kDefaultTimeout = 5;
constexpr double kLargeProgramTimeout = 600;

bool is_large(const Module& program) {
  return program.main().vars.size() > 1000 || (program.source() != nullptr && program.source()->size() > 1'000'000);
}

PipelineOutcome not_judged(Verdict verdict, const char* reason, const Case& test_case) {
  return {.judgement = {verdict, "", reason}, .before = test_case.program};
}

PipelineOutcome test_kernels(const Target& target, const Case& ready, const TestOptions& options) {
  const std::string& name = target.kernels()->name();
  const Judgement judgement = judge_kernels(ready.program, ready.inputs, *target.runtime(), *target.reference(),
                                            {options.numerics.value_or(Numerics::Rounding), options.waived});
  const bool is_violated = judgement.violated();
  return {.judgement = judgement,
          .culprit = is_violated ? Culprit::Pass : Culprit::None,
          .blamed = is_violated ? Strings{name} : Strings(),
          .runs = {{.name = name, .changed = true, .undecided = !is_violated && !judgement.held()}},
          .before = ready.program};
}

}  // namespace

double pass_memory_for(const WorkerOptions& options, const Module& program) {
  return options.pass_memory.value_or(default_pass_memory(program.source() ? program.source()->size() : 0));
}

PassPtr Trial::find(const std::string& name, const Module& program) {
  PassPtr pass = catalog_.find(name);
  if (pass->is_foreign()) return pass;
  const std::optional<double> timeout = catalog_.worker_options().pass_timeout;
  const double megabytes = pass_memory_for(catalog_.worker_options(), program);
  if (is_large(program)) return guarded(pass, guard_, timeout.value_or(kLargeProgramTimeout), megabytes);
  PassPtr& kept = guarded_[name];
  if (!kept) kept = guarded(pass, guard_, timeout.value_or(kDefaultTimeout), megabytes);
  return kept;
}

Case Trial::spelled(const Case& test_case) {
  Case result = test_case;
  for (const std::string& name : test_case.pipeline) {
    const Target* target = catalog_.target_of(name);
    if (target == nullptr) continue;
    if (is_own_program(test_case.program) && !target->family().wrote(test_case.program))
      throw Unsupported("{} takes no program of {}", name, test_case.program.source()->format);
    result.program = target->spell(test_case.program, test_case.spelling);
    break;
  }
  return result;
}

PipelineOutcome Trial::run(const Case& test_case, Effort effort) {
  effort.shortcuts.rehearses &= is_own_program(test_case.program);
  const ShortcutScope scope(effort.shortcuts);
  TestOptions options = options_;
  options.rerun &= effort.rerun;
  options.runtime_use = std::min(options.runtime_use, effort.runtime);
  options.inputs.search = effort.search;
  options.inputs.given = effort.given_inputs;
  Passes passes;
  for (const std::string& name : test_case.pipeline) passes.push_back(find(name, test_case.program));
  try {
    const Case ready = spelled(test_case);
    if (const Target* target = passes.size() == 1 ? catalog_.kernels_named(passes.front()->name()) : nullptr)
      return test_kernels(*target, ready, options);
    PipelineOutcome outcome = test_pipeline(passes, ready.program, ready.inputs, options);
    for (size_t i = 0; i < passes.size(); ++i) {
      if (outcome.blamed != Strings{passes[i]->name()}) continue;
      const auto set = catalog_.as_set(test_case.pipeline[i]);
      if (set && set->name() == test_case.pipeline[i]) outcome.blamed = set->members;
      break;
    }
    return outcome;
  } catch (const Unsupported& gap) {
    return not_judged(Verdict::Skipped, gap.what(), test_case);
  } catch (const std::exception& error) {
    return not_judged(Verdict::ToolError, error.what(), test_case);
  }
}

Effort effort_to_repeat(const Judgement& violation) {
  const bool is_refusal = violation.property == Property::kRuns || violation.site == kCheckerSite;
  const RuntimeUse needed = is_refusal ? RuntimeUse::Full : RuntimeUse::Comparing;
  return {violation.property == Property::kDeterministic,
          violation.needs_runtime ? needed : RuntimeUse::None,
          {.no_control = true, .short_timeout = violation.property == Property::kTerminates, .rehearses = true}};
}

bool Trial::has_slow_runtime(const Strings& pipeline) {
  return std::ranges::any_of(pipeline, [&](const std::string& name) {
    const Target* target = catalog_.target_of(name);
    return target != nullptr && target->runtime() != nullptr && target->runtime()->is_slow();
  });
}

Numerics Trial::numerics_of(const Strings& pipeline) {
  if (options_.numerics) return *options_.numerics;
  Numerics loosest = pipeline.empty() ? Numerics::Rounding : Numerics::Exact;
  for (const PassPtr& pass : catalog_.find(pipeline)) loosest = std::max(loosest, pass->info().contract.numerics);
  return loosest;
}

}  // namespace irvet
