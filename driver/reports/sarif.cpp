#include <cctype>

#include "driver/reports/formats.h"
#include "driver/reports/summary.h"
#include "driver/version.h"

namespace irvet {
namespace {

Json text_object(std::string_view text) { return Json::object({{"text", text}}); }

/// Square brackets would make a link.
Json message_object(std::string_view text) {
  std::string plain;
  for (const char c : text) plain += c == '[' || c == ']' || c == '\\' ? std::string{'\\', c} : std::string{c};
  return text_object(plain);
}

Json locations(const std::string& pass, const std::string& fallback_file) {
  const size_t end = pass.starts_with("cmd:") ? std::string::npos : pass.rfind(".py:");
  std::string uri;
  for (const unsigned char c : end != std::string::npos ? pass.substr(0, end + 3) : fallback_file) {
    const bool is_plain =
        std::isalnum(c) != 0 || std::string_view("-._~/").find(static_cast<char>(c)) != std::string::npos;
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  const Json place =
      Json::object({{"artifactLocation", Json::object({{"uri", uri}})}, {"region", Json::object({{"startLine", 1}})}});
  return Json::array({Json::object(
      {{"physicalLocation", place}, {"logicalLocations", Json::array({Json::object({{"name", pass}})})}})});
}

std::string rule_summary(const std::string& rule) {
  for (const UniversalProperty& property : universal_properties()) {
    if (property.name == rule) return std::string(property.summary);
  }
  return rule;
}

}  // namespace

std::string sarif_report(const RunRecord& record, const std::string& fallback_file) {
  std::set<std::string> rule_names;
  std::vector<Json> results;
  for (const Finding& finding : record.result.findings) {
    const bool is_new = finding.standing == Standing::New;
    rule_names.insert(finding.property);
    Json::Members result{
        {"ruleId", finding.property},
        {"level", is_new ? "error" : "note"},
        {"message", message_object(full_report(finding, finding.path, record.seed))},
        {"locations", locations(finding.trigger.passes.empty() ? "" : finding.trigger.passes.back(), fallback_file)},
        {"partialFingerprints", Json::object({{"irvet/v1", finding.id()}})}};
    if (record.is_gate) result.emplace_back("baselineState", is_new ? "new" : "unchanged");
    if (finding.standing == Standing::Known)
      result.emplace_back("suppressions",
                          Json::array({Json::object({{"kind", "external"}, {"justification", finding.reason}})}));
    results.push_back(Json::object(result));
  }
  for (const Problem& problem : all_problems(record)) {
    rule_names.insert(problem.kind);
    results.push_back(Json::object({{"ruleId", problem.kind},
                                    {"level", "error"},
                                    {"message", message_object(to_text(problem))},
                                    {"locations", locations(problem.pass, fallback_file)},
                                    {"baselineState", "new"}}));
  }
  std::vector<Json> rules;
  for (const std::string& name : rule_names)
    rules.push_back(Json::object({{"id", name}, {"shortDescription", text_object(rule_summary(name))}}));
  const Json driver = Json::object({{"name", "irvet"}, {"version", version()}, {"rules", Json::array(rules)}});
  const Json run = Json::object({{"tool", Json::object({{"driver", driver}})}, {"results", Json::array(results)}});
  return Json::object({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                       {"version", "2.1.0"},
                       {"runs", Json::array({run})}})
             .text() +
         "\n";
}

}  // namespace irvet
