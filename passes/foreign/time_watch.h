#pragma once

#include <sys/types.h>

#include <chrono>
#include <optional>

#include "passes/pass.h"

namespace irvet {

/// Stops a pass that takes too long, by a clock that a busy machine does not move. It counts the time that the pass
/// computes or sleeps, and not the time that it waits for a core or a disk, or imports a Python module.
class TimeWatch {
 public:
  explicit TimeWatch(double seconds) : seconds_(seconds) {}

  /// Whether the process and its descendants are within the limit. It is to be asked many times a second.
  bool allows(pid_t process);
  bool was_passed() const { return was_passed_; }
  /// The wall time after which a pass has overrun, whatever it was doing.
  double longest_wait() const;
  PassFailure failure(const std::string& printed = {}) const;

 private:
  struct Look {
    std::chrono::steady_clock::time_point time;
    double cpu_seconds = 0;
  };

  double seconds_;
  double used_ = 0;
  std::optional<Look> last_;
  bool was_passed_ = false;
};

}  // namespace irvet
