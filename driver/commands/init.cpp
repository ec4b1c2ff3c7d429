#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "driver/commands/common_flags.h"
#include "driver/gate/config.h"
#include "verifier/support/embedded_file.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

class InitCommand : public Command {
 public:
  Help help() const override { return {"init", "Write irvet.toml, which says what irvet ci tests", false}; }

  void declare(CLI::App& app) override {
    app.add_option("PASSES", passes_,
                   "What to test. Default: the passes that this program adds to irvet, else builtin");
    app.add_flag("--github", with_workflow_, "Also write .github/workflows/irvet.yml");
    declare_worker_flags(app, workers_);
  }

  Output run(bool /*json*/) override {
    Catalog catalog = new_catalog();
    const Strings passes = passes_.empty() ? default_passes() : passes_;
    bool has_foreign_pass = false;
    for (const std::string& list : passes) {
      for (const Strings& pipeline : catalog.suite(list).pipelines)
        has_foreign_pass |= std::ranges::any_of(catalog.find(pipeline), &Pass::is_foreign);
    }
    std::map<std::string, std::string> files{{kConfigFile, new_config(passes)}};
    if (with_workflow_) files[".github/workflows/irvet.yml"] = workflow(has_foreign_pass);

    Strings paths;
    for (const auto& [path, text] : files) {
      if (std::filesystem::exists(path)) throw InputError("{} is there already; edit it, or remove it first", path);
      paths.push_back(path);
    }
    Output output{.json = {{"paths", paths}}};
    for (const auto& [path, text] : files) {
      write_file(path, text);
      output.text += fmt::format("wrote {}\n", path);
    }
    if (with_workflow_)
      output.text += "the workflow installs what requirements-irvet.txt lists, which is yours to write\n";
    output.text += "next: irvet ci --update-baseline, and commit the files\n";
    return output;
  }

 private:
  /// The base of a pass that is compiled in is a program, and not a checkout.
  static std::string workflow(bool has_foreign_pass) {
    constexpr std::string_view kBase = "--base .irvet-base";
    std::string text(workflow_files().front().text);
    return has_foreign_pass ? text : text.insert(text.find(kBase) + kBase.size(), "/.venv/bin/irvet");
  }

  Strings default_passes() const {
    Strings own = names_of(registry().passes);
    std::erase_if(own,
                  [](const std::string& name) { return std::ranges::count(builtin_passes(), name, &Pass::name) > 0; });
    return own.empty() ? Strings{"builtin"} : own;
  }

  Strings passes_;
  bool with_workflow_ = false;
};

}  // namespace

CommandPtr init_command() { return std::make_unique<InitCommand>(); }

}  // namespace irvet
