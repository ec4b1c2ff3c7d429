#include "driver/reports/places.h"

#include <algorithm>
#include <cctype>
#include <fstream>
#include <functional>
#include <optional>

#include "verifier/ir/attrs.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

std::optional<int> first_line(const fs::path& file, const std::function<bool(const std::string&)>& fits) {
  std::ifstream lines(file);
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    if (line.find_first_not_of(" \t") != line.find('#') && fits(line)) return number;
  }
  return std::nullopt;
}

Strings identifiers_in(std::string line) {
  std::ranges::replace_if(line, [](unsigned char c) { return c < 0x80 && std::isalnum(c) == 0 && c != '_'; }, ' ');
  Strings words = split(line, ' ');
  std::erase(words, "");
  return words;
}

/// That of a `def` or a `class`, else of an assignment or an import.
std::optional<int> line_that_defines(const fs::path& file, const std::string& name) {
  const std::optional<int> definition = first_line(file, [&](const std::string& line) {
    const Strings words = identifiers_in(line);
    return words.size() > 1 && (words[0] == "def" || words[0] == "class") && words[1] == name;
  });
  if (definition) return definition;
  return first_line(file, [&](const std::string& line) {
    const Strings words = identifiers_in(line);
    return std::ranges::count(words, name) > 0 && (words[0] == name || words[0] == "from" || words[0] == "import");
  });
}

Place placed(const fs::path& file, std::optional<int> line) {
  const fs::path whole = fs::absolute(file).lexically_normal();
  const fs::path folder = fs::weakly_canonical(whole.parent_path());
  return {(folder / whole.filename()).lexically_relative(repository_root(folder)), line.value_or(1)};
}

}  // namespace

fs::path repository_root(const fs::path& folder) {
  const fs::path start = fs::weakly_canonical(fs::absolute(folder));
  for (fs::path above = start; above.has_relative_path(); above = above.parent_path()) {
    if (fs::exists(above / ".git")) return above;
  }
  return *start.lexically_relative(fs::current_path()).begin() != ".." ? fs::current_path() : start;
}

Place place_of(const std::string& pass, const std::string& config, const std::string& otherwise) {
  const fs::path folder = fs::path(config).parent_path();
  if (pass.starts_with("cmd:")) {
    for (const std::string& word : split(pass.substr(4), ' ')) {
      if (fs::path(word).is_relative() && fs::is_regular_file(folder / word)) return placed(folder / word, 1);
    }
  } else if (const size_t end = pass.rfind(".py:"); end != std::string::npos) {
    const fs::path file = folder / pass.substr(0, end + 3);
    // A list's member is named after the list.
    const Strings names = split(pass.substr(end + 4), '#');
    const std::optional<int> line = line_that_defines(file, names.back());
    return placed(file, line ? line : line_that_defines(file, names.front()));
  }
  if (config.empty()) return placed(otherwise, 1);
  const auto line_with = [&](const std::string& text) {
    return first_line(config, [&](const std::string& line) { return line.find(text) != std::string::npos; });
  };
  const std::optional<int> line = pass.empty() ? std::nullopt : line_with(pass.substr(0, pass.find(':')));
  return placed(config, line ? line : line_with("passes"));
}

}  // namespace irvet
