#include <nlohmann/json.hpp>

#include "driver/campaign/json_forms.h"
#include "driver/reports/record.h"
#include "verifier/support/files.h"

namespace irvet {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Shard, number, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, kind, pass, detail)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Listed, name, passes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(PassTally, name, runs, changed, judged, undecided, respelled)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ModelTally, name, cases, undecided, pass, verdict)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CampaignResult, cases, seconds, verdicts, passes, findings, elements, decided,
                                   examples, unmet_needs, interrupted, models, doubts, checked, lost_violations,
                                   settings, untouched)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunRecord, seed, shard, subjects, result, is_gate, min_decided, problems, fixed,
                                   listed, notes, config)

namespace {

using nlohmann::json;

constexpr int kRecordVersion = 2;

/// Its findings keep the ids that their folders have.
void upgrade_from_version_1(json& record) {
  const auto fill_in = [](json& object, const json& defaults) {
    for (const auto& [name, value] : defaults.items()) object.emplace(name, value);
  };
  if (!record.at("is_gate")) record["min_decided"] = kDefaultMinDecided;
  fill_in(record,
          {{"listed", json::array()}, {"notes", json::array()}, {"config", record.at("is_gate") ? "irvet.toml" : ""}});
  json& result = record.at("result");
  fill_in(result, CampaignResult());
  for (json& pass : result.at("passes")) fill_in(pass, PassTally());
  for (json& finding : result.at("findings")) {
    const json& trigger = finding.at("trigger");
    BugKey key{
        trigger.at("passes"), {trigger.at("symptom"), trigger.at("site")}, trigger.at("ops"), trigger.at("marks")};
    finding["key"] = finding["cause"] = key;
    if (!finding.at("is_variant")) key.marks.clear();
    finding["name"] = key.id();
    fill_in(finding, Finding());
  }
}

}  // namespace

std::string to_json(const RunRecord& record) {
  json whole = record;
  whole["version"] = kRecordVersion;
  // They lie in the findings' folders.
  for (json& finding : whole["result"]["findings"]) finding["files"].clear();
  return whole.dump(1, ' ', false, json::error_handler_t::replace) + "\n";
}

RunRecord read_record(const std::string& path) {
  try {
    json record = json::parse(read_file(path));
    const int version = record.at("version");
    if (version > kRecordVersion)
      throw InputError("{} has format version {}, and this irvet reads up to {}", path, version, kRecordVersion);
    if (version == 1) upgrade_from_version_1(record);
    return record;
  } catch (const json::exception& error) {
    throw InputError("{} is not a shard's record: {}", path, error.what());
  }
}

std::optional<Replayed> read_replay(const std::string& text) {
  try {
    const json first = json::parse(text).at("findings").at(0);
    Replayed replayed{first.at("verdict"), first.at("property"), first.at("passes")};
    if (first.contains("symptom")) replayed.symptom = first.at("symptom").get<Symptom>();
    return replayed;
  } catch (const json::exception&) {
    return std::nullopt;
  }
}

}  // namespace irvet
