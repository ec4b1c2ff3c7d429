#include <nlohmann/json.hpp>

#include "driver/campaign/json_forms.h"
#include "driver/reports/record.h"
#include "verifier/support/files.h"

namespace irvet {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shard, number, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, kind, pass, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassTally, name, runs, changed, judged, undecided)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignResult, cases, seconds, verdicts, passes, findings, elements, decided,
                                   examples, unmet_needs, interrupted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord, seed, shard, subjects, result, is_gate, min_decided, problems, fixed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Replayed, verdict, property, passes)

constexpr int kRecordVersion = 1;

std::string to_json(const RunRecord& record) {
  nlohmann::json json = record;
  json["version"] = kRecordVersion;
  // They lie in the findings' folders.
  for (nlohmann::json& finding : json["result"]["findings"]) finding["files"].clear();
  return json.dump(1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

RunRecord read_record(const std::string& path) {
  try {
    const auto json = nlohmann::json::parse(read_file(path));
    if (const int version = json.at("version"); version > kRecordVersion)
      throw InputError("{} has format version {}, and this irvet reads up to {}", path, version, kRecordVersion);
    return json;
  } catch (const nlohmann::json::exception& error) {
    throw InputError("{} is not a shard's record: {}", path, error.what());
  }
}

std::optional<Replayed> read_replay(const std::string& json) {
  try {
    return nlohmann::json::parse(json).at("findings").at(0).get<Replayed>();
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

}  // namespace irvet
