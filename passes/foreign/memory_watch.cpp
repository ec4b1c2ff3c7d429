#include "passes/foreign/memory_watch.h"

#include <unistd.h>

#include <fstream>

namespace irvet {
namespace {

size_t memory_with_descendants(pid_t process) {
  size_t bytes = resident_memory(process);
  std::ifstream children(fmt::format("/proc/{0}/task/{0}/children", process));
  for (pid_t child = 0; children >> child;) bytes += memory_with_descendants(child);
  return bytes;
}

}  // namespace

size_t resident_memory(pid_t process) {
  size_t all_pages = 0;
  size_t resident_pages = 0;
  std::ifstream(fmt::format("/proc/{}/statm", process)) >> all_pages >> resident_pages;
  return resident_pages * getpagesize();
}

double default_pass_memory(size_t model_bytes) {
  const size_t whole_megabytes = model_bytes / 1'000'000;
  return 2000 + 50 * static_cast<double>(whole_megabytes);
}

bool MemoryWatch::allows(pid_t process) {
  const double now = static_cast<double>(memory_with_descendants(process)) / 1e6;
  if (!at_first_) at_first_ = now;
  was_passed_ |= now - *at_first_ > megabytes_;
  return !was_passed_;
}

PassFailure MemoryWatch::failure() const {
  return {"terminates", fmt::format("it took more than {:g} MB of memory; see --pass-memory", megabytes_), kSite};
}

}  // namespace irvet
