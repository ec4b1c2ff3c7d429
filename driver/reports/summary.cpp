#include "driver/reports/summary.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "verifier/support/strings.h"

namespace irvet {
namespace {

std::string firing_table(const CampaignResult& result) {
  size_t width = 4;
  for (const PassTally& pass : result.passes) width = std::max(width, pass.name.size());
  std::string rows;
  Strings idle;
  Strings respelling;
  for (const PassTally& pass : result.passes) {
    const int64_t findings = findings_of(result, pass.name);
    if (!pass.has_fired() && findings == 0) {
      idle.push_back(pass.name);
    } else {
      rows += fmt::format("{:{}} {:>9} {:>9} {:>9}\n", pass.name, width, pass.runs, pass.changed, findings);
    }
    if (pass.changed == 0 && pass.respelled > 0)
      respelling.push_back(fmt::format("{} ({})", pass.name, pass.respelled));
  }
  if (!respelling.empty()) rows += "only wrote the same program in another way: " + join(respelling, ", ") + "\n";
  if (rows.empty()) return "no pass changed any program, so this run says nothing about " + join(idle, ", ") + "\n";
  const std::string table =
      fmt::format("{:{}} {:>9} {:>9} {:>9}\n{}", "pass", width, "runs", "changed", "findings", rows);
  return idle.empty() ? table : table + "never changed a program: " + join(idle, ", ") + "\n";
}

std::string counted(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

/// The gravest in full, and a line for each of the rest.
std::string findings_text(const RunRecord& record) {
  constexpr size_t kShownInFull = 5;
  const std::vector<const Finding*> findings = findings_with(record, Standing::New);
  std::string text;
  for (const Finding* finding : findings | std::views::take(kShownInFull))
    text += full_report(*finding, finding->path, record.seed, record.is_gate ? Reader::Anyone : Reader::Owner) + "\n";
  if (findings.size() <= kShownInFull) return text;
  const auto rest = std::span(findings).subspan(kShownInFull);
  size_t width = 0;
  for (const Finding* finding : rest) width = std::max(width, finding->path.size());
  text += fmt::format("{} more, each with its report.txt:\n", rest.size());
  for (const Finding* finding : rest) {
    const std::string impact = to_text(finding->impact);
    text += fmt::format("{:{}}  {}{}\n", finding->path, width, title_of(*finding),
                        impact.empty() ? "" : " (" + impact + ")");
  }
  return text + "\n";
}

std::string gate_text(const RunRecord& record) {
  std::string text;
  for (const Finding* known : findings_with(record, Standing::Known))
    text += fmt::format("known: {}: {}\n", known->id(), known->reason);
  for (const Finding* old : findings_with(record, Standing::Old))
    text += fmt::format("old: {} fails on the base too; --update-baseline adds it\n", old->path);
  for (const std::string& id : record.fixed)
    text += fmt::format("fixed: {} no longer fails; --update-baseline keeps it as a regression case\n", id);
  for (const std::string& note : record.notes) text += fmt::format("note: {}\n", note);
  for (const Problem& problem : all_problems(record)) text += fmt::format("FAILED {}\n", to_text(problem));
  return text;
}

/// Such as `cases checked: 40 runs, same-values; 3 deterministic`.
std::string checked_line(const CaseCounts& checked) {
  std::map<int64_t, Strings, std::greater<>> by_count;
  for (const auto& [property, count] : checked) by_count[count].push_back(property);
  const auto part = [](const auto& entry) { return fmt::format("{} {}", entry.first, join(entry.second, ", ")); };
  return checked.empty() ? "" : fmt::format("cases checked: {}\n", join(by_count, "; ", part));
}

std::string doubts_line(const CaseCounts& doubts) {
  const auto part = [](const auto& entry) { return fmt::format("{} {}", entry.second, entry.first); };
  return doubts.empty() ? ""
                        : fmt::format("cases in which a difference did not convict: {}\n", join(doubts, ", ", part));
}

Json findings_json(const RunRecord& record, Standing standing) {
  std::vector<Json> findings;
  for (const Finding* finding : findings_with(record, standing)) {
    Json members{{"id", finding->id()},     {"passes", finding->key.passes},     {"property", finding->property},
                 {"ops", finding->ops},     {"trigger", finding->key.ops},       {"marks", finding->key.marks},
                 {"count", finding->count}, {"first_case", finding->first_case}, {"site", finding->key.symptom.site}};
    members["title"] = title_of(*finding);
    members["impact"] = to_json(finding->impact);
    members[standing == Standing::Known ? "reason" : "path"] =
        standing == Standing::Known ? finding->reason : finding->path;
    findings.push_back(members);
  }
  return findings;
}

template <class Items, class Members>
Json objects(const Items& items, const Members& members_of) {
  std::vector<Json> all;
  for (const auto& item : items) all.push_back(members_of(item));
  return all;
}

}  // namespace

std::string headline_of(const Finding& finding) { return finding.report.substr(0, finding.report.find('\n')); }

std::string to_text(const Problem& problem) {
  return problem.pass.empty() ? problem.detail : problem.pass + ": " + problem.detail;
}

std::string to_text(const UnmetNeed& unmet, const RunRecord& record) {
  const std::string text =
      fmt::format("{} needs {}, which {} did not meet", unmet.pass, unmet.need, counted(unmet.cases, "program"));
  if (unmet.failures == 0) return text;
  return fmt::format("{}; run all the same, it failed on {}{}", text, unmet.failures,
                     record.result.models.empty() ? ": " + unmet.example : "");
}

std::string changes_of(const PassTally& pass) {
  return pass.respelled == 0 ? std::to_string(pass.changed)
                             : fmt::format("{} ({} only in form)", pass.changed, pass.respelled);
}

std::string outcome_line(const RunRecord& record) {
  std::string text = counted(findings_with(record, Standing::New).size(), record.is_gate ? "new finding" : "finding");
  const auto add = [&](size_t count, const char* what) {
    text += count > 0 ? fmt::format(", {} {}", count, what) : "";
  };
  add(findings_with(record, Standing::Known).size(), "known");
  add(findings_with(record, Standing::Old).size(), "on the base too");
  add(record.fixed.size(), "fixed");
  if (const size_t problems = all_problems(record).size()) text += ", " + counted(problems, "other problem");
  return text;
}

std::string figures_line(const RunRecord& record) {
  const CampaignResult& result = record.result;
  const auto verdict_text = [&](Verdict verdict) {
    if (verdict != Verdict::Proved) return fmt::format("{} {}", result.count(verdict), to_text(verdict));
    return fmt::format("{} changed by no pass, {} proved", result.untouched, result.count(verdict) - result.untouched);
  };
  const std::string shard =
      record.shard.count > 1 ? fmt::format(", shard {}/{}", record.shard.number, record.shard.count) : "";
  return fmt::format("{} in {:.1f} s, seed {}{}: {}", counted(result.cases, "case"), result.seconds, record.seed, shard,
                     join(kVerdictsInOrder, ", ", verdict_text));
}

std::string summary_text(const RunRecord& record) {
  const CampaignResult& result = record.result;
  std::string text = findings_text(record);
  text += firing_table(result) + "\n";
  for (const UnmetNeed& unmet : result.unmet_needs) text += "unmet need: " + to_text(unmet, record) + "\n";
  for (const auto& [verdict, example] : result.examples) {
    if (record.is_gate && !result.models.empty()) break;
    text += fmt::format("first {}: {}\n", to_text(verdict), example.substr(0, example.find('\n')));
  }
  text += figures_line(record) + "\n";
  if (result.elements > 0) {
    text += fmt::format("{:.1f}% of the compared elements were decided\n",
                        100.0 * static_cast<double>(result.decided) / static_cast<double>(result.elements));
  }
  return text + checked_line(result.checked) + doubts_line(result.doubts) + gate_text(record) + outcome_line(record) +
         "\n";
}

Json to_json(const Impact& impact) {
  return {{"default", impact.is_default},
          {"silent", impact.is_silent},
          {"ordinary", impact.is_ordinary},
          {"needs", impact.needs}};
}

Json summary_json(const RunRecord& record) {
  const CampaignResult& result = record.result;
  Json verdicts = Json::object();
  for (const Verdict verdict : kVerdictsInOrder) verdicts[to_text(verdict)] = result.count(verdict);
  Json examples = Json::object();
  for (const auto& [verdict, example] : result.examples) examples[to_text(verdict)] = example;
  const auto pass_members = [&](const PassTally& pass) -> Json {
    return {{"name", pass.name},           {"runs", pass.runs},           {"changed", pass.changed},
            {"respelled", pass.respelled}, {"undecided", pass.undecided}, {"findings", findings_of(result, pass.name)}};
  };
  const auto need_members = [](const UnmetNeed& unmet) -> Json {
    return {{"pass", unmet.pass},
            {"need", unmet.need},
            {"cases", unmet.cases},
            {"failures", unmet.failures},
            {"example", unmet.example}};
  };
  const auto problem_members = [](const Problem& problem) -> Json {
    return {{"kind", problem.kind}, {"pass", problem.pass}, {"detail", problem.detail}};
  };
  Json members{{"seed", record.seed},
               {"cases", result.cases},
               {"seconds", result.seconds},
               {"verdicts", verdicts},
               {"untouched", result.untouched},
               {"examples", examples},
               {"elements", result.elements},
               {"decided", result.decided},
               {"doubts", result.doubts},
               {"checked", result.checked},
               {"problems", objects(all_problems(record), problem_members)},
               {"passes", objects(result.passes, pass_members)},
               {"unmet_needs", objects(result.unmet_needs, need_members)},
               {"findings", findings_json(record, Standing::New)}};
  if (record.is_gate) {
    members.update({{"known", findings_json(record, Standing::Known)},
                    {"old", findings_json(record, Standing::Old)},
                    {"fixed", record.fixed},
                    {"notes", record.notes}});
  }
  return members;
}

std::string progress_text(const CampaignResult& so_far) {
  const size_t saved =
      so_far.findings.size() - std::ranges::count(so_far.findings, Standing::Known, &Finding::standing);
  return fmt::format("{:.0f} s, {}, {:.0f} a second, {}", so_far.seconds, counted(so_far.cases, "case"),
                     static_cast<double>(so_far.cases) / so_far.seconds, counted(saved, "finding"));
}

}  // namespace irvet
