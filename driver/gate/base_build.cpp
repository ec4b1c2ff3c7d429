#include "driver/gate/base_build.h"

#include <algorithm>
#include <filesystem>

#include "driver/files/case_file.h"
#include "driver/reports/record.h"
#include "driver/subprocess.h"

namespace irvet {

BaseBuild::BaseBuild(const std::string& path, const GateConfig& config, const Catalog& current)
    : path_(path), config_(config), is_checkout_(std::filesystem::is_directory(path)) {
  WorkerOptions workers = current.worker_options();
  if (is_checkout_) {
    workers.folder = path;
  } else {
    const std::optional<Finished> answer = run_program({path, "--version"});
    if (answer && answer->output.starts_with("irvet ")) return;
    if (!answer || !answer->output.starts_with("Python "))
      throw InputError("--base {}: it is not a Python interpreter, an irvet program or a folder", path);
    workers.python = path;
  }
  catalog_.emplace(current.registry(), workers);
}

bool BaseBuild::has(const Finding& finding) {
  if (!catalog_) return program_has(finding);
  const CaseFile file = parse_case_file(finding.files.at("case.ir"), "a finding", true, catalog_->registry().ops);
  try {
    // A pass that the base does not supply would be this very build's, and would always seem old.
    const auto is_of_base = [&](const std::string& name) {
      return is_checkout_ ? is_users_target(name) : catalog_->target_of(name) != nullptr;
    };
    if (!std::ranges::all_of(finding.trigger.passes.empty() ? file.test_case.pipeline : finding.trigger.passes,
                             is_of_base))
      return false;
    config_.apply_contracts(*catalog_);
    const PipelineOutcome outcome = Trial(*catalog_, {file.numerics, file.waived}, Guard::Isolate).run(file.test_case);
    return outcome.judgement.violated() && outcome.blamed == finding.trigger.passes &&
           symptom_of(outcome.judgement.property) == finding.trigger.symptom;
  } catch (const InputError&) {
    // The pass is new.
    return false;
  }
}

bool BaseBuild::program_has(const Finding& finding) const {
  const std::optional<Finished> replay =
      run_program({path_, "replay", "/dev/stdin", "--json"}, finding.files.at("case.ir"));
  if (!replay || replay->status == 0) return false;
  const std::optional<Replayed> seen = read_replay(replay->output);
  return seen && seen->verdict == "violated" && seen->passes == finding.trigger.passes &&
         symptom_of(seen->property) == finding.trigger.symptom;
}

}  // namespace irvet
