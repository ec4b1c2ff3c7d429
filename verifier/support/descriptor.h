#pragma once

#include <unistd.h>

#include <string_view>
#include <utility>

namespace irvet {

/// Owns a file descriptor.
class Descriptor {
 public:
  Descriptor() = default;
  explicit Descriptor(int fd) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Descriptor() {
    if (fd_ >= 0) close(fd_);
  }

  int get() const { return fd_; }

 private:
  int fd_ = -1;
};

// No program that we start inherits these unasked, and they never take the number of a closed standard stream.
// They throw InternalError.

Descriptor copy_descriptor(int fd, int least = STDERR_FILENO + 1);
/// It is read from the start, and written at the end.
Descriptor memory_file(std::string_view bytes = {});
std::pair<Descriptor, Descriptor> socket_pair(int type);

}  // namespace irvet
