#include "driver/campaign/guard.h"

#include <sys/socket.h>
#include <sys/time.h>

#include <cmath>

#include "passes/foreign/channel.h"
#include "passes/foreign/memory_watch.h"
#include "passes/foreign/time_watch.h"
#include "verifier/support/descriptor.h"
#include "verifier/support/process.h"
#include "verifier/support/property.h"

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
    // The socket closes when the child ends, which can be waited for with an eye on its memory.
    auto [ours, theirs] = socket_pair(SOCK_STREAM);
    Process child = Process::fork([&] {
      try {
        inner_->transform(module, context);
      } catch (...) {
        // The parent runs the pass again, and sees the exception for itself.
        return kReturned;
      }
      return kReturned;
    });
    theirs = {};

    MemoryWatch memory(megabytes_);
    TimeWatch time(timeout_);
    const auto may_go_on = [&] { return memory.allows(child.pid()) && time.allows(child.pid()); };
    const bool has_ended = wait_to_read(ours.get(), Patience::of_seconds(time.longest_wait(), may_go_on));
    if (!has_ended) child.kill();
    const Exit exit = child.wait();
    if (memory.was_passed()) throw memory.failure();
    if (exit.code() == kReturned) return;
    if (!has_ended) throw time.failure();
    throw PassFailure(Property::kNoCrash, "it ended with " + exit.text(), exit.text());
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
