#include "verifier/support/descriptor.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>

#include <cerrno>
#include <cstring>

#include "verifier/support/error.h"

namespace irvet {
namespace {

int opened(int result) {
  if (result < 0) throw InternalError("cannot open a descriptor: {}", std::strerror(errno));
  return result;
}

}  // namespace

Descriptor copy_descriptor(int fd, int least) { return Descriptor(opened(fcntl(fd, F_DUPFD_CLOEXEC, least))); }

Descriptor memory_file(std::string_view bytes) {
  const Descriptor file(opened(memfd_create("irvet", MFD_CLOEXEC)));
  ensure(pwrite(file.get(), bytes.data(), bytes.size(), 0) == std::ssize(bytes), "a file fits in memory");
  opened(fcntl(file.get(), F_SETFL, O_APPEND));
  return copy_descriptor(file.get());
}

std::pair<Descriptor, Descriptor> socket_pair(int type) {
  int ends[2];
  opened(socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends));
  const Descriptor first(ends[0]);
  const Descriptor second(ends[1]);
  return {copy_descriptor(first.get()), copy_descriptor(second.get())};
}

}  // namespace irvet
