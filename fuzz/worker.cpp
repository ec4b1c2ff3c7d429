// Whatever a worker answers, its client ends in a result or an exception.
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <thread>

#include "fuzz/fuzz.h"
#include "passes/foreign/channel.h"
#include "passes/foreign/session.h"
#include "verifier/support/descriptor.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

/// So that it all fits in a socket's buffer.
constexpr size_t kMostBytes = 20'000;
constexpr size_t kMostFrames = 8;

/// Frames end at 0x1e and parts at 0x1f, since a mutation would spoil their sizes. What follows is sent as it is.
void answer(int channel, std::string_view bytes) {
  const Patience patience = Patience::of_seconds(0.1);
  for (size_t frames = 0, end = 0; frames < kMostFrames && (end = bytes.find('\x1e')) != std::string_view::npos;
       ++frames) {
    const Strings parts = split(bytes.substr(0, end), '\x1f');
    send_frame(channel, {parts.begin(), parts.end()}, patience);
    bytes.remove_prefix(end + 1);
  }
  send(channel, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  shutdown(channel, SHUT_WR);
}

/// Stands for the fork server: each child that is asked for gives the same answers.
void serve(int control, std::string_view bytes) {
  std::vector<Descriptor> channels;
  std::array<int, 3> given{};
  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) char buffer[CMSG_SPACE(sizeof given)];
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = buffer, .msg_controllen = sizeof buffer};
  while (recvmsg(control, &message, 0) > 0) {
    std::memcpy(given.data(), CMSG_DATA(CMSG_FIRSTHDR(&message)), sizeof given);
    close(given[1]);
    close(given[2]);
    answer(channels.emplace_back(given[0]).get(), bytes);
  }
}

void converse(int control) {
  static const Module program = parse_checked("func @main(%x: f32[2]) { %y = Neg %x\n return %y }");
  Session session("fuzz", {.pass_timeout = 1, .servers = {{"fuzz", control}}});
  session.apply({"pass"}, program);
  session.run(program, {{Tensor::filled(DType::F32, {2}, 1)}});
}

}  // namespace

void fuzz(std::string_view bytes) {
  int ends[2];
  ensure(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0, "there is a socket");
  const Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const std::jthread server(serve, theirs.get(), bytes.substr(0, kMostBytes));
  try {
    converse(ours.get());
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a garbled reply is a tool error.
  }
  shutdown(ours.get(), SHUT_WR);
}

}  // namespace irvet
