#include "driver/campaign/planner.h"

#include <algorithm>
#include <numeric>

namespace irvet {
namespace {

/// Shares of the cases.
constexpr double kRandomPrograms = 0.08;
constexpr double kSampledOrders = 0.12;
constexpr double kDefaultPipeline = 0.08;

/// A smaller group is as quickly explored one pass at a time.
constexpr size_t kSmallestSurveyedPool = 4;
constexpr size_t kMostLearnedPerPass = 8;
/// A pass is shy until some pattern is expected to fire it this often.
constexpr double kShyYield = 0.3;

}  // namespace

void Planner::Record::add(const Attempt& attempt, bool hung) {
  // A hang costs as much time as thousands of cases.
  constexpr double kHangCost = 50;
  const double weight = hung ? kHangCost : 1;
  runs += weight;
  changed += attempt.changed || attempt.violated ? weight : 0;
  violated += attempt.violated ? weight : 0;
}

double Planner::Record::yield(double if_untried) const {
  if (runs == 0) return if_untried;
  const double fires = (changed + 0.01) / (runs + 1);
  // The first few violations may be new bugs. After that they are repeats, and each takes many runs to recognise.
  const double repeats = std::max(0.0, violated - 5) / (changed + 1);
  return fires / (1 + 20 * repeats);
}

Planner::Planner(Catalog& catalog, const Suite& suite, const CampaignOptions& options)
    : catalog_(catalog), suite_(suite), options_(options), survey_order_(source_count()) {
  for (const Strings& pipeline : suite.pipelines) {
    arm_of_[pipeline] = arms_.size();
    arms_.push_back({pipeline});
  }
  std::iota(survey_order_.begin(), survey_order_.end(), 0);
  Random(options.seed).shuffle(survey_order_);
}

void Planner::weigh() {
  // Surveys try every pattern on every pass, so there a pair that is still untried is not worth a case of its own.
  const double if_untried = suite_.pool.size() >= kSmallestSurveyedPool ? 0.002 : 0.3;
  arm_weights_.clear();
  shy_passes_.clear();
  for (Arm& arm : arms_) {
    arm.by_source.resize(source_count());
    arm.source_weights.clear();
    for (const Record& record : arm.by_source) arm.source_weights.push_back(record.yield(if_untried));
    const double best = std::ranges::max(arm.source_weights);
    const double repeats = arm.total.violated / (arm.total.runs + 20);
    arm_weights_.push_back(std::clamp(4 * best, 0.05, 1.0) / (1 + 10 * repeats));
    const bool is_shy =
        best < kShyYield && arm.total.violated == 0 && arm.learned_patterns.size() < kMostLearnedPerPass;
    if (is_shy && arm.pipeline.size() == 1 && surveys_ >= (if_untried < kShyYield ? survey_order_.size() : 0)) {
      shy_passes_.push_back(arm.pipeline.front());
    }
  }
  if (!suite_.pool.empty() && arms_.size() > suite_.pool.size()) {
    const double others = std::accumulate(arm_weights_.begin(), arm_weights_.end() - 1, 0.0);
    arm_weights_.back() = std::max(arm_weights_.back(), others * kDefaultPipeline * arm_weights_.back());
  }
}

/// Often at first, until each pattern has been surveyed twice. Then about as many runs go to surveys as to the rest.
bool Planner::surveys_next(Random& random) const {
  if (suite_.pool.size() < kSmallestSurveyedPool) return false;
  return random.chance(surveys_ < 2 * survey_order_.size() ? 0.25 : 0.5 / static_cast<double>(suite_.pool.size()));
}

/// The lead pass among others, mostly ones that fire on the same pattern, in an order that meets their needs.
Strings Planner::sample_order(Random& random, const Strings& lead, size_t source) {
  std::vector<double> weights;
  for (const std::string& name : suite_.pool)
    weights.push_back(0.02 + arms_[arm_of_.at({name})].source_weights[source]);
  Strings pipeline = lead;
  if (random.chance(0.15)) {
    pipeline.push_back(lead.front());
  } else {
    for (int64_t more = random.between(1, 3); more > 0; --more)
      pipeline.push_back(suite_.pool[random.weighted(weights)]);
  }
  random.shuffle(pipeline);
  return check_order(catalog_.find(pipeline)) ? lead : pipeline;
}

/// Each model goes through each pipeline in turn. After that, every other case is a sampled order.
Task Planner::plan_model(Random& random, int64_t index) {
  const size_t pair = index % (options_.models.size() * arms_.size());
  Task task{index, arms_[pair % arms_.size()].pipeline, static_cast<int>(pair / arms_.size())};
  const bool is_repeat = static_cast<size_t>(index) != pair;
  if (is_repeat && pair % arms_.size() < suite_.pool.size() && random.chance(0.5))
    task.pipeline = sample_order(random, task.pipeline, 0);
  return task;
}

Task Planner::plan_generated(Random& random, int64_t index) {
  Task task{index};
  size_t source = 0;
  if (surveys_next(random)) {
    const size_t next = survey_order_[surveys_++ % survey_order_.size()];
    source = random.chance(kRandomPrograms) ? 0 : next;
    task.shy_passes = shy_passes_;
  } else {
    const size_t chosen = random.weighted(arm_weights_);
    const Arm& arm = arms_[chosen];
    source = random.chance(kRandomPrograms) ? 0 : random.weighted(arm.source_weights);
    const bool samples = chosen < suite_.pool.size() && random.chance(kSampledOrders);
    task.pipeline = samples ? sample_order(random, arm.pipeline, source) : arm.pipeline;
    if (std::ranges::count(shy_passes_, arm.pipeline.front()) > 0) task.shy_passes = {arm.pipeline.front()};
  }
  task.source = static_cast<int>(source) - 1;
  if (source > options_.patterns.size()) {
    task.learned_pattern = learned_patterns_[source - 1 - options_.patterns.size()];
    task.shy_passes.clear();
  }
  return task;
}

std::vector<Task> Planner::plan(int64_t count) {
  weigh();
  std::vector<Task> tasks;
  for (; count > 0; --count, ++planned_) {
    Random random(hash_combine(~options_.seed, planned_));
    tasks.push_back(options_.models.empty() ? plan_generated(random, planned_) : plan_model(random, planned_));
  }
  return tasks;
}

void Planner::learn(const Task& task, const TaskResult& result) {
  if (!options_.models.empty()) return;
  const bool hung = std::ranges::count(result.hits, "terminates", &Hit::property) > 0;
  for (const Attempt& attempt : result.attempts) {
    const auto found = arm_of_.find(attempt.pipeline);
    if (found == arm_of_.end()) continue;
    Arm& arm = arms_[found->second];
    arm.total.add(attempt, hung && attempt.violated);
    arm.by_source[task.source + 1].add(attempt, hung && attempt.violated);
  }
  for (const auto& [pass, text] : result.learned) {
    Arm& arm = arms_[arm_of_.at({pass})];
    if (arm.learned_patterns.size() >= kMostLearnedPerPass || !arm.learned_patterns.insert(text).second) continue;
    learned_patterns_.push_back(text);
    arm.by_source.resize(source_count());
    arm.by_source.back() = {.runs = 1, .changed = 1};
  }
}

}  // namespace irvet
