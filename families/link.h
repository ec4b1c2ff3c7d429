#pragma once

#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "verifier/ir/module.h"

namespace irvet {

struct WorkerReply {
  nlohmann::json header;
  std::vector<Bytes> parts;
};

/// A family's way to its Python half. python/irvet/worker/service.py is the other side.
class Link {
 public:
  virtual ~Link() = default;
  /// Throws PassFailure if the worker dies, and InternalError, Unsupported or InputError if the reply says so.
  virtual WorkerReply ask(const nlohmann::json& header, std::vector<std::string_view> parts) = 0;
};

}  // namespace irvet
