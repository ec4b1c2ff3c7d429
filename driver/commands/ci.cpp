#include <algorithm>
#include <filesystem>

#include "driver/commands/run_flags.h"
#include "driver/gate/base_build.h"
#include "driver/gate/gate.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

class CiCommand : public Command {
 public:
  Help help() const override {
    return {"ci", "Run the gate: replay the saved cases, fuzz, and fail only on what is new",
            "irvet ci --update-baseline\n  irvet ci --base ../main\n  irvet ci --seed 7 --time 600 --shard 1/4"};
  }

  Flags flags() override {
    return Flags{
               {"--config", &config_path_, "Default: irvet.toml"},
               {"--update-baseline", &updates_, "Accept what is found, and rewrite the baseline. Its reasons are kept"},
               {"--base", &base_path_,
                "The build before the change: an interpreter, an irvet program or a checkout. A finding that it has "
                "too does not fail"}} +
           run_.flags() + reports_.flags() + worker_flags(workers_);
  }

  Output run(bool /*json*/) override {
    if (!std::filesystem::exists(config_path_)) throw InputError("there is no {}; irvet init writes one", config_path_);
    const GateConfig config(config_path_, registry());
    Baseline baseline = read_baseline(config.baseline, registry().ops);
    Catalog catalog(registry(), worker_options(config));
    config.apply_contracts(catalog);
    const std::vector<Suite> suites = config.suites(catalog);
    CampaignOptions options = run_.options(config.campaign, catalog);
    options.keeps_witnesses = updates_;
    if (run_.served) run_.run(*run_.served, catalog, suites.at(*run_.served), options, {});
    if (updates_ && options.shard.count > 1) throw InputError("--update-baseline needs a whole run, and not a shard");
    reports_.default_to(config.out, config.reports);
    reports_.require_writable();
    std::optional<BaseBuild> base;
    if (!base_path_.empty()) base.emplace(base_path_, config, catalog);

    RunRecord record{options.seed, options.shard, config.passes, {}, /*is_gate=*/true, config.min_decided};
    Gate gate(catalog, options.test, std::move(baseline));
    if (options.shard.number == 1) gate.replay_saved(config.regressions, record);
    for (size_t i = 0; i < suites.size() && !record.result.interrupted; ++i) {
      const CampaignResult result = run_.run(i, catalog, suites[i], options, arguments_);
      record.result.add(result);
      if (updates_ && !result.interrupted)
        record.result.add(other_shapes(catalog, suites[i], options, result.findings));
    }
    gate.mark_known(record);
    if (updates_) return update(gate, config, record);
    for (Finding& finding : record.result.findings) {
      if (base && finding.standing == Standing::New && base->has(finding)) finding.standing = Standing::Old;
    }
    return reports_.finish(record, config_path_);
  }

 private:
  WorkerOptions worker_options(const GateConfig& config) const {
    WorkerOptions workers = config.workers;
    const bool is_given =
        std::ranges::any_of(arguments_, [](const std::string& word) { return word.starts_with("--python"); });
    if (is_given || workers.python.empty()) workers.python = workers_.python;
    if (workers_.pass_timeout) workers.pass_timeout = workers_.pass_timeout;
    if (workers_.pass_memory) workers.pass_memory = workers_.pass_memory;
    return workers;
  }

  Output update(const Gate& gate, const GateConfig& config, RunRecord& record) const {
    const Baseline next = gate.updated(record);
    std::erase_if(record.problems, [](const Problem& problem) { return problem.kind == "witness"; });
    // The findings are saved first, so that they outlive a baseline that cannot be written.
    Output output = reports_.finish(record, config_path_);
    write_file(config.baseline, to_text(next));
    output.text +=
        fmt::format("wrote {}: {} known, {} regression cases, {} witnesses. Give each new entry its reason\n",
                    config.baseline, next.known.size(), next.regressions.size(), next.witnesses.size());
    output.json.emplace_back("baseline", config.baseline);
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
