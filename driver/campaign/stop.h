#pragma once

#include <chrono>
#include <csignal>
#include <optional>

namespace irvet {

/// Says when work should wind down: at a time limit, or on SIGINT, SIGTERM or SIGHUP, which it catches while it
/// lives. A second signal ends the process. Processes that are forked meanwhile share its answers.
class StopSignal {
 public:
  explicit StopSignal(std::optional<double> seconds);
  ~StopSignal();
  StopSignal(const StopSignal&) = delete;
  StopSignal& operator=(const StopSignal&) = delete;

  double elapsed() const;
  /// As a signal does.
  static void interrupt();
  static bool was_interrupted();
  /// Whether it was interrupted, or that share of the time has passed.
  bool is_due(double share = 1) const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<double> seconds_;
  struct sigaction outer_interrupt_{};
  struct sigaction outer_terminate_{};
  struct sigaction outer_hangup_{};
};

}  // namespace irvet
