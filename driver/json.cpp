#include "driver/json.h"

#include <nlohmann/json.hpp>

namespace irvet {

std::string json_text(const Json& value) { return value.dump(-1, ' ', false, Json::error_handler_t::replace); }

std::string valid_utf8(std::string_view bytes) { return Json::parse(json_text(bytes)); }

}  // namespace irvet
