#include "driver/campaign/guard.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cmath>
#include <csignal>
#include <cstdio>
#include <cstring>

#include "driver/subprocess.h"
#include "passes/foreign/channel.h"
#include "passes/foreign/descriptor.h"
#include "passes/foreign/memory_watch.h"
#include "passes/foreign/time_watch.h"

namespace irvet {
namespace {

/// While it lives, SIGALRM is due after so many seconds.
class Alarm {
 public:
  explicit Alarm(double seconds) { set(seconds); }
  ~Alarm() { set(0); }
  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

 private:
  static void set(double seconds) {
    const auto micros = static_cast<int64_t>(std::ceil(std::min(seconds, 1e8) * 1e6));
    const itimerval timer{{}, {micros / 1'000'000, micros % 1'000'000}};
    setitimer(ITIMER_REAL, &timer, nullptr);
  }
};

class GuardedPass : public Pass {
 public:
  GuardedPass(PassPtr inner, Guard guard, double timeout, double megabytes)
      : Pass(inner->info()), inner_(std::move(inner)), guard_(guard), timeout_(timeout), megabytes_(megabytes) {}

  Module transform(const Module& module, PassContext& context) const override {
    if (guard_ == Guard::Isolate) {
      probe(module, context);
      return inner_->transform(module, context);
    }
    const Alarm alarm(timeout_);
    return inner_->transform(module, context);
  }

  const Contract& contract(const PassContext& context) const override { return inner_->contract(context); }
  Runtime* runtime() const override { return inner_->runtime(); }

 private:
  /// A pass that calls exit(0) must not look as if it had returned.
  static constexpr int kReturned = 113;

  void probe(const Module& module, PassContext& context) const {
    std::fflush(nullptr);
    // The pipe closes when the child ends, which can be waited for with an eye on its memory.
    int ends[2];
    const pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0) throw Unsupported("cannot start a process: {}", std::strerror(errno));
    if (child == 0) run_and_exit(module, context);

    const Descriptor ended(ends[0]);
    close(ends[1]);
    MemoryWatch memory(megabytes_);
    TimeWatch time(timeout_);
    const auto may_go_on = [&] { return memory.allows(child) && time.allows(child); };
    const bool has_ended = wait_to_read(ended.get(), Patience::of_seconds(time.longest_wait(), may_go_on));
    if (!has_ended) kill(child, SIGKILL);
    const int status = wait_for_exit(child);
    if (memory.was_passed()) throw memory.failure();
    if (WIFEXITED(status) && WEXITSTATUS(status) == kReturned) return;
    if (!has_ended) throw time.failure();
    throw PassFailure("no-crash", "it ended with " + describe_exit(status), describe_exit(status));
  }

  [[noreturn]] void run_and_exit(const Module& module, PassContext& context) const {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      inner_->transform(module, context);
    } catch (...) {
      // The parent runs the pass again, and sees the exception for itself.
      _exit(kReturned);
    }
    _exit(kReturned);
  }

  PassPtr inner_;
  Guard guard_;
  double timeout_;
  double megabytes_;
};

}  // namespace

PassPtr guarded(const PassPtr& pass, Guard guard, double timeout_seconds, double megabytes) {
  if (guard == Guard::None || pass->is_foreign()) return pass;
  Passes children = pass->children();
  if (children.empty()) return std::make_shared<GuardedPass>(pass, guard, timeout_seconds, megabytes);
  for (PassPtr& child : children) child = guarded(child, guard, timeout_seconds, megabytes);
  return sequential(pass->name(), std::move(children), pass->info().contract, pass->info().opt_level);
}

}  // namespace irvet
