#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "driver/catalog.h"
#include "driver/exit_code.h"
#include "driver/json.h"

namespace irvet {

/// An option such as `-o,--out`, or a positional argument such as `MODEL`, and where its value goes.
/// Numbers may not be negative. An option whose value is a list may be repeated.
struct Flag {
  std::string names;
  std::variant<bool*, std::string*, Strings*, std::optional<int64_t>*, std::optional<uint64_t>*, std::optional<double>*>
      value;
  std::string help;
  bool required = false;
  /// Whether an option takes all the words that follow it, and not one each time.
  bool takes_many = false;
};
using Flags = std::vector<Flag>;

/// What a command has to say, in both forms. One of them goes to stdout.
struct Output {
  ExitCode code = ExitCode::Held;
  std::string text;
  Json::Members json;
};

/// One verb of the command line. It throws InputError for bad usage or input.
class Command {
 public:
  struct Help {
    std::string name;
    std::string summary;
    std::string example;
  };

  virtual ~Command() = default;
  virtual Help help() const = 0;
  /// They point into the command.
  virtual Flags flags() = 0;
  /// With `json`, nothing else may be written to stdout.
  virtual Output run(bool json) = 0;

  /// Before `flags`. The registry outlives the command, and flags change the workers' options.
  void attach(const Registry& registry, WorkerOptions workers, Strings arguments);

 protected:
  const Registry& registry() const { return *registry_; }
  Catalog new_catalog() const { return {registry(), workers_}; }

  WorkerOptions workers_;
  /// The whole command line, without the program's name.
  Strings arguments_;

 private:
  const Registry* registry_ = nullptr;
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
CommandPtr ci_command();
CommandPtr merge_command();

}  // namespace irvet
