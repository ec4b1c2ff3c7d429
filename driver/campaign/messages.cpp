#include "driver/campaign/messages.h"

#include <nlohmann/json.hpp>

#include "driver/campaign/json_forms.h"

namespace irvet {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(OriginalSize, ops, passes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassRun, name, changed, undecided)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Task, index, pipeline, is_survey, is_plain, source, learned_pattern, shy_passes,
                                   reruns, copies)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Hit, trigger, case_text, original, property, detail, case_index, bug)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Attempt, pipeline, changed, violated)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskResult, index, verdict, detail, runs, attempts, hits, learned, elements, decided,
                                   unmet_needs, witnesses)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Request, tasks, to_finish, isolate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Reply, results, findings)

namespace {

/// MessagePack, since models and targets' messages are not UTF-8.
std::string pack(const nlohmann::json& message) {
  std::string bytes;
  nlohmann::json::to_msgpack(message, bytes);
  return bytes;
}

}  // namespace

std::string encode(const Request& request) { return pack(request); }

std::string encode(const Reply& reply) { return pack(reply); }

Request decode_request(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

Reply decode_reply(std::string_view bytes) { return nlohmann::json::from_msgpack(bytes); }

}  // namespace irvet
