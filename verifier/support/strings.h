#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace irvet {

/// The texts that `show` gives for the items, with the separator between them.
template <class Range, class Show>
std::string join(const Range& items, std::string_view separator, const Show& show) {
  std::string text;
  std::string_view gap;
  for (const auto& item : items) {
    text.append(gap).append(show(item));
    gap = separator;
  }
  return text;
}

std::string join(std::span<const std::string> items, std::string_view separator);

/// Such as `[2,3]`.
std::string to_text(std::span<const int64_t> numbers);

/// Every piece, empty ones too.
std::vector<std::string> split(std::string_view text, char separator);

/// `; did you mean 'NAME'?` with the known name nearest to a wrong one. Empty if there are none.
std::string did_you_mean(std::string_view wrong, std::span<const std::string> known);

}  // namespace irvet
