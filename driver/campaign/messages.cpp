#include "driver/campaign/messages.h"

#include <nlohmann/json.hpp>

#include "driver/campaign/json_forms.h"

// Fields go by position: with their names, messages cost a tenth of a quick case.
#define IRVET_JSON_PUT(field) json.push_back(value.field);
#define IRVET_JSON_GET(field) json.at(position++).get_to(value.field);
#define IRVET_JSON_ARRAY(Type, ...)                                        \
  inline void to_json(nlohmann::json& json, const Type& value) {           \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IRVET_JSON_PUT, __VA_ARGS__)) \
  }                                                                        \
  inline void from_json(const nlohmann::json& json, Type& value) {         \
    size_t position = 0;                                                   \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(IRVET_JSON_GET, __VA_ARGS__)) \
  }

namespace irvet {

IRVET_JSON_ARRAY(OriginalSize, ops, passes)
IRVET_JSON_ARRAY(PassRun, name, changed, undecided, respelled)
IRVET_JSON_ARRAY(PropertySet, universal, others)
IRVET_JSON_ARRAY(Spelling, choices)
IRVET_JSON_ARRAY(Seed, pipeline, program, spelling, ops, fires, features, branches, numbers)
IRVET_JSON_ARRAY(Task, index, pipeline, is_survey, is_plain, source, parent, seed_program, spelling, scouted, is_traced,
                 reruns, copies, is_medley, hint, avoided, numbers, drawn_for)
IRVET_JSON_ARRAY(Hit, cause, case_text, original, property, detail, case_index, model, is_given, held_on, is_old, seen)
IRVET_JSON_ARRAY(HeldCase, text, features)
IRVET_JSON_ARRAY(Attempt, pipeline, changed, violated)
IRVET_JSON_ARRAY(TaskResult, index, verdict, detail, runs, attempts, hits, seeds, elements, decided, unmet_needs,
                 witnesses, held, doubts, checked, lost_violation)
IRVET_JSON_ARRAY(Request, tasks, to_resolve, isolate)

inline void to_json(nlohmann::json& json, const Resolved& value) {
  json.push_back(value.key);
  json.push_back(value.is_refuted);
  if (value.finding) json.push_back(*value.finding);
}

inline void from_json(const nlohmann::json& json, Resolved& value) {
  json.at(0).get_to(value.key);
  json.at(1).get_to(value.is_refuted);
  if (json.size() > 2) value.finding = json.at(2).get<Finding>();
}

IRVET_JSON_ARRAY(Reply, results, resolved, lost)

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
