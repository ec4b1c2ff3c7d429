#include "driver/terminal.h"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "verifier/support/strings.h"

namespace irvet {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

bool takes_escapes(int stream) { return isatty(stream) != 0 && variable("TERM") != "dumb"; }

}  // namespace

bool StatusLine::is_due() const {
  using namespace std::chrono_literals;
  static const bool live = takes_escapes(STDERR_FILENO);
  return Clock::now() - last_ >= (live ? 200ms : shown_ < 2 ? 2s : 10s);
}

void StatusLine::show(const std::string& text) {
  if (!is_due()) return;
  clear();
  fmt::print(stderr, "irvet: {}{}", text, takes_escapes(STDERR_FILENO) ? "" : "\n");
  last_ = Clock::now();
  ++shown_;
}

void StatusLine::clear() {
  if (shown_ > 0 && takes_escapes(STDERR_FILENO)) std::fputs("\r\x1b[K", stderr);
}

std::string coloured(const std::string& text) {
  if (!takes_escapes(STDOUT_FILENO) || !variable("NO_COLOR").empty()) return text;
  return join(split(text, '\n'), "\n", [](const std::string& line) {
    if (line.starts_with("VIOLATED") || line.starts_with("FAILED")) return "\x1b[1;31m" + line + "\x1b[0m";
    return line.starts_with("INCONCLUSIVE") ? "\x1b[1;33m" + line + "\x1b[0m" : line;
  });
}

}  // namespace irvet
