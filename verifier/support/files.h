#pragma once

#include <string>
#include <string_view>

namespace irvet {

/// The file's bytes. Throws InputError with the path and the system's reason.
std::string read_file(const std::string& path);

/// A fresh, hidden name beside the path, for what is to be renamed to it once it is whole.
std::string draft_path(const std::string& path);

/// Replaces the file by rename, so that it is never half written, and makes its folder. Throws InputError.
void write_file(const std::string& path, std::string_view bytes);

}  // namespace irvet
