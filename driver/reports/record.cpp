#include "driver/reports/record.h"

#include <algorithm>
#include <filesystem>

#include "verifier/support/files.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kRecordFile = "run.json";
/// A share of fewer cases says too little.
constexpr int64_t kFewestForAShare = 20;

RunRecord read_shard(const std::string& folder) {
  const fs::path path = fs::path(folder) / kRecordFile;
  if (!fs::exists(path))
    throw InputError("{} has no {}; it must be the --out of a run with --shard", folder, kRecordFile);
  RunRecord record = read_record(path);
  for (Finding& finding : record.result.findings) {
    if (std::exchange(finding.path, "").empty()) continue;
    const fs::path own = fs::path(folder) / finding.id();
    for (const auto& entry : fs::recursive_directory_iterator(own)) {
      if (entry.is_regular_file()) finding.files[fs::relative(entry.path(), own)] = read_file(entry.path());
    }
  }
  return record;
}

}  // namespace

std::vector<const Finding*> findings_with(const RunRecord& record, Standing standing) {
  std::vector<const Finding*> found;
  for (const Finding& finding : record.result.findings) {
    if (finding.standing == standing) found.push_back(&finding);
  }
  return found;
}

std::vector<Problem> all_problems(const RunRecord& record) {
  std::vector<Problem> problems = record.problems;
  if (!record.is_gate) return problems;
  if (record.result.interrupted) problems.push_back({"interrupted", "", "the run was cut short"});
  // One shard sees too few of each pass's cases.
  for (const PassTally& pass : record.shard.count == 1 ? record.result.passes : std::vector<PassTally>()) {
    const int64_t decided = pass.judged - pass.undecided;
    if (pass.judged < kFewestForAShare ||
        static_cast<double>(decided) >= record.min_decided * static_cast<double>(pass.judged))
      continue;
    problems.push_back(
        {"undecided", pass.name,
         fmt::format("only {} of the {} cases that it changed or refused were decided, and min_decided is {}", decided,
                     pass.judged, record.min_decided)});
  }
  return problems;
}

ExitCode exit_code(const RunRecord& record) {
  const CampaignResult& result = record.result;
  const std::vector<Problem> problems = all_problems(record);
  if (!findings_with(record, Standing::New).empty() || std::ranges::count(problems, "witness", &Problem::kind) > 0)
    return ExitCode::Violated;
  const bool any_changed = std::ranges::any_of(result.passes, [](const PassTally& pass) { return pass.changed > 0; });
  // A case that no pass changed is proved, but says nothing of the passes.
  const int64_t open =
      result.count(Verdict::Inconclusive) + result.count(Verdict::Skipped) + result.count(Verdict::ToolError);
  const bool any_decided = result.count(Verdict::Tested) > 0 || (result.count(Verdict::Proved) > 0 && open == 0);
  if (problems.empty() && ((any_changed && any_decided) || !result.findings.empty())) return ExitCode::Held;
  return result.count(Verdict::ToolError) > 0 && !any_decided ? ExitCode::ToolFailed : ExitCode::Undecided;
}

void save_run(RunRecord& record, const std::string& out_folder) {
  for (Finding& finding : record.result.findings) {
    if (finding.standing != Standing::Known) finding.path = save_finding(finding, out_folder, record.seed);
  }
  if (record.shard.count > 1) write_file(fs::path(out_folder) / kRecordFile, to_json(record));
}

RunRecord merge_shards(const Strings& folders) {
  std::map<int, RunRecord> shards;
  for (const std::string& folder : folders) {
    RunRecord record = read_shard(folder);
    const RunRecord& first = shards.empty() ? record : shards.begin()->second;
    if (std::tie(record.seed, record.subjects, record.shard.count, record.is_gate) !=
        std::tie(first.seed, first.subjects, first.shard.count, first.is_gate)) {
      throw InputError("{} is of another run than {}: shards must have the same passes, seed and count", folder,
                       folders.front());
    }
    const Shard shard = record.shard;
    if (!shards.emplace(shard.number, std::move(record)).second)
      throw InputError("{} is shard {}/{} again", folder, shard.number, shard.count);
  }

  RunRecord whole = shards.begin()->second;
  for (int number = 1; number <= whole.shard.count; ++number) {
    if (!shards.contains(number)) throw InputError("shard {}/{} is missing", number, whole.shard.count);
  }
  whole.shard = {};
  whole.result = {};
  whole.problems.clear();
  std::vector<Finding> findings;
  double seconds = 0;
  for (auto& entry : shards) {
    RunRecord& shard = entry.second;
    std::ranges::move(std::exchange(shard.result.findings, {}), std::back_inserter(findings));
    whole.result.add(shard.result);
    seconds = std::max(seconds, shard.result.seconds);
    whole.problems.insert(whole.problems.end(), shard.problems.begin(), shard.problems.end());
    std::erase_if(whole.fixed, [&](const std::string& id) { return std::ranges::count(shard.fixed, id) == 0; });
  }
  whole.result.seconds = seconds;
  whole.result.add(std::move(findings));
  return whole;
}

}  // namespace irvet
