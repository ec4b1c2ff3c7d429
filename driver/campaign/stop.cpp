#include "driver/campaign/stop.h"

#include <sys/mman.h>

#include "verifier/support/error.h"

namespace irvet {
namespace {

/// A signal handler can reach only static storage. The page is shared, so that a signal to the parent alone stops its
/// jobs.
volatile std::sig_atomic_t& interrupted() {
  static void* const page =
      mmap(nullptr, sizeof(std::sig_atomic_t), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  ensure(page != MAP_FAILED, "a page can be mapped");
  return *static_cast<volatile std::sig_atomic_t*>(page);
}

}  // namespace

StopSignal::StopSignal(std::optional<double> seconds) : seconds_(seconds) {
  interrupted() = 0;
  struct sigaction action{};
  action.sa_handler = [](int) { interrupted() = 1; };
  action.sa_flags = SA_RESETHAND | SA_RESTART;
  sigaction(SIGINT, &action, &outer_interrupt_);
  sigaction(SIGTERM, &action, &outer_terminate_);
  // Under nohup it is ignored, and must stay so.
  sigaction(SIGHUP, nullptr, &outer_hangup_);
  if (outer_hangup_.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
}

StopSignal::~StopSignal() {
  sigaction(SIGINT, &outer_interrupt_, nullptr);
  sigaction(SIGTERM, &outer_terminate_, nullptr);
  sigaction(SIGHUP, &outer_hangup_, nullptr);
}

double StopSignal::elapsed() const {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
}

void StopSignal::interrupt() { interrupted() = 1; }

bool StopSignal::was_interrupted() { return interrupted() != 0; }

bool StopSignal::is_due(double share) const {
  return was_interrupted() || (seconds_ && elapsed() >= share * *seconds_);
}

}  // namespace irvet
