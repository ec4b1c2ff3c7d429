#include <cctype>
#include <nlohmann/json.hpp>

#include "driver/reports/formats.h"
#include "driver/reports/places.h"
#include "driver/reports/summary.h"
#include "driver/version.h"
#include "verifier/support/hash.h"

namespace irvet {
namespace {

Json text_object(std::string_view text) { return {{"text", text}}; }

/// Square brackets would make a link, and braces a placeholder.
Json message_object(std::string_view text) {
  std::string plain;
  for (const char c : text) {
    if (c == '[' || c == ']' || c == '\\') plain += '\\';
    plain.append(c == '{' || c == '}' ? 2 : 1, c);
  }
  return text_object(plain);
}

Json locations(const std::string& pass, const Place& place) {
  std::string uri;
  for (const unsigned char c : place.file) {
    const bool is_plain =
        std::isalnum(c) != 0 || std::string_view("-._~/").find(static_cast<char>(c)) != std::string::npos;
    uri += is_plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  const Json physical = {{"artifactLocation", {{"uri", uri}}}, {"region", {{"startLine", place.line}}}};
  const Json logical = {{"name", pass}};
  const Json location = {{"physicalLocation", physical}, {"logicalLocations", Json::array({logical})}};
  return Json::array({location});
}

/// Code scanning reads only the first. Left to itself it would hash the line, which all the bugs of a pass share.
Json fingerprints(uint64_t hash, const std::string& id) {
  return {{"primaryLocationLineHash", fmt::format("{:016x}:1", hash)}, {"irvet/v1", id}};
}

struct Rule {
  std::string summary;
  std::string help;
};

Rule rule_named(const std::string& name) {
  if (name == "witness") {
    return {"The pass still fires on the case that the baseline keeps for it",
            "If the pass is no longer meant to change that program, run `irvet ci --update-baseline`."};
  }
  if (name == "undecided") {
    return {"Enough of what the pass did could be judged",
            "Run `irvet test` on the pass to read why its cases were skipped or inconclusive, and state its needs."};
  }
  if (name == "idle") {
    return {"A pass that is listed changes some program",
            "Show irvet what the pass matches, with `mutate` or `patterns` in irvet.toml, or take it off the list."};
  }
  if (name == "interrupted") return {"The run came to its end", "Run it again, with time to finish."};
  Rule rule{fmt::format("The pass keeps '{}', which its contract or the project states", name),
            "The alert shows the smallest program on which the pass breaks this. Run its `irvet replay` line to see it "
            "again. Fix the pass, or accept the bug with `irvet ci --update-baseline` and give it a reason."};
  for (const UniversalProperty& property : universal_properties()) {
    if (property.name == name) rule.summary = property.summary;
  }
  return rule;
}

Json rule_object(const std::string& name) {
  const Rule rule = rule_named(name);
  return {{"id", name},
          {"shortDescription", message_object("A pass breaks " + name)},
          {"fullDescription", message_object(rule.summary + ".")},
          {"help", message_object(rule.summary + ". " + rule.help)},
          {"defaultConfiguration", {{"level", "error"}}}};
}

}  // namespace

std::string sarif_report(const RunRecord& record, const std::string& out_folder) {
  std::set<std::string> rule_names;
  std::vector<Json> results;
  for (const Finding& finding : record.result.findings) {
    // Code scanning ignores suppressions, and would keep an alert open.
    if (finding.standing == Standing::Known) continue;
    const bool is_new = finding.standing == Standing::New;
    const std::string pass = finding.key.passes.empty() ? "" : finding.key.passes.back();
    rule_names.insert(finding.property);
    Json result{{"ruleId", finding.property},
                {"level", is_new ? "error" : "note"},
                {"message", message_object(full_report(finding, finding.path, record.seed))},
                {"locations", locations(pass, place_of(pass, record.config, finding.path + "/case.ir"))},
                {"partialFingerprints", fingerprints(hash_text(finding.id()), finding.id())}};
    if (record.is_gate) result["baselineState"] = is_new ? "new" : "unchanged";
    results.push_back(result);
  }
  std::map<std::string, int> alike;
  for (const Problem& problem : all_problems(record)) {
    rule_names.insert(problem.kind);
    // Its words have counts, which change from run to run.
    std::string id = problem.kind + " " + problem.pass;
    id += fmt::format(" {}", ++alike[id]);
    Json result{{"ruleId", problem.kind},
                {"level", "error"},
                {"message", message_object(to_text(problem))},
                {"locations", locations(problem.pass, place_of(problem.pass, record.config, out_folder))},
                {"partialFingerprints", fingerprints(hash_text(id), id)}};
    if (record.is_gate) result["baselineState"] = "new";
    results.push_back(result);
  }
  std::vector<Json> rules;
  for (const std::string& name : rule_names) rules.push_back(rule_object(name));
  const Json driver = {{"name", "irvet"}, {"version", version()}, {"rules", rules}};
  const Json run = {{"tool", {{"driver", driver}}}, {"results", results}};
  return json_text({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                    {"version", "2.1.0"},
                    {"runs", Json::array({run})}}) +
         "\n";
}

}  // namespace irvet
