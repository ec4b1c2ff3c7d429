#pragma once

#include <sys/types.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace irvet {

/// How a process ended.
struct Exit {
  /// Nothing if a signal ended it.
  std::optional<int> code() const;
  /// Such as `SIGSEGV` or `exit status 3`.
  std::string text() const;
  bool operator==(const Exit&) const = default;

  int wait_status = 0;
};

/// A program to start, with no shell.
struct Launch {
  std::vector<std::string> command;
  /// Each `NAME=VALUE` takes the place of what would be inherited.
  std::vector<std::string> environment;
  /// Empty for the current one.
  std::string folder;
  /// For each number that the program sees, a descriptor of ours. A standard stream that is left out is /dev/null.
  std::map<int, int> descriptors;
  /// Ctrl-C then does not reach it, and `kill` ends its descendants too.
  bool has_own_session = false;
};

/// A child process. One that still runs when this is destroyed is killed, but not by a fork that inherited this.
class Process {
 public:
  Process() = default;
  /// Throws InputError, with the program's name and the system's reason.
  static Process spawn(Launch launch);
  /// A copy of this process, which exits with the code that `work` returns, and dies with the calling thread.
  static Process fork(const std::function<int()>& work);

  Process(Process&& other) noexcept;
  Process& operator=(Process&& other) noexcept;
  ~Process();

  /// Whether this process started it, and has not yet waited for it.
  bool is_ours() const;
  pid_t pid() const { return pid_; }
  void kill() const;
  Exit wait();

 private:
  Process(pid_t pid, bool leads_group);

  pid_t pid_ = 0;
  pid_t parent_ = 0;
  bool leads_group_ = false;
};

struct Finished {
  Exit exit;
  std::string output;
};

/// Runs a program to its end on this input. What it writes to stderr is dropped. Nothing if it cannot be started.
std::optional<Finished> run_program(Launch launch, const std::string& input = {});

/// The /proc folder of each thread. None if the process is gone.
std::vector<std::string> thread_folders(pid_t process);

/// The process, and all that its threads have started, at any depth.
std::vector<pid_t> with_descendants(pid_t process);

/// In bytes, or 0 if the process is gone.
size_t resident_memory(pid_t process);

}  // namespace irvet
