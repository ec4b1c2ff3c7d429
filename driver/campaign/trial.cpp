#include "driver/campaign/trial.h"

#include <algorithm>

#include "verifier/onnx/onnx.h"

namespace irvet {
namespace {

constexpr double kDefaultTimeout = 5;
constexpr double kLargeProgramTimeout = 600;

bool is_large(const Module& program) {
  return program.main().vars.size() > 1000 ||
         (program.source() != nullptr && program.source()->bytes.size() > 1'000'000);
}

PipelineOutcome not_judged(Verdict verdict, const char* reason, const Case& test_case) {
  return {.judgement = {verdict, "", reason}, .before = test_case.program};
}

}  // namespace

PassPtr Trial::find(const std::string& name, const Module& program) {
  PassPtr pass = catalog_.find(name);
  if (pass->is_foreign()) return pass;
  const std::optional<double> timeout = catalog_.worker_options().pass_timeout;
  if (!timeout && is_large(program)) return guarded(pass, guard_, kLargeProgramTimeout);
  PassPtr& kept = guarded_[name];
  if (!kept) kept = guarded(pass, guard_, timeout.value_or(kDefaultTimeout));
  return kept;
}

Case Trial::spelled(const Case& test_case) {
  const auto is_foreign = [&](const std::string& name) { return catalog_.target_of(name) != nullptr; };
  if (test_case.program.source() != nullptr || std::ranges::none_of(test_case.pipeline, is_foreign)) return test_case;

  const OnnxImport lifted = import_onnx(export_onnx(test_case.program, test_case.spelling));
  if (lifted.error) throw InternalError("irvet's own export is invalid: {}", to_text(*lifted.error));
  Case result = test_case;
  result.program = checked(lifted.module);
  return result;
}

PipelineOutcome Trial::run(const Case& test_case, const TestOptions& options) {
  Passes passes;
  for (const std::string& name : test_case.pipeline) passes.push_back(find(name, test_case.program));
  try {
    const Case ready = spelled(test_case);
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

PipelineOutcome Trial::run(const Case& test_case) { return run(test_case, options_); }

PipelineOutcome Trial::run_for(const Case& test_case, std::string_view property) {
  TestOptions options = options_;
  options.rerun = property == "deterministic";
  return run(test_case, options);
}

Numerics Trial::numerics_of(const Strings& pipeline) {
  if (options_.numerics) return *options_.numerics;
  Numerics loosest = pipeline.empty() ? Numerics::Rounding : Numerics::Exact;
  for (const PassPtr& pass : catalog_.find(pipeline)) loosest = std::max(loosest, pass->info().contract.numerics);
  return loosest;
}

}  // namespace irvet
