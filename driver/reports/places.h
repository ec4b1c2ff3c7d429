#pragma once

#include <filesystem>
#include <string>

namespace irvet {

/// The nearest folder from this one upwards that has a `.git`. With none, the current folder if this one is within it,
/// and else this one.
std::filesystem::path repository_root(const std::filesystem::path& folder);

struct Place {
  /// From the repository's root.
  std::string file;
  int line = 1;
};

/// The line that defines a pass of the user's, or else the one of the configuration that lists the pass. `config` is
/// from the current folder; with none, and no file of the pass's own, the place is the start of `otherwise`.
Place place_of(const std::string& pass, const std::string& config, const std::string& otherwise);

}  // namespace irvet
