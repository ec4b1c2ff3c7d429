#pragma once

#include <cmath>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "passes/foreign/target.h"

namespace irvet {

/// The client of a Python process that serves one target. python/irvet/worker is the other side. That process is a
/// fork server, and each process of ours that calls gets a child of its own. None outlives its last client.
class Worker {
 public:
  /// Throws InputError if the interpreter cannot be started.
  Worker(const WorkerOptions& options, std::string target, int hash_seed = 0);
  ~Worker();
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  /// Sends a frame and gives the reply's parts. Throws PassFailure if the child dies, takes too long or grows by more
  /// than so many megabytes; the next call then gets another. Throws InputError if the server itself ends.
  /// A call with a limit on memory is one of a pass. If it kills only a child that is not fresh, LostWorkers hears.
  Strings call(const std::vector<std::string_view>& request, double timeout_seconds, double megabytes = INFINITY);

  /// Makes the next call of each worker of this thread go to a new child, whose memory no earlier call has touched.
  static void start_afresh();

  const std::string& python() const { return python_; }

  /// The end of what the target printed during the last call, as lines to add to a message. Empty if it was silent.
  std::string printed() const;

 private:
  class Server;
  class Child;

  std::string python_;
  std::string target_;
  std::unique_ptr<Server> server_;
  std::unique_ptr<Child> child_;
};

}  // namespace irvet
