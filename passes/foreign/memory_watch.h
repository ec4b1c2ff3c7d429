#pragma once

#include <sys/types.h>

#include <cstddef>
#include <optional>

#include "passes/pass.h"

namespace irvet {

/// The megabytes that a pass may take for a model of this size, unless the user says.
double default_pass_memory(size_t model_bytes);

/// Stops a pass before it takes the machine's memory. A limit of the kernel's would count what is only reserved, and
/// sanitizers and runtimes reserve terabytes.
class MemoryWatch {
 public:
  explicit MemoryWatch(double megabytes) : megabytes_(megabytes) {}

  /// Whether the process and its descendants have grown by less than the limit since the first call.
  bool allows(pid_t process);
  bool was_passed() const { return was_passed_; }
  PassFailure failure() const;

  static constexpr const char* kSite = "memory";

 private:
  double megabytes_;
  std::optional<double> at_first_;
  bool was_passed_ = false;
};

}  // namespace irvet
