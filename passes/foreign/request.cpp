#include "passes/foreign/request.h"

#include <nlohmann/json.hpp>

#include "verifier/support/mapped_file.h"

namespace irvet {
namespace {

/// A part that is a whole mapped file is left empty, and the header gives its path.
std::string header_text(nlohmann::json header, std::vector<std::string_view>& parts) {
  for (size_t i = 0; i < parts.size(); ++i) {
    const std::optional<std::string> path = path_of(parts[i]);
    if (!path) continue;
    // A path need not be text, which is all that JSON holds.
    header["paths"].push_back({i, std::vector<uint8_t>(path->begin(), path->end())});
    parts[i] = {};
  }
  return header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

/// The worker holds each large part as a file with no name, until it is asked again.
void map_large_parts(WorkerReply& reply) {
  if (!reply.header.contains("descriptors")) return;
  for (const auto& [part, pid, descriptor] :
       reply.header.at("descriptors").get<std::vector<std::tuple<size_t, int, int>>>())
    reply.parts.at(part) = map_file(fmt::format("/proc/{}/fd/{}", pid, descriptor));
}

}  // namespace

nlohmann::json described(const std::string& name, const Tensor& tensor) {
  return {{"name", name}, {"dtype", to_text(tensor.dtype())}, {"shape", tensor.shape()}};
}

WorkerReply ask(Worker& worker, const nlohmann::json& header, std::vector<std::string_view> parts, double timeout,
                double megabytes) {
  const std::string text = header_text(header, parts);
  parts.insert(parts.begin(), text);
  Strings frame = worker.call(parts, timeout, megabytes);
  WorkerReply reply{nlohmann::json::parse(frame.front())};
  reply.parts.assign(std::make_move_iterator(frame.begin() + 1), std::make_move_iterator(frame.end()));
  map_large_parts(reply);
  if (reply.header.contains("internal"))
    throw InternalError("the worker failed: {}", reply.header.value("internal", ""));
  if (reply.header.contains("unsupported")) throw Unsupported(reply.header.value("unsupported", ""));
  if (reply.header.contains("usage")) throw InputError(reply.header.value("usage", ""));
  return reply;
}

}  // namespace irvet
