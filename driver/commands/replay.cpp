#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>
#include <map>

#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "driver/findings/impact.h"
#include "driver/findings/key.h"
#include "driver/findings/report.h"
#include "driver/gate/config.h"
#include "driver/reports/summary.h"

namespace irvet {
namespace {

class ReplayCommand : public Command {
 public:
  Help help() const override { return {"replay", "Run saved findings again"}; }

  void declare(CLI::App& app) override {
    app.add_option("FINDING", paths_, "A finding's folder, or its case.ir")->required();
    app.add_flag("--in-process", in_process_, "Run built-in passes unguarded, for a debugger");
    app.add_flag("--impact", with_impact_, "Also find out how much each matters, which takes a few more runs");
    app.add_option("--config", config_path_,
                   "The irvet.toml whose contracts to use. Default: the one in this folder, if there is one");
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    std::optional<GateConfig> config;
    if (!config_path_.empty()) add_ops_files(config.emplace(config_path_, registry()).ops_files);
    Output output;
    Verdict worst = Verdict::Proved;
    Json replays = Json::array();
    for (const std::string& path : paths_) {
      const CaseText saved = read_finding(path);
      Catalog& catalog = catalog_for(saved, config);
      const CaseFile file = parse_case_file(saved.text, saved.path, /*check=*/true, catalog.registry().ops);
      if (file.test_case.pipeline.empty()) throw InputError("{} names no pipeline, so it is not a finding", path);
      Trial trial(catalog, {.numerics = file.numerics, .waived = file.waived, .properties = registry().properties},
                  in_process_ ? Guard::None : Guard::Isolate);
      const Failure replay{file.test_case, trial.run(file.test_case)};
      const Judgement& judgement = replay.outcome.judgement;
      worst = std::max(worst, judgement.verdict);
      output.text += judgement.violated() ? violation_report(trial, replay) : verdict_line(path, judgement);
      const Symptom symptom = judgement.violated() ? symptom_of(replay.outcome) : Symptom();
      replays.push_back({{"path", path},
                         {"verdict", to_text(judgement.verdict)},
                         {"property", judgement.property},
                         {"passes", replay.outcome.blamed},
                         {"symptom", {{"property", symptom.property}, {"site", symptom.site}}}});
      if (!with_impact_ || !judgement.violated()) continue;
      const Impact impact = impact_of(trial, replay);
      output.text += "  impact  " + to_text(impact) + "\n";
      replays.back()["impact"] = to_json(impact);
    }
    output.code = exit_code(worst);
    output.json = {{"verdict", to_text(worst)}, {"findings", replays}};
    return output;
  }

 private:
  /// A case's own operators serve only if none are given, since what is mended may be their definition.
  Catalog& catalog_for(const CaseText& saved, const std::optional<GateConfig>& config) {
    const Strings texts = registry().ops_texts.empty() ? ops_texts_in(saved.text, saved.path) : Strings();
    if (const auto found = catalogs_.find(texts); found != catalogs_.end()) return found->second;
    Registry with_ops = registry();
    for (const std::string& text : texts) with_ops.add_ops(text, "the operators in " + saved.path);
    Catalog& catalog = catalogs_.try_emplace(texts, std::move(with_ops), workers_).first->second;
    if (config) config->apply_contracts(catalog);
    return catalog;
  }

  static std::string verdict_line(const std::string& path, const Judgement& judgement) {
    return fmt::format("{}: {}: {}\n", path, to_text(judgement.verdict),
                       judgement.held() ? "it no longer fails" : judgement.detail);
  }

  std::map<Strings, Catalog> catalogs_;
  Strings paths_;
  bool in_process_ = false;
  bool with_impact_ = false;
  std::string config_path_ = std::filesystem::exists(kConfigFile) ? kConfigFile : "";
};

}  // namespace

CommandPtr replay_command() { return std::make_unique<ReplayCommand>(); }

}  // namespace irvet
