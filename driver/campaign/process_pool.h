#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "verifier/support/descriptor.h"
#include "verifier/support/process.h"

namespace irvet {

/// Gives the reply to a request. It may send notes ahead of that.
using Serve =
    std::function<std::string(const std::string& request, const std::function<void(const std::string&)>& note)>;

/// Answers each request that comes on the socket, until it closes, and then ends the process.
[[noreturn]] void serve_forever(int socket, const Serve& serve);

/// Forked processes that each answer one request at a time. One that dies is replaced when it is next needed.
/// They end with the pool, or with this process.
class ProcessPool {
 public:
  struct Answer {
    size_t slot = 0;
    /// Nothing if the process died.
    std::optional<std::string> reply;
    /// How it died.
    std::string death;
    /// Whether this is only a note, and the process works on.
    bool is_note = false;
  };

  /// `serve` runs in the children only.
  ProcessPool(size_t size, Serve serve) : slots_(size), serve_(std::move(serve)) {}

  std::optional<size_t> idle_slot() const;
  bool any_busy() const;
  void send(size_t slot, const std::string& request);
  /// The next answer, or nothing if none comes within about that time.
  std::optional<Answer> wait(int milliseconds);
  /// Kills a busy process that is so much larger than this one. `wait` then tells of its death.
  void end_if_grown(size_t slot, double megabytes) const;

 private:
  struct Slot {
    Descriptor socket;
    Process process;
    bool busy = false;
  };
  Slot start() const;

  std::vector<Slot> slots_;
  Serve serve_;
};

}  // namespace irvet
