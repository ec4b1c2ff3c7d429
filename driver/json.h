#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace irvet {

/// An object keeps its keys in the order in which they were added.
using Json = nlohmann::ordered_json;

/// On one line, with U+FFFD in place of what is not UTF-8.
std::string json_text(const Json& value);

/// With U+FFFD in place of what is not UTF-8.
std::string valid_utf8(std::string_view bytes);

}  // namespace irvet
