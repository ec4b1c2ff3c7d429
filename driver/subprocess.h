#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace irvet {

struct Finished {
  /// As from `waitpid`.
  int status = 0;
  std::string output;
};

/// Runs a program, with no shell, on this input. What it writes to stderr is dropped. Nothing if it cannot be started.
std::optional<Finished> run_program(std::vector<std::string> command, const std::string& input = {});

/// Waits for a child to end, and gives its status.
int wait_for_exit(pid_t child);

/// Such as `SIGSEGV` or `exit status 3`, from a status of `waitpid`.
std::string describe_exit(int wait_status);

}  // namespace irvet
