#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "driver/campaign/campaign.h"
#include "driver/campaign/seed.h"

// What the campaign and its job processes tell each other.
namespace irvet {

/// One case to make and judge.
struct Task {
  int64_t index = 0;
  Strings pipeline;
  /// Whether the passes each run alone on the program, to learn which of them it fires.
  bool is_survey = false;
  /// Whether the pattern is planted as it is written, so that a first try shows whether it fires.
  bool is_plain = false;
  /// The position of the model, or of the pattern, or -1 for random operators.
  int source = -1;
  /// The number of the seed to mutate in place of a source, or -1, and that seed's program.
  int64_t parent = -1;
  std::string seed_program;
  /// A seed's, to stay near. There is at most one.
  std::vector<Spelling> spelling;
  /// The pipelines for which seeds are sought, each by its first pass.
  Strings scouted;
  /// Whether the passes' code is watched too.
  bool is_traced = false;
  /// Whether a foreign pass that fires is run again, for `deterministic`.
  bool reruns = true;
  /// How many times the pattern is planted.
  int copies = 1;
  // As in Recipe.
  bool is_medley = false;
  std::string hint;
  std::set<Feature> avoided;
  std::vector<double> numbers;
  /// If the family draws the program itself, the pass to aim it at. `seed_program` is then its parent's source.
  std::string drawn_for;
};

/// A violation, shrunk just far enough to guess its cause.
struct Hit {
  /// Its marks are mostly chance.
  BugKey cause;
  std::string case_text;
  OriginalSize original;
  /// How it failed, for a report if it never fails again.
  std::string property;
  std::string detail;
  int64_t case_index = 0;
  // As in Triage::Origin.
  std::string model;
  bool is_given = false;
  std::string held_on;
  /// Whether its whole case fails alike on the base.
  bool is_old = false;
  /// Keys at which shrinking may stop, since they have their findings.
  std::set<BugKey> seen;
};

/// What a hit was shrunk to. It has no finding if its key was among those seen, or if it is refuted.
struct Resolved {
  BugKey key;
  std::optional<Finding> finding;
  /// Only a rehearsal shows it.
  bool is_refuted = false;
};

/// What one pipeline did with a case's program.
struct Attempt {
  Strings pipeline;
  bool changed = false;
  bool violated = false;
};

struct TaskResult {
  int64_t index = 0;
  Verdict verdict = Verdict::Proved;
  /// Why it was not decided.
  std::string detail;
  std::vector<PassRun> runs;
  std::vector<Attempt> attempts;
  std::vector<Hit> hits;
  std::vector<Seed> seeds;
  int64_t elements = 0;
  int64_t decided = 0;
  std::vector<UnmetNeed> unmet_needs;
  std::map<std::string, std::string> witnesses;
  /// Each with its pipeline.
  std::vector<std::pair<Strings, HeldCase>> held;
  std::set<std::string> doubts;
  PropertySet checked;
  /// Why irvet failed, if it did so after it had seen a violation.
  std::string lost_violation;
};

/// Cases to run, or else hits to resolve.
struct Request {
  std::vector<Task> tasks;
  std::vector<Hit> to_resolve;
  /// A job died on this work before, so passes are tried in a child first.
  bool isolate = false;
  /// Of the hit, among those that the campaign has handed out. The job has no use for it.
  int64_t number = 0;
};

struct Reply {
  /// Tasks that were not begun in time have none.
  std::vector<TaskResult> results;
  std::vector<Resolved> resolved;
  /// Crashes that do not repeat. They are apart from the results, so that they steer nothing.
  std::vector<Hit> lost;
};

std::string encode(const Request& request);
std::string encode(const Reply& reply);
Request decode_request(std::string_view bytes);
Reply decode_reply(std::string_view bytes);

}  // namespace irvet
