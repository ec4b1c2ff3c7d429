#pragma once

#include <string>
#include <vector>

#include "driver/campaign/campaign.h"
#include "driver/exit_code.h"

namespace irvet {

inline constexpr double kDefaultMinDecided = 0.5;

/// Something other than a finding that keeps a run from exiting 0.
struct Problem {
  /// `witness`, `undecided`, `idle` or `interrupted`.
  std::string kind;
  /// The pass, if it is about one.
  std::string pass;
  std::string detail;
};

/// A name that the user listed, with the passes that it stands for. One of them must fire.
struct Listed {
  std::string name;
  Strings passes;
};

/// All that a run has to say. Every report is made of it, and `irvet merge` joins those of shards.
struct RunRecord {
  uint64_t seed = 0;
  Shard shard;
  /// The PASSES of each campaign, so that only shards of one run are joined.
  Strings subjects;
  CampaignResult result;
  bool is_gate = false;
  /// The least share that must be decided of the cases that each pass changed or refused.
  double min_decided = kDefaultMinDecided;
  /// Those that do not follow from the figures.
  std::vector<Problem> problems;
  /// The ids of the baseline's entries that no longer fail.
  Strings fixed;
  std::vector<Listed> listed;
  /// What the user should know, though it fails nothing.
  Strings notes;
  /// The path of the gate's irvet.toml.
  std::string config;
};

std::vector<const Finding*> findings_with(const RunRecord& record, Standing standing);
int64_t findings_of(const CampaignResult& result, const std::string& pass);

/// With those that follow from the figures.
std::vector<Problem> all_problems(const RunRecord& record);
/// 1 for a new finding. 3 for a problem, or if no pass did anything that was decided. Every kind of run ends by this.
ExitCode exit_code(const RunRecord& record);

inline constexpr const char* kRecordFile = "run.json";

/// A shard's record, in record_file.cpp. Reading throws InputError.
std::string to_json(const RunRecord& record);
RunRecord read_record(const std::string& path);

/// What another build of irvet printed for `replay --json` of one finding.
struct Replayed {
  std::string verdict;
  std::string property;
  Strings passes;
  std::optional<Symptom> symptom;
};
std::optional<Replayed> read_replay(const std::string& text);

}  // namespace irvet
