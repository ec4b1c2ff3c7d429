#pragma once

#include <algorithm>
#include <filesystem>
#include <string>

#include "verifier/support/error.h"
#include "verifier/support/files.h"

// What the readers of users' files share.
namespace irvet {

/// What `read` gives, with the path put before any complaint.
template <class Read>
auto naming(const std::string& path, const Read& read) {
  try {
    return read();
  } catch (const InputError& error) {
    throw InputError("{}: {}", path, error.what());
  }
}

/// In lower case, with its dot.
inline std::string extension_of(const std::string& path) {
  std::string extension = std::filesystem::path(path).extension();
  std::ranges::transform(extension, extension.begin(), [](unsigned char c) { return std::tolower(c); });
  return extension;
}

inline std::string read_nonempty(const std::string& path) {
  std::string bytes = read_file(path);
  if (bytes.empty()) throw InputError("{} is empty", path);
  return bytes;
}

}  // namespace irvet
