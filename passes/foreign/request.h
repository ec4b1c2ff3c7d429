#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "passes/foreign/worker.h"

// python/irvet/worker/service.py is the other side.
namespace irvet {

/// Seconds for work that is not under test, such as importing the target.
inline constexpr double kPatientTimeout = 300;

struct WorkerReply {
  nlohmann::json header;
  Strings parts;
};

/// Throws as `Worker::call` does, and InternalError, Unsupported or InputError if the reply says so.
WorkerReply ask(Worker& worker, const nlohmann::json& header, std::vector<std::string_view> parts,
                double timeout = kPatientTimeout, double megabytes = INFINITY);

}  // namespace irvet
