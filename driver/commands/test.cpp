#include "driver/commands/run_flags.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

class TestCommand : public Command {
 public:
  Help help() const override {
    return {"test", "Generate programs or take the given ones, check each pass, blame, shrink and report",
            "irvet test onnxoptimizer --time 30 --html report.html\n  irvet test my_pass.py:fuse model.onnx\n"
            "  irvet test 'cmd:my-opt {in} -o {out}'\n  irvet test cse,dce --cases 1000 --seed 7"};
  }

  Flags flags() override {
    return Flags{{"PASSES", &passes_, "A comma-separated pipeline, or a group: builtin, or a target", true},
                 {"MODEL", &settings_.models, "Programs to test in place of generated ones"},
                 {"--ops", &settings_.ops, "Programs of about so many operators, in place of the default mix"},
                 {"--patterns", &settings_.pattern_folders, "A folder of .ir files with more patterns to plant"},
                 {"--write-aims", &aims_path_, ""},
                 {.names = "--mutate",
                  .value = &settings_.mutated,
                  .help = "Models to cut more patterns from",
                  .takes_many = true}} +
           run_.flags() + reports_.flags() + contract_.flags() + shapes_.flags() + inputs_.flags() + ranges_.flags() +
           worker_flags(workers_);
  }

  Output run(bool /*json*/) override {
    Catalog catalog = new_catalog();
    settings_.numerics = contract_.numerics;
    settings_.waived = contract_.waived;
    CampaignOptions options = run_.options(settings_, catalog);
    options.test.solver = {contract_.dump_folder};
    for (const Case& model : options.models) options.sizes.merge(shapes_.sizes(model.program));
    if (inputs_.is_given() && options.models.empty()) throw InputError("--inputs needs a MODEL");
    for (Case& model : options.models) inputs_.add_to(model, catalog);
    options.test.inputs = {.ranges = ranges_.ranges(options.models), .sizes = options.sizes};
    options.only_surveys = !aims_path_.empty();
    const Suite suite = catalog.suite(passes_);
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
