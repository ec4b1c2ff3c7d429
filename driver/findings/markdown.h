#pragma once

#include <string>
#include <string_view>

// Users' text in Markdown, where it stays text.
namespace irvet {

/// On one line, with every mark escaped.
std::string markdown_text(std::string_view text);

/// Behind a fence that is longer than any in the text.
std::string code_block(std::string_view text, std::string_view language = "");

}  // namespace irvet
