#include "driver/commands/command.h"

#include <CLI/CLI.hpp>

#include "verifier/support/files.h"

namespace irvet {

void Command::attach(const Registry& registry, WorkerOptions workers, Strings arguments) {
  registry_ = &registry;
  workers_ = std::move(workers);
  arguments_ = std::move(arguments);
}

void Command::add_ops_files(const Strings& paths) {
  for (const std::string& path : paths) {
    if (!extended_) extended_ = *registry_;
    extended_->add_ops(read_file(path), path);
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
