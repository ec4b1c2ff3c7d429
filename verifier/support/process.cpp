#include "verifier/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <utility>

#include "verifier/support/descriptor.h"
#include "verifier/support/error.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

std::vector<std::string> with_inherited(const std::vector<std::string>& given) {
  std::vector<std::string> variables = given;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view variable = *entry;
    const std::string_view name = variable.substr(0, variable.find('=') + 1);
    if (std::ranges::none_of(given, [&](const std::string& ours) { return ours.starts_with(name); }))
      variables.emplace_back(variable);
  }
  return variables;
}

std::vector<char*> c_strings(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// An exception that leaves `work` must not unwind the copy of its parent's stack.
[[noreturn]] void run_in_fork(pid_t parent, const std::function<int()>& work) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  _exit(getppid() == parent ? work() : EXIT_FAILURE);
}

}  // namespace

std::optional<int> Exit::code() const {
  return WIFEXITED(wait_status) ? std::optional<int>(WEXITSTATUS(wait_status)) : std::nullopt;
}

std::string Exit::text() const {
  if (const std::optional<int> number = code()) return fmt::format("exit status {}", *number);
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name != nullptr ? fmt::format("SIG{}", name) : fmt::format("signal {}", WTERMSIG(wait_status));
}

Process Process::spawn(Launch launch) {
  // Numbered above all that the program gets, so that handing one over never overwrites another.
  std::map<int, Descriptor> copies;
  for (const auto& [number, ours] : launch.descriptors)
    copies[number] = copy_descriptor(ours, std::max(launch.descriptors.rbegin()->first, STDERR_FILENO) + 1);
  std::vector<std::string> environment = with_inherited(launch.environment);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  for (const auto& [number, copy] : copies) posix_spawn_file_actions_adddup2(&actions, copy.get(), number);
  if (!launch.folder.empty()) posix_spawn_file_actions_addchdir_np(&actions, launch.folder.c_str());
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (launch.has_own_session) posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);

  pid_t pid = 0;
  const int error = posix_spawnp(&pid, launch.command.front().c_str(), &actions, &attributes,
                                 c_strings(launch.command).data(), c_strings(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw InputError("{}: {}", launch.command.front(), std::strerror(error));
  return {pid, launch.has_own_session};
}

Process Process::fork(const std::function<int()>& work) {
  // Or the child would write what is buffered a second time.
  std::fflush(nullptr);
  const pid_t parent = getpid();
  const pid_t pid = ::fork();
  if (pid < 0) throw InternalError("cannot start a process: {}", std::strerror(errno));
  if (pid == 0) run_in_fork(parent, work);
  return {pid, false};
}

Process::Process(pid_t pid, bool leads_group) : pid_(pid), parent_(getpid()), leads_group_(leads_group) {}

Process::Process(Process&& other) noexcept { *this = std::move(other); }

Process& Process::operator=(Process&& other) noexcept {
  std::swap(pid_, other.pid_);
  std::swap(parent_, other.parent_);
  std::swap(leads_group_, other.leads_group_);
  return *this;
}

Process::~Process() {
  kill();
  wait();
}

bool Process::is_ours() const { return pid_ != 0 && parent_ == getpid(); }

void Process::kill() const {
  if (is_ours()) ::kill(leads_group_ ? -pid_ : pid_, SIGKILL);
}

Exit Process::wait() {
  Exit exit;
  while (is_ours() && waitpid(pid_, &exit.wait_status, 0) < 0 && errno == EINTR) {
  }
  pid_ = 0;
  return exit;
}

std::optional<Finished> run_program(Launch launch, const std::string& input) {
  // Files, since with pipes each side could wait for the other.
  const Descriptor in = memory_file(input);
  const Descriptor out = memory_file();
  launch.descriptors.insert({{STDIN_FILENO, in.get()}, {STDOUT_FILENO, out.get()}});
  Process program;
  try {
    program = Process::spawn(std::move(launch));
  } catch (const InputError&) {
    return std::nullopt;
  }
  return Finished{program.wait(), read_file(fmt::format("/proc/self/fd/{}", out.get()))};
}

std::vector<std::string> thread_folders(pid_t process) {
  std::vector<std::string> folders;
  std::error_code gone;
  for (std::filesystem::directory_iterator thread(fmt::format("/proc/{}/task", process), gone); thread != end(thread);
       thread.increment(gone))
    folders.push_back(thread->path());
  return folders;
}

std::vector<pid_t> with_descendants(pid_t process) {
  std::vector<pid_t> all{process};
  for (size_t i = 0; i < all.size(); ++i) {
    for (const std::string& thread : thread_folders(all[i])) {
      std::ifstream children(thread + "/children");
      for (pid_t child = 0; children >> child;) all.push_back(child);
    }
  }
  return all;
}

size_t resident_memory(pid_t process) {
  size_t all_pages = 0;
  size_t resident_pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> all_pages >> resident_pages;
  return resident_pages * getpagesize();
}

}  // namespace irvet
