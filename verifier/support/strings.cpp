#include "verifier/support/strings.h"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <utility>

namespace irvet {
namespace {

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const bool differs = std::tolower(letter) != std::tolower(static_cast<unsigned char>(b[j]));
      diagonal = std::exchange(row[j + 1], std::min({row[j] + 1, row[j + 1] + 1, diagonal + (differs ? 1 : 0)}));
    }
  }
  return row.back();
}

}  // namespace

std::string join(std::span<const std::string> items, std::string_view separator) {
  return join(items, separator, [](const std::string& item) { return item; });
}

std::string to_text(std::span<const int64_t> numbers) {
  return "[" + join(numbers, ",", [](int64_t number) { return std::to_string(number); }) + "]";
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> pieces(1);
  for (const char c : text) {
    if (c == separator) {
      pieces.emplace_back();
    } else {
      pieces.back() += c;
    }
  }
  return pieces;
}

std::string did_you_mean(std::string_view wrong, std::span<const std::string> known) {
  if (known.empty()) return "";
  const auto distance = [&](const std::string& name) { return edit_distance(wrong, name); };
  return "; did you mean '" + *std::ranges::min_element(known, {}, distance) + "'?";
}

}  // namespace irvet
