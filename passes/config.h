#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace irvet {

using ConfigValue = std::variant<bool, int64_t, double, std::string>;

/// A setting that a pass reads from its context. Its type is that of its default.
struct ConfigKey {
  /// Such as `fold-constants.max-elements`.
  std::string name;
  std::string summary;
  ConfigValue default_value;
};
using ConfigKeys = std::vector<ConfigKey>;

using Config = std::map<std::string, ConfigValue, std::less<>>;

/// Throws InputError for a name that is not among the keys, or a value of the wrong type.
void check_config(const Config& config, const ConfigKeys& keys);

/// Reads settings of the form `KEY=VALUE`, each as its key's type. Throws InputError.
Config parse_config(const std::vector<std::string>& settings, const ConfigKeys& keys);

}  // namespace irvet
