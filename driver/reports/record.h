#pragma once

#include <string>
#include <vector>

#include "driver/campaign/campaign.h"
#include "driver/exit_code.h"

namespace irvet {

/// Something other than a finding that fails the gate.
struct Problem {
  /// `witness`, `undecided` or `interrupted`.
  std::string kind;
  /// The pass, if it is about one.
  std::string pass;
  std::string detail;
};

/// All that a run has to say. Every report is made of it, and `irvet merge` joins those of shards.
struct RunRecord {
  uint64_t seed = 0;
  Shard shard;
  /// The PASSES of each campaign, so that only shards of one run are joined.
  Strings subjects;
  CampaignResult result;
  bool is_gate = false;
  /// The gate's floor for the share of each pass's cases that is decided.
  double min_decided = 0;
  /// Those that do not follow from the figures.
  std::vector<Problem> problems;
  /// The ids of the baseline's entries that no longer fail.
  Strings fixed;
};

std::vector<const Finding*> findings_with(const RunRecord& record, Standing standing);
/// With those that follow from the figures.
std::vector<Problem> all_problems(const RunRecord& record);
ExitCode exit_code(const RunRecord& record);

/// Saves the folder of each finding but the known ones, and the record itself if it is a shard's. Throws InputError.
void save_run(RunRecord& record, const std::string& out_folder);

/// Joins what all the shards of one run saved in these folders. Throws InputError if one is missing or is of another.
RunRecord merge_shards(const Strings& folders);

/// `run.json`, in record_file.cpp. Reading throws InputError.
std::string to_json(const RunRecord& record);
RunRecord read_record(const std::string& path);

/// What another build of irvet printed for `replay --json` of one finding.
struct Replayed {
  std::string verdict;
  std::string property;
  Strings passes;
};
std::optional<Replayed> read_replay(const std::string& json);

}  // namespace irvet
