#include "verifier/support/files.h"

#include <array>
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <random>

#include "verifier/support/limits.h"
#include "verifier/support/mapped_file.h"

namespace irvet {

namespace fs = std::filesystem;

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot read {}: {}", path, std::strerror(errno));
  if (fs::is_directory(path)) throw InputError("cannot read {}: it is a folder", path);
  // A pipe or a device has no size.
  const uintmax_t known_size = fs::is_regular_file(path) ? fs::file_size(path) : 0;
  std::string bytes;
  if (known_size <= kMaxFileBytes) bytes.reserve(known_size);
  for (std::array<char, 1 << 16> piece; file; bytes.append(piece.data(), file.gcount())) {
    if (std::max<uintmax_t>(known_size, bytes.size()) > kMaxFileBytes)
      throw InputError("cannot read {}: it is over the limit of 2 GB", path);
    file.read(piece.data(), piece.size());
  }
  if (file.bad()) throw InputError("cannot read {}: {}", path, std::strerror(errno));
  return bytes;
}

std::string draft_path(const std::string& path) {
  // Not the process id, which containers that share a folder also share.
  const fs::path place(path);
  return place.parent_path() / fmt::format(".{}.{:08x}.part", place.filename().string(), std::random_device()());
}

void write_file(const std::string& path, std::string_view bytes) {
  require_mapped_files_unchanged();
  std::error_code error;
  fs::create_directories(fs::absolute(path).parent_path(), error);
  if (error) throw InputError("cannot write {}: {}", path, error.message());

  // A rename would replace a device or a pipe, such as /dev/stdout, instead of writing to it.
  // And writing through a link to a mapped file would change the constants that lie in it.
  const std::string place = is_mapped(path) ? fs::canonical(path).string() : path;
  const bool in_place = fs::exists(place) && !fs::is_regular_file(fs::symlink_status(place));
  const std::string draft = in_place ? place : draft_path(place);
  std::ofstream file(draft, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  if (file && (in_place || std::rename(draft.c_str(), place.c_str()) == 0)) return;

  const std::string reason = std::strerror(errno);
  if (!in_place) fs::remove(draft, error);
  throw InputError("cannot write {}: {}", path, reason);
}

}  // namespace irvet
