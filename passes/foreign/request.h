#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <string_view>
#include <vector>

#include "families/link.h"
#include "passes/foreign/worker.h"

// python/irvet/worker/service.py is the other side.
namespace irvet {

/// Seconds for work that is not under test, such as importing the target.
inline constexpr double kPatientTimeout = 300;

/// Throws as `Worker::call` does, and InternalError, Unsupported or InputError if the reply says so.
WorkerReply ask(Worker& worker, const nlohmann::json& header, std::vector<std::string_view> parts,
                double timeout = kPatientTimeout, double megabytes = INFINITY);

/// Lists a tensor for a request, whose parts must then hold its elements.
nlohmann::json described(const std::string& name, const Tensor& tensor);

/// For requests that are not under test.
class PatientLink : public Link {
 public:
  explicit PatientLink(Worker& worker) : worker_(worker) {}

  WorkerReply ask(const nlohmann::json& header, std::vector<std::string_view> parts) override {
    return irvet::ask(worker_, header, std::move(parts));
  }

 private:
  Worker& worker_;
};

}  // namespace irvet
