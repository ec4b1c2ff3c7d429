#include "driver/campaign/process_pool.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "passes/foreign/channel.h"
#include "verifier/support/error.h"

namespace irvet {

std::optional<size_t> ProcessPool::idle_slot() const {
  const auto found = std::ranges::find(slots_, false, &Slot::busy);
  return found == slots_.end() ? std::nullopt : std::optional<size_t>(found - slots_.begin());
}

bool ProcessPool::any_busy() const { return std::ranges::any_of(slots_, &Slot::busy); }

ProcessPool::Slot ProcessPool::start() const {
  std::pair<Descriptor, Descriptor> ends = socket_pair(SOCK_STREAM);
  Process process = Process::fork([&]() -> int {
    ends.first = {};
    serve_forever(ends.second.get(), serve_);
  });
  return {std::move(ends.first), std::move(process)};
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

void ProcessPool::send(size_t slot, const std::string& request) {
  Slot& job = slots_[slot];
  if (!job.process.is_ours()) job = start();
  job.busy = true;
  // If it has died, `wait` will say so.
  send_frame(job.socket.get(), {request});
}

std::optional<ProcessPool::Answer> ProcessPool::wait(int milliseconds) {
  std::vector<pollfd> sockets;
  for (const Slot& job : slots_) sockets.push_back({job.busy ? job.socket.get() : -1, POLLIN, 0});
  if (poll(sockets.data(), sockets.size(), milliseconds) <= 0) return std::nullopt;

  const size_t slot =
      std::ranges::find_if(sockets, [](const pollfd& entry) { return entry.revents != 0; }) - sockets.begin();
  Slot& job = slots_[slot];
  std::optional<std::vector<std::string>> reply = receive_frame(job.socket.get());
  if (!reply) return Answer{slot, std::nullopt, std::exchange(job, {}).process.wait().text()};
  job.busy = reply->size() > 1;
  return Answer{.slot = slot, .reply = std::move(reply->front()), .is_note = job.busy};
}

void ProcessPool::end_if_grown(size_t slot, double megabytes) const {
  const Slot& job = slots_[slot];
  const auto size_of = [](pid_t pid) { return static_cast<double>(resident_memory(pid)) / 1e6; };
  if (job.busy && size_of(job.process.pid()) > size_of(getpid()) + megabytes) job.process.kill();
}

}  // namespace irvet
