#include "passes/foreign/request.h"

#include <nlohmann/json.hpp>

namespace irvet {

WorkerReply ask(Worker& worker, const nlohmann::json& header, std::vector<std::string_view> parts, double timeout,
                double megabytes) {
  const std::string text = header.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  parts.insert(parts.begin(), text);
  Strings frame = worker.call(parts, timeout, megabytes);
  WorkerReply reply{nlohmann::json::parse(frame.front())};
  reply.parts.assign(std::make_move_iterator(frame.begin() + 1), std::make_move_iterator(frame.end()));
  if (reply.header.contains("internal"))
    throw InternalError("the worker failed: {}", reply.header.value("internal", ""));
  if (reply.header.contains("unsupported")) throw Unsupported(reply.header.value("unsupported", ""));
  if (reply.header.contains("usage")) throw InputError(reply.header.value("usage", ""));
  return reply;
}

}  // namespace irvet
