#include "driver/json.h"

#include <nlohmann/json.hpp>

#include "verifier/support/strings.h"

namespace irvet {

Json::Json(std::string_view text)
    : text_(nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)) {}

Json::Json(double number) : text_(nlohmann::json(number).dump()) {}

Json Json::array(const std::vector<Json>& items) {
  Json json;
  json.text_ = "[" + join(items, ", ", [](const Json& item) { return item.text_; }) + "]";
  return json;
}

Json Json::object(const Members& members) {
  Json json;
  const auto member_text = [](const auto& member) { return Json(member.first).text_ + ": " + member.second.text_; };
  json.text_ = "{" + join(members, ", ", member_text) + "}";
  return json;
}

std::string valid_utf8(std::string_view bytes) { return nlohmann::json::parse(Json(bytes).text()); }

}  // namespace irvet
