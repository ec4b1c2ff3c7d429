#include "passes/foreign/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <utility>

namespace irvet {
namespace {

bool wait_for(int socket, short event, const Patience& patience) {
  constexpr int64_t kTickMilliseconds = 50;
  while (true) {
    const auto left = patience.deadline - std::chrono::steady_clock::now();
    const int64_t milliseconds = std::chrono::floor<std::chrono::milliseconds>(left).count() + 1;
    pollfd watched{socket, event, 0};
    if (poll(&watched, 1, static_cast<int>(std::clamp<int64_t>(milliseconds, 0, kTickMilliseconds))) > 0) return true;
    if (patience.is_over() || (patience.may_go_on && !patience.may_go_on())) return false;
  }
}

bool send_bytes(int socket, std::string_view bytes, const Patience& patience) {
  while (!bytes.empty()) {
    const ssize_t sent = send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && (errno != EAGAIN || !wait_for(socket, POLLOUT, patience))) return false;
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

}  // namespace

Patience Patience::of_seconds(double seconds, std::function<bool()> may_go_on) {
  constexpr double kForever = 1e8;
  const std::chrono::microseconds span(static_cast<int64_t>(std::min(seconds, kForever) * 1e6));
  return {std::chrono::steady_clock::now() + span, std::move(may_go_on)};
}

bool wait_to_read(int socket, const Patience& patience) { return wait_for(socket, POLLIN, patience); }

bool receive_bytes(int socket, void* into, size_t count, const Patience& patience) {
  for (size_t done = 0; done < count;) {
    const ssize_t got = recv(socket, static_cast<char*>(into) + done, count - done, MSG_DONTWAIT);
    if (got == 0 || (got < 0 && (errno != EAGAIN || !wait_to_read(socket, patience)))) return false;
    done += std::max<ssize_t>(got, 0);
  }
  return true;
}

bool send_frame(int socket, const std::vector<std::string_view>& parts, const Patience& patience) {
  // Small parts go in one write, so that the other side wakes once.
  constexpr size_t kLargePart = 1 << 16;
  std::vector<uint64_t> head{parts.size()};
  for (const std::string_view part : parts) head.push_back(part.size());
  std::string pending(reinterpret_cast<const char*>(head.data()), head.size() * sizeof(uint64_t));
  for (const std::string_view part : parts) {
    if (part.size() < kLargePart) {
      pending += part;
    } else if (!send_bytes(socket, std::exchange(pending, {}), patience) || !send_bytes(socket, part, patience)) {
      return false;
    }
  }
  return send_bytes(socket, pending, patience);
}

std::optional<std::vector<std::string>> receive_frame(int socket, const Patience& patience) {
  constexpr uint64_t kMostParts = 1 << 20;
  constexpr uint64_t kFirstPiece = 1 << 20;
  uint64_t count = 0;
  if (!receive_bytes(socket, &count, sizeof count, patience) || count == 0 || count > kMostParts) return std::nullopt;
  std::vector<uint64_t> sizes(count);
  if (!receive_bytes(socket, sizes.data(), count * sizeof count, patience)) return std::nullopt;
  std::vector<std::string> parts(count);
  for (size_t i = 0; i < count; ++i) {
    for (std::string& part = parts[i]; part.size() < sizes[i];) {
      const size_t had = part.size();
      part.resize(std::min(sizes[i], std::max(kFirstPiece, 8 * had)));
      if (!receive_bytes(socket, &part[had], part.size() - had, patience)) return std::nullopt;
    }
  }
  return parts;
}

}  // namespace irvet
