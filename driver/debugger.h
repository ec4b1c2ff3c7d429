#pragma once

#include <iosfwd>
#include <string>

#include "verifier/eval/evaluate.h"

namespace irvet {

/// The prompt of `irvet eval --debug`. It stops at each `debug`, and at the first binding if the program has none.
/// When the commands run out, the program runs on to its end.
class Debugger {
 public:
  /// What `quit` throws out of `evaluate`.
  struct Quit {};

  Debugger(const Module& module, std::istream& commands, std::ostream& out);

  /// Sets the hooks. The debugger outlives the run.
  void attach(EvalOptions& options);

 private:
  void prompt(const Pause& pause);
  /// Whether the run should go on.
  bool obey(const std::string& command, const std::string& argument, const Pause& pause);
  void print(const std::string& name, const Pause& pause);
  void backtrace(const Pause& pause);
  bool stops_at(const Pause& pause) const;

  enum class Mode : uint8_t { Step, Next, Continue };

  std::istream& commands_;
  std::ostream& out_;
  Mode mode_;
  /// For `next`: the depth of calls that it began at, and the binding whose blocks it steps over.
  size_t depth_ = 0;
  const Binding* stepping_over_ = nullptr;
};

}  // namespace irvet
