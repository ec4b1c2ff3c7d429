#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "driver/catalog.h"
#include "driver/findings/finding.h"
#include "generators/generator.h"

namespace irvet {

struct CampaignResult;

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
  /// Called now and then with the figures so far.
  std::function<void(const CampaignResult&)> on_progress;
};

struct PassTally {
  std::string name;
  int64_t runs = 0;
  /// Runs that did more than rename or reorder.
  int64_t changed = 0;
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

  int64_t count(Verdict verdict) const { return verdicts[static_cast<size_t>(verdict)]; }
};

/// Generates, judges, blames and shrinks, in forked processes, so that no pass can end the run. Case `i` depends only
/// on the seed, `i`, and what earlier rounds learned. SIGINT and SIGTERM end it early, with what it has found.
/// Throws InputError if a pipeline's needs cannot be met.
CampaignResult run_campaign(Catalog& catalog, const Suite& suite, const CampaignOptions& options);

}  // namespace irvet
