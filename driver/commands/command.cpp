#include "driver/commands/command.h"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <filesystem>

#include "families/family.h"
#include "verifier/support/files.h"

namespace irvet {

void Command::attach(const Registry& registry, WorkerOptions workers, Strings arguments) {
  registry_ = &registry;
  workers_ = std::move(workers);
  arguments_ = std::move(arguments);
}

void Command::add_ops_files(const Strings& paths) {
  for (const std::string& path : paths) {
    const std::string text = read_file(path);
    const auto reads_it = [&](const Family* family) {
      return family->info().has_ops_files && path.ends_with(family->info().extension);
    };
    if (std::ranges::any_of(families(), reads_it)) {
      workers_.ops_files.push_back(std::filesystem::absolute(path));
      continue;
    }
    if (!extended_) extended_ = *registry_;
    extended_->add_ops(text, path);
  }
}

std::vector<CommandPtr> all_commands() {
  std::vector<CommandPtr> commands;
  commands.push_back(test_command());
  commands.push_back(check_command());
  commands.push_back(replay_command());
  commands.push_back(shrink_command());
  commands.push_back(opt_command());
  commands.push_back(eval_command());
  commands.push_back(gen_command());
  commands.push_back(prove_command());
  commands.push_back(list_command());
  commands.push_back(learn_command());
  commands.push_back(init_command());
  commands.push_back(ci_command());
  commands.push_back(merge_command());
  return commands;
}

}  // namespace irvet
