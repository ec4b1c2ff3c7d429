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

PassReport replay_in_process(Catalog& catalog, const TestOptions& options, const Case& saved) {
  Trial trial(catalog, options, Guard::None);
  const Failure replay{saved, trial.run(saved)};
  const Judgement& judgement = replay.outcome.judgement;
  return {judgement.held(), judgement.violated() ? violation_report(trial, replay) : judgement.detail};
}

}  // namespace

PassReport test_pass(const PassPtr& pass, CampaignOptions options, Registry registry) {
  // Before the others, in case it has the name of one.
  registry.passes.insert(registry.passes.begin(), pass);
  options.test.properties.insert(options.test.properties.end(), registry.properties.begin(), registry.properties.end());
  Catalog catalog(std::move(registry), {});
  const auto is_its = [&](const std::string& name) { return name == pass->name(); };
  if (const char* path = std::getenv("IRVET_REPLAY")) {
    const Case saved = load_model(path, catalog).test_case;
    if (std::ranges::any_of(saved.pipeline, is_its)) return replay_in_process(catalog, options.test, saved);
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

}  // namespace irvet
