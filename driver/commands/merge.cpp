#include <CLI/CLI.hpp>

#include "driver/commands/run_flags.h"
#include "driver/reports/shards.h"

namespace irvet {
namespace {

class MergeCommand : public Command {
 public:
  Help help() const override { return {"merge", "Join the shards of one run", false}; }

  void declare(CLI::App& app) override {
    app.add_option("DIR", folders_, "The --out folder of each shard")->required();
    reports_.declare(app);
  }

  Output run(bool /*json*/) override {
    RunRecord record = merge_shards(folders_);
    reports_.default_to("irvet-findings", record.is_gate ? "irvet-reports" : "");
    reports_.require_writable();
    return reports_.finish(record);
  }

 private:
  Strings folders_;
  ReportFlags reports_;
};

}  // namespace

CommandPtr merge_command() { return std::make_unique<MergeCommand>(); }

}  // namespace irvet
