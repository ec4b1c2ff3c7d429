#include <CLI/CLI.hpp>

#include "driver/commands/run_flags.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

class TestCommand : public Command {
 public:
  Help help() const override {
    return {"test", "Generate programs or take the given ones, check each pass, blame, shrink and report"};
  }

  void declare(CLI::App& app) override {
    app.add_option("PASSES", passes_, "A comma-separated pipeline, or a group: builtin, or a target")->required();
    app.add_option("MODEL", settings_.models, "Programs to test in place of generated ones");
    add_number(app, "--ops", settings_.ops, "Programs of about so many operators, in place of the default mix");
    add_repeatable(app, "--patterns", settings_.pattern_folders, "A folder of .ir files with more patterns to plant");
    app.add_option("--write-aims", aims_path_, "")->group(kHidden);
    app.add_flag("--no-aims", ignores_aims_, "")->group(kHidden);
    app.add_option("--mutate", settings_.mutated, "Models to cut more patterns from");
    run_.declare(app);
    reports_.declare(app);
    contract_.declare(app);
    shapes_.declare(app);
    inputs_.declare(app);
    ranges_.declare(app);
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    Catalog catalog = new_catalog();
    settings_.subjects = {passes_};
    settings_.numerics = contract_.numerics;
    settings_.waived = contract_.waived;
    const Suite suite = catalog.suite(passes_);
    CampaignOptions options = run_.options(settings_, catalog);
    options.test.solver = {contract_.dump_folder};
    for (const Case& model : options.models) options.sizes.merge(shapes_.sizes(model.program));
    if (inputs_.is_given() && options.models.empty()) throw InputError("--inputs needs a MODEL");
    for (Case& model : options.models) inputs_.add_to(model, catalog);
    options.test.inputs = {.ranges = ranges_.ranges(options.models), .sizes = options.sizes};
    options.only_surveys = !aims_path_.empty();
    options.ignores_aims = ignores_aims_;
    reports_.default_to("irvet-findings");
    if (!run_.served) reports_.require_writable();
    reports_.keep_findings_of(options);

    RunRecord record{options.seed, options.shard, {passes_}, run_.run(0, catalog, suite, options, arguments_)};
    if (options.only_surveys) write_file(aims_path_, to_text(record.result.aims));
    return reports_.finish(record);
  }

 private:
  std::string passes_;
  std::string aims_path_;
  bool ignores_aims_ = false;
  CampaignSettings settings_;
  RunFlags run_;
  ReportFlags reports_;
  ContractFlags contract_;
  ShapeFlags shapes_;
  InputFlags inputs_;
  RangeFlags ranges_;
};

}  // namespace

CommandPtr test_command() { return std::make_unique<TestCommand>(); }

}  // namespace irvet
