#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "verifier/ir/attrs.h"
#include "verifier/support/error.h"

namespace irvet {

/// A table of a TOML file. Every fault is an InputError that starts with `FILE:LINE:`. A key that is absent gives
/// nothing, or an empty list.
class TomlTable {
 public:
  /// The file's `version`, if it has one, may be at most `newest_version`.
  static TomlTable read(const std::string& path, int newest_version);

  /// Refuses any other key.
  void allow(const Strings& keys) const;

  std::optional<std::string> text(const std::string& key) const;
  std::string required_text(const std::string& key) const;
  std::optional<bool> flag(const std::string& key) const;
  /// Neither may be negative.
  std::optional<int64_t> count(const std::string& key) const;
  std::optional<double> number(const std::string& key) const;
  /// One text stands for a list of it.
  Strings texts(const std::string& key) const;
  /// Of `[[key]]`.
  std::vector<TomlTable> tables(const std::string& key) const;
  /// Of each `[key.NAME]`.
  std::vector<std::pair<std::string, TomlTable>> named_tables(const std::string& key) const;

  /// The line is the key's, or the table's if it is absent.
  [[noreturn]] void fail(const std::string& key, std::string_view message) const;

  /// What `use` gives, with its complaint placed at the key.
  template <class Use>
  auto at(const std::string& key, const Use& use) const {
    try {
      return use();
    } catch (const InputError& error) {
      fail(key, error.what());
    }
  }

 private:
  struct Node;
  explicit TomlTable(std::shared_ptr<const Node> node) : node_(std::move(node)) {}

  std::shared_ptr<const Node> node_;
};

/// As TOML writes a string, on several lines if it has them.
std::string toml_text(const std::string& text);
std::string toml_list(const Strings& texts);

}  // namespace irvet
