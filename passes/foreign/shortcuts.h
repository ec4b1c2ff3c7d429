#pragma once

#include <algorithm>
#include <utility>

namespace irvet {

/// What a call of a foreign pass may spare while a failure is narrowed down. The outcome is confirmed without them.
struct Shortcuts {
  /// Do not ask what the target does to the program with no pass.
  bool no_control = false;
  /// Wait only a short while, since a hang is run into dozens of times.
  bool short_timeout = false;
  /// Let the family prepare the program in a quick way of its own, in place of the way that its users take.
  bool rehearses = false;

  double timeout(double seconds) const {
    constexpr double kShare = 0.05;
    constexpr double kLeastSeconds = 0.25;
    return short_timeout ? std::max(seconds * kShare, std::min(seconds, kLeastSeconds)) : seconds;
  }
};

/// While it lives, this thread's calls take the shortcuts.
class ShortcutScope {
 public:
  explicit ShortcutScope(Shortcuts shortcuts) : outer_(std::exchange(current(), shortcuts)) {}
  ~ShortcutScope() { current() = outer_; }
  ShortcutScope(const ShortcutScope&) = delete;
  ShortcutScope& operator=(const ShortcutScope&) = delete;

  static Shortcuts taken() { return current(); }

 private:
  static Shortcuts& current() {
    thread_local Shortcuts shortcuts;
    return shortcuts;
  }

  Shortcuts outer_;
};

}  // namespace irvet
