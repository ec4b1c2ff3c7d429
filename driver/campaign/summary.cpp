#include "driver/campaign/summary.h"

#include <unistd.h>

#include <algorithm>

#include "verifier/support/strings.h"

namespace irvet {
namespace {

constexpr Verdict kVerdictsInOrder[] = {Verdict::Proved,       Verdict::Tested,  Verdict::Violated,
                                        Verdict::Inconclusive, Verdict::Skipped, Verdict::ToolError};

int64_t findings_of(const CampaignResult& result, const std::string& pass) {
  return std::ranges::count_if(
      result.findings, [&](const Finding& finding) { return std::ranges::count(finding.trigger.passes, pass) > 0; });
}

std::string firing_table(const CampaignResult& result) {
  size_t width = 4;
  for (const PassTally& pass : result.passes) width = std::max(width, pass.name.size());
  std::string rows;
  Strings idle;
  for (const PassTally& pass : result.passes) {
    const int64_t findings = findings_of(result, pass.name);
    if (pass.changed == 0 && findings == 0) {
      idle.push_back(pass.name);
    } else {
      rows += fmt::format("{:{}} {:>9} {:>9} {:>9}\n", pass.name, width, pass.runs, pass.changed, findings);
    }
  }
  if (rows.empty()) return "no pass changed any program, so this run says nothing about " + join(idle, ", ") + "\n";
  const std::string table =
      fmt::format("{:{}} {:>9} {:>9} {:>9}\n{}", "pass", width, "runs", "changed", "findings", rows);
  return idle.empty() ? table : table + "never changed a program: " + join(idle, ", ") + "\n";
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace

std::string summary_text(const CampaignResult& result, const Strings& paths, uint64_t seed) {
  std::string text;
  for (size_t i = 0; i < paths.size(); ++i) text += full_report(result.findings[i], paths[i], seed) + "\n";
  text += firing_table(result) + "\n";
  for (const auto& [verdict, example] : result.examples) {
    text += fmt::format("first {}: {}\n", to_text(verdict), example.substr(0, example.find('\n')));
  }
  const auto verdict_text = [&](Verdict verdict) {
    return fmt::format("{} {}", result.count(verdict), to_text(verdict));
  };
  text += fmt::format("{} in {:.1f} s, seed {}: {}\n", counted(result.cases, "case"), result.seconds, seed,
                      join(kVerdictsInOrder, ", ", verdict_text));
  if (result.elements > 0) {
    text += fmt::format("{:.1f}% of the compared elements were decided\n",
                        100.0 * static_cast<double>(result.decided) / static_cast<double>(result.elements));
  }
  return text + counted(result.findings.size(), "finding") + "\n";
}

Json::Members summary_json(const CampaignResult& result, const Strings& paths, uint64_t seed) {
  Json::Members verdicts;
  for (const Verdict verdict : kVerdictsInOrder) verdicts.emplace_back(to_text(verdict), result.count(verdict));
  std::vector<Json> passes;
  for (const PassTally& pass : result.passes) {
    passes.push_back(Json::object({{"name", pass.name},
                                   {"runs", pass.runs},
                                   {"changed", pass.changed},
                                   {"findings", findings_of(result, pass.name)}}));
  }
  std::vector<Json> findings;
  for (size_t i = 0; i < paths.size(); ++i) {
    const Finding& finding = result.findings[i];
    findings.push_back(Json::object({{"id", finding.id()},
                                     {"passes", finding.trigger.passes},
                                     {"property", finding.property},
                                     {"ops", finding.ops},
                                     {"trigger", finding.trigger.ops},
                                     {"count", finding.count},
                                     {"first_case", finding.first_case},
                                     {"path", paths[i]}}));
  }
  return {{"seed", seed},
          {"cases", result.cases},
          {"seconds", result.seconds},
          {"verdicts", Json::object(verdicts)},
          {"elements", result.elements},
          {"decided", result.decided},
          {"passes", Json::array(passes)},
          {"findings", Json::array(findings)}};
}

void ProgressLine::show(const CampaignResult& so_far) {
  constexpr double kPlainLineSeconds = 10;
  const bool live = isatty(STDERR_FILENO) != 0;
  if (!live && so_far.seconds < shown_at_ + kPlainLineSeconds) return;
  shown_at_ = so_far.seconds;
  clear();
  fmt::print(stderr, "irvet: {:.0f} s, {}, {:.0f} a second, {}{}", so_far.seconds, counted(so_far.cases, "case"),
             static_cast<double>(so_far.cases) / so_far.seconds, counted(so_far.findings.size(), "finding"),
             live ? "" : "\n");
}

void ProgressLine::clear() const {
  if (shown_at_ > 0 && isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\x1b[K");
}

}  // namespace irvet
