#include "passes/config.h"

#include <charconv>
#include <optional>

#include "verifier/support/error.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

const ConfigKey& find_key(std::string_view name, const ConfigKeys& keys) {
  std::vector<std::string> known;
  for (const ConfigKey& key : keys) {
    if (key.name == name) return key;
    known.push_back(key.name);
  }
  throw InputError("unknown setting '{}'{}", name, did_you_mean(name, known));
}

std::string_view type_text(const ConfigKey& key) {
  constexpr std::string_view kTypes[] = {"true or false", "an integer", "a number", "a string"};
  return kTypes[key.default_value.index()];
}

template <class Number>
std::optional<ConfigValue> parse_number(std::string_view text) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return number;
}

std::optional<ConfigValue> parse_value(const ConfigKey& key, std::string_view text) {
  if (std::holds_alternative<int64_t>(key.default_value)) return parse_number<int64_t>(text);
  if (std::holds_alternative<double>(key.default_value)) return parse_number<double>(text);
  if (std::holds_alternative<std::string>(key.default_value)) return std::string(text);
  if (text != "true" && text != "false") return std::nullopt;
  return text == "true";
}

}  // namespace

void check_config(const Config& config, const ConfigKeys& keys) {
  for (const auto& [name, value] : config) {
    const ConfigKey& key = find_key(name, keys);
    if (value.index() != key.default_value.index()) throw InputError("setting '{}' takes {}", name, type_text(key));
  }
}

Config parse_config(const std::vector<std::string>& settings, const ConfigKeys& keys) {
  Config config;
  for (const std::string_view setting : settings) {
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) throw InputError("setting '{}' is not of the form KEY=VALUE", setting);
    const ConfigKey& key = find_key(setting.substr(0, equals), keys);
    const std::string_view text = setting.substr(equals + 1);
    std::optional<ConfigValue> value = parse_value(key, text);
    if (!value) throw InputError("setting '{}' takes {}, not '{}'", key.name, type_text(key), text);
    config[key.name] = std::move(*value);
  }
  return config;
}

}  // namespace irvet
