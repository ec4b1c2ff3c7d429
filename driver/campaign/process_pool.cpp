#include "driver/campaign/process_pool.h"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "driver/subprocess.h"
#include "passes/foreign/channel.h"
#include "passes/foreign/memory_watch.h"

namespace irvet {

ProcessPool::~ProcessPool() {
  for (Process& process : processes_) {
    if (process.pid == 0) continue;
    kill(process.pid, SIGKILL);
    reap(process);
  }
}

std::optional<size_t> ProcessPool::idle_slot() const {
  const auto found = std::ranges::find(processes_, false, &Process::busy);
  return found == processes_.end() ? std::nullopt : std::optional<size_t>(found - processes_.begin());
}

bool ProcessPool::any_busy() const { return std::ranges::any_of(processes_, &Process::busy); }

void ProcessPool::start(Process& process) {
  int ends[2];
  std::fflush(nullptr);
  const pid_t parent = getpid();
  const pid_t pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? fork() : -1;
  if (pid < 0) throw InternalError("cannot start a process: {}", std::strerror(errno));
  if (pid == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(0);
    close(ends[0]);
    serve_forever(ends[1], serve_);
  }
  close(ends[1]);
  process = {pid, ends[0]};
}

void serve_forever(int socket, const Serve& serve) {
  // Whatever a pass prints must not mix with the results.
  dup2(STDERR_FILENO, STDOUT_FILENO);
  const auto note = [&](const std::string& text) { send_frame(socket, {text, "a note"}); };
  try {
    for (auto request = receive_frame(socket); request && send_frame(socket, {serve(request->front(), note)});)
      request = receive_frame(socket);
  } catch (const std::exception& error) {
    fmt::print(stderr, "irvet: a job failed: {}\n", error.what());
  }
  _exit(1);
}

std::string ProcessPool::reap(Process& process) {
  close(process.socket);
  const int status = wait_for_exit(process.pid);
  process = {};
  return describe_exit(status);
}

void ProcessPool::send(size_t slot, const std::string& request) {
  Process& process = processes_[slot];
  if (process.pid == 0) start(process);
  process.busy = true;
  // If it has died, `wait` will say so.
  send_frame(process.socket, {request});
}

std::optional<ProcessPool::Answer> ProcessPool::wait(int milliseconds) {
  std::vector<pollfd> sockets;
  for (const Process& process : processes_) sockets.push_back({process.busy ? process.socket : -1, POLLIN, 0});
  if (poll(sockets.data(), sockets.size(), milliseconds) <= 0) return std::nullopt;

  const size_t slot =
      std::ranges::find_if(sockets, [](const pollfd& entry) { return entry.revents != 0; }) - sockets.begin();
  Process& process = processes_[slot];
  std::optional<std::vector<std::string>> reply = receive_frame(process.socket);
  if (!reply) return Answer{slot, std::nullopt, reap(process)};
  process.busy = reply->size() > 1;
  return Answer{.slot = slot, .reply = std::move(reply->front()), .is_note = process.busy};
}

void ProcessPool::end_if_grown(size_t slot, double megabytes) const {
  const Process& process = processes_[slot];
  const auto size_of = [](pid_t pid) { return static_cast<double>(resident_memory(pid)) / 1e6; };
  if (process.busy && size_of(process.pid) > size_of(getpid()) + megabytes) kill(process.pid, SIGKILL);
}

}  // namespace irvet
