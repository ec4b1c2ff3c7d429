#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "driver/commands/run_flags.h"
#include "driver/gate/update.h"
#include "driver/reports/shards.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

class CiCommand : public Command {
 public:
  Help help() const override {
    return {"ci", "Run the gate: replay the saved cases, fuzz, and fail only on what is new"};
  }

  void declare(CLI::App& app) override {
    app.add_option("--config", config_path_, "Default: irvet.toml");
    app.add_flag("--update-baseline", updates_, "Accept what is found, and rewrite the baseline. Its reasons are kept");
    app.add_option("--base", base_path_,
                   "The build before the change: a checkout, an interpreter or an irvet program. A case that fails "
                   "alike there does not fail the gate, and one that holds there does");
    run_.declare(app);
    reports_.declare(app);
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    if (!std::filesystem::exists(config_path_)) throw InputError("there is no {}; irvet init writes one", config_path_);
    const GateConfig config(config_path_, registry());
    add_ops_files(config.ops_files);
    Baseline baseline = read_baseline(config.baseline, registry().ops);
    Catalog catalog(registry(), worker_options(config));
    config.apply_contracts(catalog);
    const std::vector<Suite> suites = config.suites(catalog);
    CampaignOptions options = run_.options(config.campaign, catalog);
    if (updates_ && options.shard.count > 1) throw InputError("--update-baseline needs a whole run, and not a shard");
    reports_.default_to(config.out, config.reports);
    if (!run_.served) reports_.require_writable();
    std::optional<BaseBuild> base;
    if (!base_path_.empty() && !updates_) base.emplace(base_path_, config, catalog, options.test);

    Gate gate(catalog, suites, options, std::move(baseline), base ? &*base : nullptr, updates_);
    options.precedent = &gate;
    options.model_names = config.model_names;
    options.keeps_held_cases = updates_;
    if (run_.served) run_.run(*run_.served, catalog, suites.at(*run_.served), options, {});

    RunRecord record = new_record(config, catalog, options);
    if (base) record.notes = base->notes();
    for (const auto& [old_name, name] : gate.renames())
      record.notes.push_back(fmt::format("what the baseline says of {} is taken to be of {}", old_name, name));
    const std::vector<Listed> listed = record.listed;
    if (options.shard.number == 1) gate.replay_saved(config.regressions, record);
    // An update is about to drop the witnesses that no longer fire.
    if (updates_) record.listed = listed;
    options.on_progress = [&](CampaignResult& so_far) {
      for (const Finding& earlier : record.result.findings) so_far.add(earlier);
      so_far.findings = gate.shown(std::move(so_far.findings));
    };
    reports_.keep_findings_of(options);
    for (size_t i = 0; i < suites.size() && !record.result.interrupted; ++i) {
      record.result.add(run_.run(i, catalog, suites[i], options, arguments_));
      if (updates_ && !record.result.interrupted) explore(catalog, suites[i], options, record.result);
    }
    record.fixed = gate.fixed(record.result);
    if (updates_) return update(gate, config, record);
    record.result.findings = gate.shown(std::move(record.result.findings));
    return reports_.finish(record);
  }

 private:
  RunRecord new_record(const GateConfig& config, Catalog& catalog, const CampaignOptions& options) const {
    RunRecord record{options.seed, options.shard, config.passes, {}, /*is_gate=*/true, config.min_decided};
    record.config = config_path_;
    record.result.settings = {{"irvet.toml", digest_of_file(config_path_)},
                              {"the baseline", digest_of_file(config.baseline)},
                              {"--base", base_path_.empty() ? "" : "given"}};
    for (const std::string& list : config.passes) {
      for (const std::string& name : names_in_list(list)) {
        Listed& listed = record.listed.emplace_back(Listed{name});
        for (const Strings& pipeline : catalog.suite(name).pipelines)
          listed.passes.insert(listed.passes.end(), pipeline.begin(), pipeline.end());
      }
    }
    return record;
  }

  WorkerOptions worker_options(const GateConfig& config) const {
    WorkerOptions workers = config.workers;
    const bool is_given =
        std::ranges::any_of(arguments_, [](const std::string& word) { return word.starts_with("--python"); });
    if (is_given || workers.python.empty()) workers.python = workers_.python;
    if (!workers_.tool.empty()) workers.tool = workers_.tool;
    workers.ops_files = workers_.ops_files;
    if (workers_.pass_timeout) workers.pass_timeout = workers_.pass_timeout;
    if (workers_.pass_memory) workers.pass_memory = workers_.pass_memory;
    return workers;
  }

  Output update(Gate& gate, const GateConfig& config, RunRecord& record) {
    const Baseline next = updated(gate, record);
    std::erase_if(record.problems, [](const Problem& problem) { return problem.kind == "witness"; });
    record.result.findings = gate.shown(std::move(record.result.findings));
    // The findings are saved first, so that they outlive a baseline that cannot be written.
    Output output = reports_.finish(record);
    write_file(config.baseline, to_text(next));
    output.text += fmt::format(
        "wrote {}: {} known, {} regression cases, {} witnesses, {} held cases. Give each new entry its reason\n",
        config.baseline, next.known.size(), next.regressions.size(), next.witnesses.size(), next.held.size());
    output.json["baseline"] = config.baseline;
    for (Finding& finding : record.result.findings) finding.standing = Standing::Known;
    output.code = exit_code(record);
    return output;
  }

  std::string config_path_ = kConfigFile;
  std::string base_path_;
  bool updates_ = false;
  RunFlags run_;
  ReportFlags reports_;
};

}  // namespace

CommandPtr ci_command() { return std::make_unique<CiCommand>(); }

}  // namespace irvet
