#include <algorithm>

#include "driver/reports/record.h"
#include "verifier/support/strings.h"

// The one rule for how a run ends.
namespace irvet {
namespace {

/// One case that is left open would decide a share of fewer, so such passes are taken together.
constexpr int64_t kFewestForAShare = 4;

void add_undecided_passes(const RunRecord& record, std::vector<Problem>& problems) {
  const auto check = [&](const PassTally& pass, const std::string& who) {
    const int64_t decided = pass.judged - pass.undecided;
    if (static_cast<double>(decided) >= record.min_decided * static_cast<double>(pass.judged)) return;
    problems.push_back({"undecided", pass.name,
                        fmt::format("only {} of the {} cases that {} changed or refused were decided, and the least "
                                    "share that counts is {}",
                                    decided, pass.judged, who, record.min_decided)});
  };
  PassTally seldom;
  Strings names;
  for (const PassTally& pass : record.result.passes) {
    // A pass that never fires still meets the programs that its target cannot load, so all its runs count.
    const auto taken = static_cast<double>(pass.runs - pass.undecided);
    if (!pass.has_fired() && taken >= record.min_decided * static_cast<double>(pass.runs)) continue;
    if (pass.judged >= kFewestForAShare) {
      check(pass, "it");
    } else if (pass.judged > 0) {
      names.push_back(pass.name);
      seldom.judged += pass.judged;
      seldom.undecided += pass.undecided;
    }
  }
  if (names.size() == 1) seldom.name = names.front();
  check(seldom, names.size() == 1 ? "it" : join(names, ", "));
}

void add_undecided_models(const CampaignResult& result, std::vector<Problem>& problems) {
  for (const ModelTally& model : result.models) {
    if (model.cases == 0) {
      problems.push_back({"undecided", "", fmt::format("the run ended before it came to {}", model.name)});
    } else if (model.undecided > 0) {
      problems.push_back({"undecided", model.pass,
                          fmt::format("{} was not decided in {} of its {} cases; the first verdict was {}", model.name,
                                      model.undecided, model.cases, model.verdict)});
    }
  }
}

void add_idle_passes(const RunRecord& record, std::vector<Problem>& problems) {
  const CampaignResult& result = record.result;
  for (const Listed& listed : record.listed) {
    const auto has_fired = [&](const std::string& name) {
      const auto tally = std::ranges::find(result.passes, name, &PassTally::name);
      return (tally != result.passes.end() && tally->has_fired()) || findings_of(result, name) > 0;
    };
    if (std::ranges::any_of(listed.passes, has_fired)) continue;
    problems.push_back({"idle", listed.name, "it is listed, but it changed no program, so nothing is known of it"});
  }
}

}  // namespace

std::vector<Problem> all_problems(const RunRecord& record) {
  std::vector<Problem> problems = record.problems;
  const CampaignResult& result = record.result;
  if (record.is_gate && result.interrupted) problems.push_back({"interrupted", "", "the run was cut short"});
  if (result.lost_violations > 0) {
    problems.push_back(
        {"undecided", "",
         fmt::format("irvet saw {} violations that it then failed to make findings of", result.lost_violations)});
  }
  // One shard sees too few of the cases.
  if (record.shard.count > 1) return problems;
  add_undecided_models(result, problems);
  if (result.models.empty()) add_undecided_passes(record, problems);
  add_idle_passes(record, problems);
  return problems;
}

ExitCode exit_code(const RunRecord& record) {
  const CampaignResult& result = record.result;
  const std::vector<Problem> problems = all_problems(record);
  if (!findings_with(record, Standing::New).empty() || std::ranges::count(problems, "witness", &Problem::kind) > 0)
    return ExitCode::Violated;
  // A case that no pass changed is proved, but says nothing of the passes.
  const bool any_decided = std::ranges::any_of(
      result.passes, [](const PassTally& pass) { return pass.has_fired() && pass.judged > pass.undecided; });
  const int64_t open =
      result.count(Verdict::Inconclusive) + result.count(Verdict::Skipped) + result.count(Verdict::ToolError);
  const bool any_held = result.count(Verdict::Tested) > 0 || (result.count(Verdict::Proved) > 0 && open == 0) ||
                        std::ranges::any_of(result.passes, [](const PassTally& pass) { return pass.respelled > 0; });
  const bool says_something = (any_decided && any_held) || !result.findings.empty();
  return problems.empty() && says_something ? ExitCode::Held : ExitCode::Undecided;
}

}  // namespace irvet
