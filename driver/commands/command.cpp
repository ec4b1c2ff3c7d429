#include "driver/commands/command.h"

namespace irvet {

ExitCode exit_code(Verdict verdict) {
  if (verdict == Verdict::Violated) return ExitCode::Violated;
  if (verdict == Verdict::ToolError) return ExitCode::ToolFailed;
  return verdict <= Verdict::Tested ? ExitCode::Held : ExitCode::Undecided;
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
  return commands;
}

}  // namespace irvet
