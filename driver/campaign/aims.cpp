#include "driver/campaign/aims.h"

#include <fmt/core.h>

#include <sstream>

#include "verifier/support/embedded_file.h"
#include "verifier/support/strings.h"

namespace irvet {

const Aims& standard_aims() {
  static const Aims all = [] {
    Aims aims;
    for (const EmbeddedFile& file : aim_files()) {
      for (const std::string& line : split(file.text, '\n')) {
        std::istringstream words(line);
        std::string pass;
        if (!(words >> pass) || pass == "#") continue;
        words >> aims[pass].unaimed_rate;
        for (std::string pattern; words >> pattern;) aims[pass].patterns.push_back(pattern);
      }
    }
    return aims;
  }();
  return all;
}

std::string to_text(const Aims& aims) {
  std::string text = "# Written by `irvet test --write-aims`; see docs/generation.md.\n";
  for (const auto& [pass, aim] : aims) {
    text += fmt::format("{} {:.3f}", pass, aim.unaimed_rate);
    for (const std::string& pattern : aim.patterns) text += " " + pattern;
    text += "\n";
  }
  return text;
}

}  // namespace irvet
