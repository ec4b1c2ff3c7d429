#include "driver/findings/markdown.h"

#include <fmt/core.h>

#include <cctype>

#include "driver/json.h"

namespace irvet {

std::string markdown_text(std::string_view text) {
  std::string escaped;
  for (const unsigned char c : valid_utf8(text)) {
    if (std::ispunct(c) != 0) escaped += '\\';
    escaped += c < ' ' ? ' ' : static_cast<char>(c);
  }
  return escaped;
}

std::string code_block(std::string_view text, std::string_view language) {
  std::string fence = "```";
  while (text.find(fence) != std::string::npos) fence += '`';
  return fmt::format("{0}{1}\n{2}{0}\n\n", fence, language, valid_utf8(text));
}

}  // namespace irvet
