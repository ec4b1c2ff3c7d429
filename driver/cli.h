#pragma once

#include <string>

#include "driver/catalog.h"

namespace irvet {

/// The whole command line, with whatever the registry adds. Returns the exit code, and throws nothing.
int main(int argc, const char* const* argv, const Registry& registry = {});

/// The same, with irvet's own registry.
int run_cli(int argc, const char* const* argv);

struct CommandResult {
  int exit_code = 0;
  /// What the command has to say, in both forms. For an error the text is the message.
  std::string text;
  std::string json;
  bool is_error = false;
};

/// Runs one command, and prints only its progress. `workers` has what no flag says. Throws nothing.
CommandResult run_command(const Strings& arguments, const Registry& registry, const WorkerOptions& workers = {});

/// Prints the form that the arguments ask for, and returns the exit code.
int print_result(const CommandResult& result, const Strings& arguments);

}  // namespace irvet
