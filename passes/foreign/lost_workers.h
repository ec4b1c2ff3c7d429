#pragma once

#include <string>
#include <utility>
#include <vector>

#include "passes/pass.h"

namespace irvet {

/// A worker that died in a call of a pass, though a fresh one then served the same call.
struct LostWorker {
  std::string target;
  /// The header of the request, which has the target's own names for the passes.
  std::string request;
  PassFailure failure;
};

/// While it lives, it collects the workers that this thread's calls lose.
class LostWorkers {
 public:
  LostWorkers() : outer_(std::exchange(current(), this)) {}
  ~LostWorkers() { current() = outer_; }
  LostWorkers(const LostWorkers&) = delete;
  LostWorkers& operator=(const LostWorkers&) = delete;

  static void add(LostWorker lost) {
    if (current() != nullptr) current()->lost_.push_back(std::move(lost));
  }
  bool any() const { return !lost_.empty(); }
  /// Those since it was last asked.
  std::vector<LostWorker> take() { return std::exchange(lost_, {}); }

 private:
  static LostWorkers*& current() {
    thread_local LostWorkers* collector = nullptr;
    return collector;
  }

  LostWorkers* outer_;
  std::vector<LostWorker> lost_;
};

}  // namespace irvet
