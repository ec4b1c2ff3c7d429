#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// Frames on a socket: the number of parts and the size of each, as 64-bit integers, then the parts.
// python/irvet/worker/protocol.py is the other side.
namespace irvet {

/// How long to wait for another process.
struct Patience {
  /// From now. The default has no end.
  static Patience of_seconds(double seconds, std::function<bool()> may_go_on = {});
  bool is_over() const { return std::chrono::steady_clock::now() >= deadline; }

  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
  /// Asked some twenty times a second during a wait, which ends if it says no.
  std::function<bool()> may_go_on;
};

/// Waits until there is something to read, or the other end is gone. False if patience ends first.
bool wait_to_read(int socket, const Patience& patience);

// These give false, or nothing, if the other end is gone or patience ends.
bool receive_bytes(int socket, void* into, size_t count, const Patience& patience);
bool send_frame(int socket, const std::vector<std::string_view>& parts, const Patience& patience = {});
/// Also gives nothing for bytes that are no frame. Memory is taken as they come, and not as they claim.
std::optional<std::vector<std::string>> receive_frame(int socket, const Patience& patience = {});

}  // namespace irvet
