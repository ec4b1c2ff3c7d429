#pragma once

#include <nlohmann/json.hpp>

#include "driver/campaign/campaign.h"

// What both the jobs' messages and a shard's record hold. The record is a stored format, so names here stay.
namespace irvet {

NLOHMANN_JSON_SERIALIZE_ENUM(Standing, {{Standing::New, "new"}, {Standing::Known, "known"}, {Standing::Old, "old"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Symptom, property, site)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BugKey, passes, symptom, ops, marks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Difference, before_graph, after_graph, values)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Impact, is_default, is_silent, is_ordinary, needs)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Finding, key, cause, property, ops, count, first_case, report, private_report,
                                   history, files, difference, impact, standing, held_on, model, name, reason, path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(UnmetNeed, pass, need, cases, failures, example)

}  // namespace irvet
