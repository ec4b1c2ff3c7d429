#include "driver/test_pass.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <cstring>

#include "driver/files/model.h"
#include "driver/findings/report.h"
#include "driver/findings/store.h"
#include "driver/reports/summary.h"

namespace irvet {
namespace {

constexpr int64_t kUnitTestCases = 1000;

std::optional<int64_t> number_in(const char* variable) {
  const char* text = std::getenv(variable);
  if (text == nullptr) return std::nullopt;
  int64_t number = 0;
  const auto [end, error] = std::from_chars(text, text + std::strlen(text), number);
  if (error != std::errc() || *end != '\0' || number < 0)
    throw InputError("{} must be a whole number, but is '{}'", variable, text);
  return number;
}

/// The pass comes before the others, in case it has the name of one.
Catalog catalog_with(const PassPtr& pass, Registry registry, TestOptions& options) {
  registry.passes.insert(registry.passes.begin(), pass);
  options.properties.insert(options.properties.end(), registry.properties.begin(), registry.properties.end());
  return {std::move(registry), {}};
}

CaseReport report_on(Trial trial, const Case& test_case) {
  const Failure run{test_case, trial.run(test_case)};
  const Judgement& judgement = run.outcome.judgement;
  return {judgement.verdict, std::ranges::any_of(run.outcome.runs, &PassRun::changed),
          judgement.violated() ? violation_report(trial, run) : judgement.detail};
}

}  // namespace

PassReport test_pass(const PassPtr& pass, CampaignOptions options, Registry registry) {
  Catalog catalog = catalog_with(pass, std::move(registry), options.test);
  const auto is_its = [&](const std::string& name) { return name == pass->name(); };
  if (const char* path = std::getenv("IRVET_REPLAY")) {
    const Case saved = load_model(path, catalog).test_case;
    if (std::ranges::any_of(saved.pipeline, is_its)) {
      const CaseReport replay = report_on({catalog, options.test, Guard::None}, saved);
      return {replay.verdict <= Verdict::Tested, replay.text};
    }
  }

  options.seed = number_in("IRVET_SEED").value_or(options.seed);
  if (const std::optional<int64_t> cases = number_in("IRVET_CASES")) options.cases = cases;
  if (!options.cases && !options.seconds && options.models.empty()) options.cases = kUnitTestCases;
  const char* out = std::getenv("IRVET_OUT");
  FindingStore store(out != nullptr ? out : "irvet-findings", options.seed);
  options.on_progress = [&store, outer = options.on_progress](CampaignResult& so_far) {
    store.try_to_save(so_far.findings);
    if (outer) outer(so_far);
  };
  RunRecord record{.seed = options.seed, .result = run_campaign(catalog, {.pipelines = {{pass->name()}}}, options)};
  store.save(record.result.findings);

  PassReport report{exit_code(record) == ExitCode::Held, summary_text(record)};
  if (!record.result.findings.empty())
    report.text += fmt::format("to debug it in this process, run the test with IRVET_REPLAY={}\n",
                               shell_word(record.result.findings.front().path));
  return report;
}

CaseReport test_pass_on(const PassPtr& pass, Case test_case, TestOptions options, Registry registry) {
  Catalog catalog = catalog_with(pass, std::move(registry), options);
  test_case.pipeline = {pass->name()};
  return report_on({catalog, std::move(options), Guard::Isolate}, test_case);
}

}  // namespace irvet
