#include "driver/gate/toml_file.h"

#include <toml++/toml.h>

#include <algorithm>
#include <sstream>

#include "driver/json.h"
#include "verifier/support/files.h"
#include "verifier/support/strings.h"

namespace irvet {

struct TomlTable::Node {
  std::string path;
  std::shared_ptr<const toml::table> file;
  const toml::table& table;

  template <class T>
  std::optional<T> exact(const TomlTable& self, const std::string& key, std::string_view kind) const {
    const toml::node* node = table.get(key);
    if (node == nullptr) return std::nullopt;
    const std::optional<T> value = std::is_same_v<T, double> ? node->value<T>() : node->value_exact<T>();
    if (!value) self.fail(key, fmt::format("{} must be {}", key, kind));
    return value;
  }

  TomlTable inner(const TomlTable& self, const std::string& key, const toml::node& node) const {
    if (!node.is_table()) self.fail(key, fmt::format("{} must hold tables", key));
    return TomlTable(std::make_shared<const Node>(Node{path, file, *node.as_table()}));
  }
};

TomlTable TomlTable::read(const std::string& path, int newest_version) {
  std::shared_ptr<const toml::table> file;
  try {
    file = std::make_shared<const toml::table>(toml::parse(read_file(path)));
  } catch (const toml::parse_error& error) {
    throw InputError("{}:{}: {}", path, std::max(1U, error.source().begin.line), error.description());
  }
  const TomlTable root(std::make_shared<const Node>(Node{path, file, *file}));
  if (const int64_t version = root.count("version").value_or(1); version > newest_version)
    root.fail("version",
              fmt::format("this file has format version {}, and this irvet reads up to {}", version, newest_version));
  return root;
}

void TomlTable::fail(const std::string& key, std::string_view message) const {
  const toml::node* node = node_->table.get(key);
  const toml::source_region& place = node != nullptr ? node->source() : node_->table.source();
  throw InputError("{}:{}: {}", node_->path, std::max(1U, place.begin.line), message);
}

void TomlTable::allow(const Strings& keys) const {
  for (const auto& [key, value] : node_->table) {
    const std::string name(key.str());
    if (std::ranges::count(keys, name) == 0)
      fail(name, fmt::format("unknown key '{}'{}", name, did_you_mean(name, keys)));
  }
}

std::optional<std::string> TomlTable::text(const std::string& key) const {
  return node_->exact<std::string>(*this, key, "a string");
}

std::string TomlTable::required_text(const std::string& key) const {
  const std::optional<std::string> value = text(key);
  if (!value) fail(key, fmt::format("the key '{}' is missing here", key));
  return *value;
}

std::optional<bool> TomlTable::flag(const std::string& key) const {
  return node_->exact<bool>(*this, key, "true or false");
}

std::optional<int64_t> TomlTable::count(const std::string& key) const {
  const std::optional<int64_t> value = node_->exact<int64_t>(*this, key, "a whole number");
  if (value && *value < 0) fail(key, fmt::format("{} must not be negative", key));
  return value;
}

std::optional<double> TomlTable::number(const std::string& key) const {
  const std::optional<double> value = node_->exact<double>(*this, key, "a number");
  if (value && !(*value >= 0)) fail(key, fmt::format("{} must not be negative", key));
  return value;
}

Strings TomlTable::texts(const std::string& key) const {
  const toml::node* node = node_->table.get(key);
  if (node == nullptr) return {};
  if (node->is_string()) return {*text(key)};
  const toml::array* list = node->as_array();
  if (list == nullptr || !(list->empty() || list->is_homogeneous<std::string>()))
    fail(key, fmt::format("{} must be a list of strings", key));
  Strings items;
  for (const toml::node& item : *list) items.push_back(item.as_string()->get());
  return items;
}

std::vector<TomlTable> TomlTable::tables(const std::string& key) const {
  const toml::node* node = node_->table.get(key);
  if (node == nullptr) return {};
  if (!node->is_array()) fail(key, fmt::format("{0} must be a list of tables, each under [[{0}]]", key));
  std::vector<TomlTable> items;
  for (const toml::node& item : *node->as_array()) items.push_back(node_->inner(*this, key, item));
  return items;
}

std::vector<std::pair<std::string, TomlTable>> TomlTable::named_tables(const std::string& key) const {
  const toml::node* node = node_->table.get(key);
  if (node == nullptr) return {};
  const TomlTable outer = node_->inner(*this, key, *node);
  std::vector<std::pair<std::string, TomlTable>> items;
  for (const auto& [name, item] : outer.node_->table) items.emplace_back(name.str(), node_->inner(*this, key, item));
  return items;
}

std::string toml_text(const std::string& text) {
  using toml::format_flags;
  const bool has_lines = text.ends_with('\n');
  const format_flags style =
      has_lines ? format_flags::allow_multi_line_strings | format_flags::allow_literal_strings : format_flags::none;
  std::ostringstream out;
  out << toml::toml_formatter(toml::value<std::string>(valid_utf8(text)), style | format_flags::allow_unicode_strings);
  return std::move(out).str();
}

std::string toml_list(const Strings& texts) { return "[" + join(texts, ", ", toml_text) + "]"; }

}  // namespace irvet
