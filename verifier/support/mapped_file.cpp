#include "verifier/support/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstdint>
#include <cstring>
#include <filesystem>
#include <list>
#include <mutex>

#include "verifier/support/error.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

constexpr size_t kLeastMappedBytes = size_t{1} << 20;

struct Mapping {
  std::string path;
  struct stat status;
  char* start;
  bool was_cut = false;

  size_t size() const { return status.st_size; }
  bool holds(const void* address) const {
    return reinterpret_cast<uintptr_t>(address) - reinterpret_cast<uintptr_t>(start) < size();
  }
  bool is_file(const struct stat& other) const {
    return other.st_dev == status.st_dev && other.st_ino == status.st_ino;
  }
  bool is_as_mapped(const struct stat& now) const {
    return now.st_size == status.st_size && now.st_mtim.tv_sec == status.st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == status.st_mtim.tv_nsec;
  }
};

struct Mappings {
  /// Nobody reads mapped bytes while holding it, so the handler of a fault in them may take it too.
  std::mutex lock;
  std::list<Mapping> all;
  struct sigaction outer_handler{};

  Mapping* find(const void* address) {
    const auto found = std::ranges::find_if(all, [&](const Mapping& each) { return each.holds(address); });
    return found == all.end() ? nullptr : &*found;
  }
};

Mappings& mappings() {
  // Never destroyed, since a static module may hold a mapping.
  static auto* const instance = new Mappings();
  return *instance;
}

void on_bus_error(int signal, siginfo_t* info, void* /*context*/) {
  if (info->si_code == BUS_ADRERR) {
    const std::scoped_lock held(mappings().lock);
    if (Mapping* cut = mappings().find(info->si_addr)) {
      cut->was_cut = true;
      if (mmap(cut->start, cut->size(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
        return;
    }
  }
  sigaction(signal, &mappings().outer_handler, nullptr);
  raise(signal);
}

void catch_bus_errors() {
  struct sigaction handler{};
  handler.sa_sigaction = on_bus_error;
  handler.sa_flags = SA_SIGINFO;
  struct sigaction outer{};
  sigaction(SIGBUS, &handler, &outer);
  if (outer.sa_sigaction != on_bus_error) mappings().outer_handler = outer;
}

}  // namespace

Bytes map_file(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) ||
      static_cast<size_t>(status.st_size) < kLeastMappedBytes) {
    return read_file(path);
  }
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool is_open = file >= 0 && fstat(file, &status) == 0;
  void* start = is_open ? mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0) : MAP_FAILED;
  const int reason = errno;
  if (file >= 0) close(file);
  if (start == MAP_FAILED) throw InputError("cannot read {}: {}", path, std::strerror(reason));

  std::unique_lock held(mappings().lock);
  catch_bus_errors();
  std::list<Mapping>& all = mappings().all;
  const auto entry = all.insert(all.end(), {std::filesystem::absolute(path), status, static_cast<char*>(start)});
  held.unlock();
  const auto unmap = [entry](const void* /*start*/) {
    const std::scoped_lock held(mappings().lock);
    munmap(entry->start, entry->size());
    mappings().all.erase(entry);
  };
  return {std::shared_ptr<const void>(start, unmap), {entry->start, entry->size()}};
}

void require_mapped_files_unchanged() {
  const std::scoped_lock held(mappings().lock);
  for (const Mapping& mapping : mappings().all) {
    struct stat now{};
    if (mapping.was_cut ||
        (stat(mapping.path.c_str(), &now) == 0 && mapping.is_file(now) && !mapping.is_as_mapped(now))) {
      throw InputError("{} was written to while irvet was using it", mapping.path);
    }
  }
}

bool is_mapped(const std::string& path) {
  const std::scoped_lock held(mappings().lock);
  struct stat now{};
  return stat(path.c_str(), &now) == 0 &&
         std::ranges::any_of(mappings().all, [&](const Mapping& each) { return each.is_file(now); });
}

std::optional<std::string> path_of(std::string_view bytes) {
  const std::scoped_lock held(mappings().lock);
  const Mapping* mapping = mappings().find(bytes.data());
  struct stat now{};
  // A path under /proc or /dev names a descriptor, which another process lacks or may see closed.
  if (mapping == nullptr || mapping->path.starts_with("/proc/") || mapping->path.starts_with("/dev/") ||
      bytes.size() != mapping->size() || stat(mapping->path.c_str(), &now) != 0 || !mapping->is_file(now)) {
    return std::nullopt;
  }
  return mapping->path;
}

void drop_pages(std::string_view bytes) {
  constexpr size_t kLeastDropped = size_t{64} << 10;
  if (bytes.size() < kLeastDropped) return;
  const std::scoped_lock held(mappings().lock);
  const Mapping* mapping = mappings().find(bytes.data());
  if (mapping == nullptr) return;
  const size_t offset = bytes.data() - mapping->start;
  const size_t into_page = offset % sysconf(_SC_PAGESIZE);
  madvise(mapping->start + offset - into_page, bytes.size() + into_page, MADV_DONTNEED);
}

void for_each_piece(std::string_view bytes, const std::function<void(std::string_view)>& visit) {
  constexpr size_t kPiece = size_t{8} << 20;
  for (size_t offset = 0; offset < bytes.size(); offset += kPiece) {
    visit(bytes.substr(offset, kPiece));
    drop_pages(bytes.substr(offset, kPiece));
  }
}

}  // namespace irvet
