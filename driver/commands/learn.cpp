#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "driver/commands/common_flags.h"
#include "driver/files/model.h"
#include "passes/foreign/request.h"
#include "verifier/support/embedded_file.h"
#include "verifier/support/files.h"
#include "verifier/support/process.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

class LearnCommand : public Command {
 public:
  Help help() const override {
    return {"learn", "Run a test suite, and keep the models that it gives a pass as seeds"};
  }

  void declare(CLI::App& app) override {
    app.add_option("PASS", pass_, "A FILE.py:NAME, or a target that is written in Python")->required();
    app.add_option("COMMAND", command_, "After --, what runs the tests")->required();
    declare_worker_flags(app, workers_);
  }

  ~LearnCommand() override {
    std::error_code absent;
    if (!scratch_.empty()) std::filesystem::remove_all(scratch_, absent);
  }

  Output run(bool /*json*/) override {
    Catalog catalog = new_catalog();
    catalog.suite(pass_);
    const Exit exit = run_watched(files_of_pass(catalog));
    const std::filesystem::path folder = seeds_folder(pass_);
    int64_t added = 0;
    int64_t known = 0;
    int64_t invalid = 0;
    for (const auto& entry : std::filesystem::directory_iterator(scratch_ / "models")) {
      const std::filesystem::path& file = entry.path();
      const std::filesystem::path kept = folder / file.filename();
      if (std::filesystem::exists(kept)) {
        ++known;
      } else if (is_valid_model(file, catalog)) {
        write_file(kept, read_file(file));
        ++added;
      } else {
        ++invalid;
      }
    }
    Output output{added + known > 0 ? ExitCode::Held : ExitCode::Undecided,
                  fmt::format("{}: {} new seeds, {} that were there, and {} models that irvet cannot read\n",
                              folder.string(), added, known, invalid),
                  {{"path", folder.string()}, {"new", added}, {"known", known}, {"invalid", invalid}}};
    if (exit.code() != 0) output.text += fmt::format("the command ended with {}\n", exit.text());
    output.text += added + known > 0 ? "next: commit the folder. irvet test, irvet ci and the pytest fixture use it\n"
                                     : "it gave the pass no valid model of 1 MB or less, in any Python process\n";
    return output;
  }

 private:
  Strings files_of_pass(Catalog& catalog) const {
    const std::string target = catalog.target_name(pass_);
    if (target.empty() || target.starts_with("cmd:"))
      throw InputError("only a pass in Python can be watched; give its models to --mutate instead");
    Strings files;
    for (const std::string& line : Worker(workers_, "origins:" + target).call({"origins"}, kPatientTimeout)) {
      if (!line.starts_with("file ")) throw InputError("cannot find the code of {}: {}", pass_, line);
      files.push_back(line.substr(line.find(' ') + 1));
    }
    return files;
  }

  Exit run_watched(const Strings& files) {
    scratch_ = draft_path(std::filesystem::temp_directory_path() / "irvet-learn");
    const std::vector<EmbeddedFile> sources = python_files();
    write_file(scratch_ / "sitecustomize.py",
               std::ranges::find(sources, "irvet/base/learning.py", &EmbeddedFile::path)->text);
    std::filesystem::create_directory(scratch_ / "models");
    const char* path = std::getenv("PYTHONPATH");
    return Process::spawn(
               {.command = command_,
                .environment = {"IRVET_LEARNED=" + (scratch_ / "models").string(),
                                "IRVET_PASS_FILES=" + join(files, "\n"),
                                "PYTHONPATH=" + scratch_.string() + (path != nullptr ? ":" + std::string(path) : "")},
                .descriptors = {{0, STDIN_FILENO}, {1, STDERR_FILENO}, {2, STDERR_FILENO}}})
        .wait();
  }

  /// Tests also hand a pass broken models, to see that it refuses them.
  static bool is_valid_model(const std::string& path, Catalog& catalog) {
    try {
      load_model(path, catalog);
      return true;
    } catch (const InputError&) {
      return false;
    }
  }

  std::string pass_;
  Strings command_;
  std::filesystem::path scratch_;
};

}  // namespace

CommandPtr learn_command() { return std::make_unique<LearnCommand>(); }

}  // namespace irvet
