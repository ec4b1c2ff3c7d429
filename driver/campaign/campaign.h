#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/campaign/aims.h"
#include "driver/campaign/held_cases.h"
#include "driver/campaign/precedent.h"
#include "driver/catalog.h"
#include "driver/findings/finding.h"
#include "generators/generator.h"

namespace irvet {

struct CampaignResult;

/// The part of a campaign that one machine runs: every `count`th case, from case `number - 1`.
struct Shard {
  int number = 1;
  int count = 1;
};

struct CampaignOptions {
  uint64_t seed = 0;
  /// It stops at whichever comes first. With neither, it runs each model once for each pipeline.
  std::optional<int64_t> cases;
  /// Wall time, shrinking included.
  std::optional<double> seconds;
  /// About so many operators in each program. 0 for the default mix.
  int ops = 0;
  /// Processes. They change the time and nothing else.
  int jobs = 1;
  TestOptions test;
  /// If there are any, these are tested in place of generated programs.
  std::vector<Case> models;
  /// For generated inputs of those models.
  SizeMap sizes;
  /// Planted as well as the standard ones.
  std::vector<Pattern> patterns;
  /// Whether to draw no more cases once one has failed.
  bool stop_at_first = false;
  /// Called now and then with a copy of the figures and findings so far.
  std::function<void(CampaignResult&)> on_progress;
  /// `cases` counts those of all shards.
  Shard shard;
  /// Whether to plant only `patterns`.
  bool own_patterns_only = false;
  /// Whether to keep generated cases on which each pass fires and holds, and its least one as a witness.
  bool keeps_held_cases = false;
  /// If it is set, jobs hand each request to it, to be answered by a `serve_campaign` elsewhere.
  std::function<std::string(const std::string&)> remote;
  /// Whether every case is a survey, and no aim is taken as known.
  bool only_surveys = false;
  /// The paths of `models`, for reports.
  Strings model_names;
  /// Whether some of `patterns` are cut from a user's models.
  bool mutates_models = false;
  /// A gate's. With one, there is a finding for each key, and not only for each cause.
  const Precedent* precedent = nullptr;
  /// Whether violations are only counted.
  bool ignores_violations = false;
  /// If it is set, no more cases are drawn after so many violations in a row have had no key of their own.
  std::optional<int64_t> most_repeats;
  /// How many of `patterns`, from the first, a user gave. Those and the registry's get most of the cases.
  size_t given_patterns = 0;
  /// The only one of the family's editions to generate, or 0 for any.
  int edition = 0;
  /// Whether to start with no stored aims, as for a pass that irvet has never seen.
  bool ignores_aims = false;
  /// A family's own programs to start from. They are to it what `patterns` are to the generator.
  std::vector<Module> own_seeds;
};

struct PassTally {
  std::string name;
  int64_t runs = 0;
  /// Runs that did more than rename or reorder.
  int64_t changed = 0;
  /// Runs that changed the program or were skipped, and those of them that were not decided.
  int64_t judged = 0;
  int64_t undecided = 0;
  /// Runs that left the program the same, but wrote it otherwise.
  int64_t respelled = 0;

  bool has_fired() const { return changed + respelled > 0; }
};

/// What came of a given model.
struct ModelTally {
  std::string name;
  int64_t cases = 0;
  /// Those that neither held nor were violated; and the last pass and the verdict of the first.
  int64_t undecided = 0;
  std::string pass;
  std::string verdict;
};

/// Numbers of cases, by name.
using CaseCounts = std::map<std::string, int64_t>;

/// Cases that were skipped because the program did not meet a need.
struct UnmetNeed {
  std::string pass;
  std::string need;
  int64_t cases = 1;
  /// Those on which a foreign pass, run all the same, crashed or gave an ill-formed result; and how it first did.
  int64_t failures = 0;
  std::string example;
};

struct CampaignResult {
  int64_t cases = 0;
  double seconds = 0;
  /// By Verdict.
  std::array<int64_t, 6> verdicts{};
  std::vector<PassTally> passes;
  /// In the order of their first cases.
  std::vector<Finding> findings;
  /// The output elements that were compared, and those of them that were decided.
  int64_t elements = 0;
  int64_t decided = 0;
  /// For each verdict but the good and the violated, its first case and why.
  std::map<Verdict, std::string> examples;
  std::vector<UnmetNeed> unmet_needs;
  /// By pass: the text of a case file.
  std::map<std::string, std::string> witnesses;
  bool interrupted = false;
  Aims aims;
  std::vector<ModelTally> models;
  /// The cases in which each doubt kept a difference from convicting, and those in which each property was checked.
  CaseCounts doubts;
  CaseCounts checked;
  /// Violations that irvet failed to make a finding of.
  int64_t lost_violations = 0;
  /// By pipeline.
  std::map<Strings, HeldCases> held;
  /// By pipeline and given model: whether every case held.
  std::map<std::pair<Strings, std::string>, bool> held_on_models;
  /// By name, each setting that decides which cases are run and how they are judged.
  std::map<std::string, std::string> settings;
  /// The proved cases in which no pass did anything.
  int64_t untouched = 0;

  int64_t count(Verdict verdict) const { return verdicts[static_cast<size_t>(verdict)]; }
  PassTally& tally(const std::string& pass);
  void add(const UnmetNeed& unmet);
  void add(const ModelTally& model);
  /// Keeps the first finding of each key.
  void add(Finding finding);
  /// Takes in another campaign's figures and findings.
  void add(const CampaignResult& other);
};

/// Generates, judges, blames and shrinks, in forked processes, so that no pass can end the run. Case `i` depends only
/// on the seed, `i`, and what earlier rounds learned. SIGINT, SIGTERM and SIGHUP end it early, with what it has found.
/// Throws InputError if a pipeline's needs cannot be met.
CampaignResult run_campaign(Catalog& catalog, const Suite& suite, const CampaignOptions& options);

/// Is a job of a campaign that runs elsewhere with the same arguments. Requests come on the socket.
[[noreturn]] void serve_campaign(int socket, Catalog& catalog, const Suite& suite, const CampaignOptions& options);

}  // namespace irvet
