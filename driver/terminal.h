#pragma once

#include <chrono>
#include <string>

namespace irvet {

/// Progress on stderr: one line that is kept up to date on a terminal, and a plain line now and then elsewhere.
/// Work that ends at once shows none.
class StatusLine {
 public:
  StatusLine() = default;
  ~StatusLine() { clear(); }
  StatusLine(const StatusLine&) = delete;
  StatusLine& operator=(const StatusLine&) = delete;

  /// Whether a line would be shown now, for a caller whose text is dear to make.
  bool is_due() const;
  void show(const std::string& text);
  void clear();

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point last_ = Clock::now();
  int shown_ = 0;
};

/// With each line that starts with a verdict in its colour, if stdout is a terminal and NO_COLOR is not set.
std::string coloured(const std::string& text);

}  // namespace irvet
