#include "driver/campaign/own_planner.h"

#include <algorithm>
#include <cmath>

#include "driver/campaign/features.h"
#include "verifier/support/hash.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

/// Of a pass that takes generated programs too.
double share_beside_patterns(double share, const CampaignOptions& options) {
  const bool has_patterns = options.own_patterns_only ? !options.patterns.empty() : options.given_patterns > 0;
  if (options.own_seeds.empty()) return options.own_patterns_only ? 0 : has_patterns ? share / 4 : share;
  return has_patterns ? share / 2 : 1;
}

}  // namespace

OwnPlanner::OwnPlanner(Catalog& catalog, const Suite& suite, const CampaignOptions& options)
    : options_(options), rest_(suite) {
  if (!options.models.empty()) return;
  for (const Strings& pipeline : suite.pipelines) {
    Arm arm{pipeline};
    for (const PassPtr& pass : catalog.find(pipeline)) {
      if (pass->info().own_share > 0) arm.aimed_at.push_back(pass->name());
      arm.share = std::max(arm.share, pass->info().own_share);
      arm.cost = std::max(arm.cost, pass->info().cost);
    }
    if (arm.aimed_at.empty()) continue;
    for (const std::string& name : pipeline) {
      if (catalog.target_of(name) != catalog.target_of(arm.aimed_at.front()))
        throw InputError("{} cannot be in one pipeline with {}, which is of another target", arm.aimed_at.front(),
                         name);
    }
    if (arm.share < 1) arm.share = share_beside_patterns(arm.share, options);
    least_batch_ = catalog.target_of(arm.aimed_at.front())->own_programs()->cases_at_once();
    arm_of_[pipeline] = arms_.size();
    arms_.push_back(std::move(arm));
  }
  const auto takes_only_own = [&](const std::string& name) { return catalog.find(name)->info().own_share >= 1; };
  std::erase_if(rest_.pool, takes_only_own);
  std::erase_if(rest_.pipelines, [&](const Strings& names) { return std::ranges::any_of(names, takes_only_own); });
  if (!rest_.pipelines.empty()) return;
  if (options.given_patterns > 0) {
    throw InputError("{} takes no patterns in irvet's IR; give --mutate programs of its own kind",
                     suite.pipelines.front().front());
  }
  rest_ = {{suite.pipelines.front()}};
}

/// Each pass that fires gets about the same time. One bug suggests another, but most violations are repeats.
double OwnPlanner::Arm::weight() const {
  constexpr double kFreeRuns = 12;
  const double firing = std::clamp(4 * (fired + 2) / (runs + kFreeRuns), 0.01, 1.0);
  const double promise = 1 + static_cast<double>(std::min<size_t>(bugs.size(), 4)) / 4;
  return firing * promise / cost / (1 + 10 * violated / (runs + kFreeRuns));
}

std::string OwnPlanner::parent_for(const Arm& arm, Random& random) const {
  constexpr double kOfGivenSeeds = 0.4;
  if (!options_.own_seeds.empty() && (options_.own_patterns_only || random.chance(kOfGivenSeeds)))
    return random.pick(options_.own_seeds).source()->bytes.copy();
  // A few parents are soon exhausted, unless little else fires.
  const double rate = (arm.fresh_fired + 1) / (arm.fresh_runs + 2);
  const double mutants = std::min(0.8 - 0.4 * rate, static_cast<double>(arm.parents.size()) * (0.5 - 0.45 * rate));
  return random.chance(mutants) ? random.pick(arm.parents) : "";
}

std::vector<Task> OwnPlanner::take_share(std::vector<Task> tasks) {
  constexpr double kRerunShare = 0.01;
  constexpr int64_t kRunOfOnePass = 16;
  constexpr double kShareOfTheWhole = 0.03;
  if (arms_.empty()) return tasks;
  std::vector<double> weights;
  weights.reserve(arms_.size());
  for (const Arm& arm : arms_) weights.push_back(arm.weight());
  if (arms_.size() > 1 && arms_.back().pipeline.size() > 1) {
    double time = 0;
    for (size_t i = 0; i < arms_.size(); ++i) time += weights[i] * arms_[i].cost;
    weights.back() = kShareOfTheWhole * time / arms_.back().cost / std::sqrt(arms_.back().pipeline.size());
  }
  for (Task& task : tasks) {
    Random random(hash_combine(hash_combine(options_.seed, arms_.size()), task.index));
    // Each is tried once before any is tried again.
    const bool is_first = arms_.size() > 1 && taken_ < arms_.size();
    // A tool that takes many programs at once runs those of one pass most cheaply.
    Random of_the_run(hash_combine(options_.seed, ~(task.index / kRunOfOnePass)));
    const Arm& arm = arms_[is_first ? taken_ : (least_batch_ > 1 ? of_the_run : random).weighted(weights)];
    if (!is_first && !random.chance(arm.share)) continue;
    ++taken_;
    task = {.index = task.index,
            .pipeline = arm.pipeline,
            .seed_program = parent_for(arm, random),
            .reruns = random.chance(kRerunShare) || (arms_.size() == 1 && arm.fired == 0),
            .drawn_for = random.pick(arm.aimed_at)};
  }
  return tasks;
}

void OwnPlanner::Arm::offer(const Seed& seed, uint64_t lot) {
  constexpr size_t kMostParents = 256;
  const size_t known = features.size();
  features.insert(seed.features.begin(), seed.features.end());
  if (features.size() == known) return;
  (parents.size() < kMostParents ? parents.emplace_back() : parents[lot % kMostParents]) = seed.program;
}

bool OwnPlanner::learn(const Task& task, const TaskResult& result) {
  if (task.drawn_for.empty()) return false;
  Arm& arm = arms_[arm_of_.at(task.pipeline)];
  const bool is_violated = result.verdict == Verdict::Violated;
  const double fired = is_violated || std::ranges::any_of(result.attempts, &Attempt::changed) ? 1 : 0;
  ++arm.runs;
  arm.fired += fired;
  // A violation that must be shrunk before its cause is known costs as much as a dozen cases, and a hang far more.
  const bool was_shrunk = !result.hits.empty() && !result.hits.front().cause.ops.empty();
  const bool has_hung = !result.hits.empty() && result.hits.front().property == Property::kTerminates;
  arm.violated += !is_violated ? 0 : has_hung ? 100 : was_shrunk ? 1 : 0.2;
  if (task.seed_program.empty()) {
    ++arm.fresh_runs;
    arm.fresh_fired += fired;
  }
  for (const Hit& hit : result.hits) arm.bugs.insert({hit.cause.passes, hit.cause.symptom});
  for (const Seed& seed : result.seeds) arm.offer(seed, hash_combine(options_.seed, task.index));
  return true;
}

Seed own_seed(const PipelineOutcome& outcome, const Module& program, const Strings& pipeline) {
  const std::set<uint64_t> features = own_features(program, outcome.after.value_or(program));
  return {.pipeline = pipeline,
          .program = program.source()->bytes.copy(),
          .fires = true,
          .features = {features.begin(), features.end()}};
}

}  // namespace irvet
