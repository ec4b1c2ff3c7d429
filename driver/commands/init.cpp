#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "driver/commands/common_flags.h"
#include "driver/gate/config.h"
#include "driver/gate/workflow.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

class InitCommand : public Command {
 public:
  Help help() const override { return {"init", "Write irvet.toml, which says what irvet ci tests", false}; }

  void declare(CLI::App& app) override {
    app.add_option("PASSES", passes_,
                   "What to test. Default: the passes that this program adds to irvet, else builtin");
    app.add_flag("--github", workflow_.for_github, "Also write a GitHub workflow, and the list of what it installs");
    app.add_flag("--gitlab", workflow_.for_gitlab, "The same for GitLab");
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    const bool with_workflow = workflow_.for_github || workflow_.for_gitlab;
    std::optional<GateConfig> existing;
    if (with_workflow && passes_.empty() && std::filesystem::exists(kConfigFile)) {
      existing.emplace(kConfigFile, registry());
      if (workers_.python.empty()) workers_.python = existing->workers.python;
      if (workers_.tool.empty()) workers_.tool = existing->workers.tool;
      passes_ = existing->passes;
    }
    if (passes_.empty()) passes_ = default_passes();
    Catalog catalog = new_catalog();
    for (const std::string& list : passes_) {
      for (const Strings& pipeline : catalog.suite(list).pipelines)
        workflow_.passes.insert(workflow_.passes.end(), pipeline.begin(), pipeline.end());
    }
    workflow_.reports = existing ? existing->reports : "irvet-reports";
    auto [files, steps] = with_workflow ? workflow_files(workflow_, catalog) : WorkflowFiles();
    if (!existing) {
      files[kConfigFile] = new_config(passes_, tool_from_here());
      steps.emplace_back("irvet ci --update-baseline");
    }
    steps.emplace_back("commit the files");

    Strings paths;
    for (const auto& [path, text] : files) {
      if (std::filesystem::exists(path)) throw InputError("{} is there already; edit it, or remove it first", path);
      paths.push_back(path);
    }
    Output output{.json = {{"paths", paths}, {"next", steps}}};
    for (const auto& [path, text] : files) {
      write_file(path, text);
      output.text += fmt::format("wrote {}\n", path);
    }
    for (const std::string& step : steps) output.text += fmt::format("next: {}\n", step);
    return output;
  }

 private:
  std::string tool_from_here() const {
    const std::filesystem::path tool = workers_.tool;
    const std::filesystem::path within = tool.lexically_relative(std::filesystem::current_path());
    return tool.is_absolute() && *within.begin() != ".." ? "./" + within.string() : tool.string();
  }

  Strings default_passes() const {
    Strings own = names_of(registry().passes);
    std::erase_if(own,
                  [](const std::string& name) { return std::ranges::count(builtin_passes(), name, &Pass::name) > 0; });
    return own.empty() ? Strings{"builtin"} : own;
  }

  Strings passes_;
  WorkflowRequest workflow_;
};

}  // namespace

CommandPtr init_command() { return std::make_unique<InitCommand>(); }

}  // namespace irvet
