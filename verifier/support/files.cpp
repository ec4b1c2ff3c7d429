#include "verifier/support/files.h"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "verifier/support/error.h"

namespace irvet {

namespace fs = std::filesystem;

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw InputError("cannot read {}: {}", path, std::strerror(errno));
  if (fs::is_directory(path)) throw InputError("cannot read {}: it is a folder", path);
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

void write_file(const std::string& path, std::string_view bytes) {
  std::error_code error;
  fs::create_directories(fs::absolute(path).parent_path(), error);
  if (error) throw InputError("cannot write {}: {}", path, error.message());

  // A rename would replace a device or a pipe, such as /dev/stdout, instead of writing to it.
  const bool in_place = fs::exists(path) && !fs::is_regular_file(fs::symlink_status(path));
  const std::string draft = in_place ? path : fmt::format("{}.{}.part", path, getpid());
  std::ofstream file(draft, std::ios::binary);
  file.write(bytes.data(), static_cast<std::streamsize>(bytes.size()));
  file.close();
  if (file && (in_place || std::rename(draft.c_str(), path.c_str()) == 0)) return;

  const std::string reason = std::strerror(errno);
  if (!in_place) fs::remove(draft, error);
  throw InputError("cannot write {}: {}", path, reason);
}

}  // namespace irvet
