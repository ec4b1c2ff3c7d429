#include "passes/foreign/memory_watch.h"

#include "verifier/support/process.h"
#include "verifier/support/property.h"

namespace irvet {

double default_pass_memory(size_t model_bytes) {
  const size_t whole_megabytes = model_bytes / 1'000'000;
  return 2000 + 50 * static_cast<double>(whole_megabytes);
}

bool MemoryWatch::allows(pid_t process) {
  double now = 0;
  for (const pid_t member : with_descendants(process)) now += static_cast<double>(resident_memory(member)) / 1e6;
  if (!at_first_) at_first_ = now;
  was_passed_ |= now - *at_first_ > megabytes_;
  return !was_passed_;
}

PassFailure MemoryWatch::failure() const {
  return {Property::kTerminates, fmt::format("it took more than {:g} MB of memory; see --pass-memory", megabytes_),
          kSite};
}

}  // namespace irvet
