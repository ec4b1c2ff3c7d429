#pragma once

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace irvet {

/// A JSON value for output. It keeps the JSON library, which is slow to compile, out of the commands.
class Json {
 public:
  using Members = std::vector<std::pair<std::string, Json>>;

  Json() = default;
  /// Bytes that are not UTF-8 are replaced.
  Json(std::string_view text);
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(double number);
  Json(bool value) : text_(value ? "true" : "false") {}
  Json(std::integral auto number) : text_(std::to_string(number)) {}
  Json(const std::vector<std::string>& texts) : Json(array({texts.begin(), texts.end()})) {}

  static Json array(const std::vector<Json>& items);
  static Json object(const Members& members);

  const std::string& text() const { return text_; }

 private:
  std::string text_ = "null";
};

/// With U+FFFD in place of what is not UTF-8.
std::string valid_utf8(std::string_view bytes);

}  // namespace irvet
