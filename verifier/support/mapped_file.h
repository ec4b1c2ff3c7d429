#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "verifier/support/bytes.h"

// Large files are mapped, so their size costs no memory. One that is then cut short reads as zeros instead of killing
// the process, and `require_mapped_files_unchanged` keeps anything that was made from it from being believed.
namespace irvet {

/// A file's bytes: mapped if there are many, and else read. Throws InputError with the path and the system's reason.
Bytes map_file(const std::string& path);

/// Throws InputError if a file that is still mapped has been written to. One that was replaced by rename has not.
void require_mapped_files_unchanged();

/// Whether the path leads to a file that is mapped.
bool is_mapped(const std::string& path);

/// Where another process can read just these bytes, if they are all of a mapped file that is still in its place.
std::optional<std::string> path_of(std::string_view bytes);

/// Gives back the memory of bytes that are mapped. They can still be read.
void drop_pages(std::string_view bytes);

/// Visits the bytes a few megabytes at a time, and drops the pages of each piece.
void for_each_piece(std::string_view bytes, const std::function<void(std::string_view)>& visit);

}  // namespace irvet
