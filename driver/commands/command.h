#pragma once

#include <CLI/CLI.hpp>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <vector>

#include "driver/catalog.h"
#include "driver/exit_code.h"
#include "driver/json.h"

namespace irvet {

/// The group of an option that is for irvet's own use, which `--help` leaves out.
inline constexpr const char* kHidden = "";

/// An option for a number, which may not be negative.
template <class Number>
CLI::Option* add_number(CLI::App& app, const char* names, std::optional<Number>& value, const char* help) {
  return app.add_option(names, value, help)->check([](const std::string& text) {
    return text.find_first_of("0123456789.") == 0 ? ""
                                                  : "expected a number that is not negative, but got '" + text + "'";
  });
}

/// An option that takes one word each time that it is given, and so does not swallow a MODEL after it.
inline CLI::Option* add_repeatable(CLI::App& app, const char* names, Strings& values, const char* help) {
  return app.add_option(names, values, help)->allow_extra_args(false);
}

/// What a command has to say, in both forms. One of them goes to stdout.
struct Output {
  ExitCode code = ExitCode::Held;
  std::string text;
  Json json = Json::object();
};

/// One verb of the command line. It throws InputError for bad usage or input.
class Command {
 public:
  /// Its examples are in examples/commands.txt.
  struct Help {
    std::string name;
    std::string summary;
    bool reads_programs = true;
  };

  virtual ~Command() = default;
  virtual Help help() const = 0;
  /// Adds its options, which store their values in the command.
  virtual void declare(CLI::App& app) = 0;
  /// With `json`, nothing else may be written to stdout.
  virtual Output run(bool json) = 0;

  /// Before `declare`. The registry outlives the command, and flags change the workers' options.
  void attach(const Registry& registry, WorkerOptions workers, Strings arguments);
  /// Adds the composite operators of these files to its registry. Throws InputError.
  void add_ops_files(const Strings& paths);

 protected:
  const Registry& registry() const { return extended_ ? *extended_ : *registry_; }
  Catalog new_catalog() const { return {registry(), workers_}; }

  WorkerOptions workers_;
  /// The whole command line, without the program's name.
  Strings arguments_;

 private:
  const Registry* registry_ = nullptr;
  std::optional<Registry> extended_;
};
using CommandPtr = std::unique_ptr<Command>;

/// In the order of `--help`.
std::vector<CommandPtr> all_commands();

CommandPtr test_command();
CommandPtr check_command();
CommandPtr replay_command();
CommandPtr shrink_command();
CommandPtr opt_command();
CommandPtr eval_command();
CommandPtr gen_command();
CommandPtr prove_command();
CommandPtr list_command();
CommandPtr init_command();
CommandPtr learn_command();
CommandPtr ci_command();
CommandPtr merge_command();

}  // namespace irvet
