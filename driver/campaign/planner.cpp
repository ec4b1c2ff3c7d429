#include "driver/campaign/planner.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "verifier/ir/analysis.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// Shares of the cases.
constexpr double kRandomPrograms = 0.08;
constexpr double kHintedByCode = 0.15;
constexpr double kSampledOrders = 0.12;
constexpr double kDefaultPipeline = 0.2;
constexpr double kSuspects = 0.4;
constexpr double kSuspectsOnceFired = 0.1;
constexpr double kMutants = 0.35;
constexpr double kMutantsOfAShyPass = 0.65;
constexpr double kMutantsOfNearMisses = 0.15;
constexpr double kNumbersOfCode = 0.3;

/// Most bugs need one pass, and finding the guilty one among many is dear. So in a large group the cases with several
/// passes start at a quarter of their share, and reach all of it at so many cases for each pass.
constexpr size_t kSmallestLargeGroup = 20;
constexpr double kCasesOfAWarmUp = 150;
constexpr double kDearPass = 8;

/// A hang costs as much time as thousands of cases.
constexpr double kHangCost = 50;

/// A second call of a foreign pass costs as much as a case, so after its first firings only a share get one.
constexpr double kAlwaysRerun = 8;
constexpr double kRerunShare = 0.03;

/// A smaller group is as quickly explored one pass at a time.
constexpr size_t kSmallestSurveyedPool = 4;
/// A pass is shy while it fires less often than this.
constexpr double kShyRate = 0.25;
constexpr double kRareViolations = 0.05;
constexpr double kUsualSize = 5;
/// A pass that fires more often than this needs no aiming.
constexpr double kFiresUnaimed = 0.08;

/// A form that the target gets wrong with no pass hides all else in its case, so it is made ever more seldom.
constexpr double kTolerableFailures = 10;
constexpr std::array<std::pair<const char*, Feature>, 3> kForms{
    {{"call", Feature::Calls}, {"if", Feature::Ifs}, {"loop", Feature::Loops}}};

std::string own_name(const std::string& pass) { return pass.substr(pass.rfind(':') + 1); }

/// How many of a program's operators a pass mentions, of how many. Each name counts once.
std::pair<int, int> mentioned_operators(const std::string& pass, const Strings& in_code, const Module& program) {
  std::set<std::string_view> all;
  for_each_binding(program, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Tensor) all.insert(binding.name());
  });
  const std::string name = own_name(pass);
  const auto is_mentioned = [&](std::string_view op) {
    return names_operator(name, op) || std::ranges::count(in_code, op) > 0;
  };
  return {static_cast<int>(std::ranges::count_if(all, is_mentioned)), static_cast<int>(all.size())};
}

/// A few of many operators meet more often than all of them do.
std::string draw_hint(Random& random, const std::string& pass, Strings in_code) {
  if (in_code.empty()) return own_name(pass);
  random.shuffle(in_code);
  in_code.resize(std::min<size_t>(in_code.size(), random.pick({1, 2, 2, 3, 4})));
  return join(in_code, " ");
}

double size_of(const Module& program) {
  double size = 0;
  for_each_binding(program,
                   [&](const Binding& binding) { size += 1 + static_cast<double>(binding.op->attrs.size()) / 3; });
  return size;
}

}  // namespace

bool Planner::Arm::is_shy() const {
  const Tally others{total.runs - mutants.runs, total.changed - mutants.changed};
  return others.firing_rate(has_aim ? 1 : 0) < kShyRate;
}

/// In a group each pass gets few cases, and one that patterns fire well shows its bugs soonest through those.
bool Planner::Arm::wants_seeds() const {
  constexpr double kRunsOfPatternsAlone = 400;
  return is_shy() ? !has_aim || total.runs > kRunsOfPatternsAlone / 4 : total.runs > kRunsOfPatternsAlone;
}

Planner::Planner(Catalog& catalog, const Suite& suite, const CampaignOptions& options)
    : catalog_(catalog), suite_(suite), options_(options), survey_order_(source_count()) {
  for (const Strings& pipeline : suite.pipelines) {
    arm_of_[pipeline] = arms_.size();
    Arm& arm = arms_.emplace_back(Arm{pipeline});
    for (const PassPtr& pass : catalog.find(pipeline)) {
      arm.cost = std::max(arm.cost, pass->info().cost);
      arm.operators_in_code.insert(arm.operators_in_code.end(), pass->info().mentions.begin(),
                                   pass->info().mentions.end());
      arm.is_foreign |= pass->is_foreign();
      const Target* target = catalog.target_of(pass->name());
      arm.is_native = target != nullptr && target->is_native();
    }
    take_aim(arm);
    read_mentions(arm);
    if (!arm.has_aim && arms_.size() <= suite.pool.size()) unknown_passes_.push_back(pipeline.front());
  }
  // Each family's first pattern is surveyed before any family's second.
  std::iota(survey_order_.begin(), survey_order_.end(), 0);
  Random(options.seed).shuffle(survey_order_);
  std::map<std::string, size_t> families;
  family_of_.push_back(0);
  size_of_.push_back(kUsualSize);
  for (const Pattern& pattern : options.patterns) {
    size_of_.push_back(size_of(pattern.program));
    const std::string family = pattern.name.substr(0, pattern.name.find('/'));
    family_of_.push_back(families.try_emplace(family, family_of_.size()).first->second);
  }
  std::vector<size_t> surveyed(source_count());
  std::vector<size_t> turn(source_count());
  for (const size_t source : survey_order_) turn[source] = surveyed[family_of_[source]]++;
  std::ranges::stable_sort(survey_order_, {}, [&](size_t source) { return turn[source]; });
  if (suite.pool.empty() || !arms_.front().is_native || options.only_surveys) return;
  weigh();
  untaught_ = arms_;
  // A pass that no aim knows will not earn a larger share later.
  for (const std::string& pass : unknown_passes_)
    arm_weights_[arm_of_.at({pass})] = std::max(arm_weights_[arm_of_.at({pass})], 1.0);
}

const Planner::Arm& Planner::other_arm(const std::string& pass) const {
  return (untaught_.empty() ? arms_ : untaught_)[arm_of_.at({pass})];
}

void Planner::read_mentions(Arm& arm) const {
  arm.mentions = {0};
  arm.suspicion = {0};
  for (const Pattern& pattern : options_.patterns) {
    const bool has_name = arm.pipeline.size() == 1;
    const auto [mentioned, all] =
        mentioned_operators(has_name ? arm.pipeline.front() : "", arm.operators_in_code, pattern.program);
    arm.mentions.push_back(mentioned);
    arm.suspicion.push_back(std::pow(mentioned * mentioned / std::max<double>(all, 1), 3));
  }
  if (arm.has_aim || std::ranges::max(arm.suspicion) == 0) arm.suspicion.clear();
}

/// An aim counts as a few runs, so a release of the target that behaves otherwise soon overrules it.
void Planner::take_aim(Arm& arm) const {
  constexpr double kSurveysOfAnAim = 200;
  const auto found = standard_aims().find(arm.pipeline.front());
  arm.has_aim =
      arm.pipeline.size() == 1 && found != standard_aims().end() && !options_.only_surveys && !options_.ignores_aims;
  arm.by_source.resize(source_count());
  if (!arm.has_aim) return;
  arm.surveyed = {.runs = kSurveysOfAnAim, .changed = kSurveysOfAnAim * found->second.unaimed_rate};
  for (size_t i = 0; i < options_.patterns.size(); ++i) {
    if (std::ranges::count(found->second.patterns, options_.patterns[i].name) > 0)
      arm.by_source[i + 1] = {.runs = 3, .changed = 2};
  }
}

Aims Planner::aims() const {
  constexpr size_t kMostPatterns = 40;
  Aims aims;
  for (const Arm& arm : std::span(arms_).first(suite_.pool.size())) {
    Aim& aim = aims[arm.pipeline.front()] = {arm.surveyed.firing_rate(0)};
    std::vector<size_t> order(options_.patterns.size());
    std::iota(order.begin(), order.end(), 0);
    std::erase_if(order, [&](size_t i) { return arm.by_source[i + 1].changed == 0; });
    std::ranges::stable_sort(
        order, {}, [&](size_t i) { return -arm.by_source[i + 1].firing_rate(0) / std::sqrt(size_of_[i + 1]); });
    // A chance meeting of the pass with some decoration is no aim.
    std::erase_if(order, [&](size_t i) {
      return arm.by_source[i + 1].firing_rate(0) < std::min(kFiresUnaimed * 2, 50 * aim.unaimed_rate);
    });
    order.resize(std::min(order.size(), kMostPatterns));
    std::ranges::sort(order);
    for (const size_t i : order) aim.patterns.push_back(options_.patterns[i].name);
  }
  return aims;
}

/// A pass that matches many or large patterns has more side conditions to get wrong, and one bug suggests another.
double Planner::breadth_of(const Arm& arm) const {
  if (!arm.is_foreign) return 1;
  double matched = 0;
  for (size_t source = 0; source < source_count(); ++source) matched += arm.sharp_weights[source] * size_of_[source];
  const auto bugs = static_cast<double>(std::min<size_t>(arm.bugs.size(), 3));
  return std::clamp(std::sqrt(matched / 2), 1.0, 3.0) * (1 + bugs / 2);
}

bool Planner::has_surveys() const { return suite_.pool.size() >= kSmallestSurveyedPool; }

/// A pattern's prior is its family's record, and a family's is how often the pass fires unaimed.
void Planner::weigh_sources(Arm& arm) const {
  std::vector<Tally> by_family(source_count());
  for (size_t source = 0; source < source_count(); ++source) {
    by_family[family_of_[source]].runs += arm.by_source[source].runs;
    by_family[family_of_[source]].changed += arm.by_source[source].changed;
  }
  // Where surveys explore, a pass that seldom fires need not try each pattern for itself.
  const bool is_surveyed = (has_surveys() || arm.has_aim) && arm.pipeline.size() == 1 && arm.surveyed.runs > 0;
  const double unaimed = arm.surveyed.firing_rate(0.1);
  const double prior = is_surveyed ? std::min(unaimed, 4 * unaimed * unaimed + 0.001) : 0.05;
  arm.source_weights.clear();
  arm.sharp_weights.clear();
  for (size_t source = 0; source < source_count(); ++source) {
    const int mentions = arm.mentions[source];
    const double hinted = std::max(prior, std::min(0.5, prior * (1 + 4 * mentions * mentions)));
    const double yield = arm.by_source[source].yield(by_family[family_of_[source]].firing_rate(hinted));
    arm.source_weights.push_back(yield);
    arm.sharp_weights.push_back(yield * yield);
  }
}

/// Ten patterns of one family show a pass less than ten families do, and in a large pattern most changes miss what the
/// pass matches.
void Planner::favour_variety(Arm& arm) const {
  std::vector<double> sums(source_count());
  std::vector<double> peaks(source_count());
  for (size_t source = 0; source < source_count(); ++source) {
    sums[family_of_[source]] += arm.sharp_weights[source];
    peaks[family_of_[source]] = std::max(peaks[family_of_[source]], arm.sharp_weights[source]);
  }
  for (size_t source = 0; source < source_count(); ++source) {
    if (arm.sharp_weights[source] == 0) continue;
    const double members = sums[family_of_[source]] / peaks[family_of_[source]];
    arm.sharp_weights[source] *= kUsualSize / std::max(size_of_[source], kUsualSize) / std::sqrt(members);
  }
}

double Planner::warmth() const {
  if (suite_.pool.size() < kSmallestLargeGroup) return 1;
  return std::min(
      1.0, 0.25 + 0.75 * static_cast<double>(planned_) / (kCasesOfAWarmUp * static_cast<double>(suite_.pool.size())));
}

void Planner::weigh() {
  std::vector<double> weights;
  shy_passes_.clear();
  for (Arm& arm : arms_) {
    weigh_sources(arm);
    const double best =
        std::max(std::ranges::max(arm.source_weights), arm.mutants.yield(arm.corpus.has_fired() ? 0.5 : 0));
    const double repeats = arm.total.violated / (arm.total.runs + 20);
    weights.push_back(std::clamp(4 * best, 0.05, 1.0) * breadth_of(arm) / (1 + 10 * repeats) / std::sqrt(arm.cost));
    if (arm.is_foreign) favour_variety(arm);
    if (arm.is_shy() && !options_.only_surveys && arm.pipeline.size() == 1) shy_passes_.push_back(arm.pipeline.front());
  }
  if (!untaught_.empty()) return;
  arm_weights_ = std::move(weights);
}

/// A pass that takes whole layers is slow to run and to shrink, so it waits for the warm-up too.
size_t Planner::draw_arm(Random& random) const {
  std::vector<double> weights = arm_weights_;
  for (size_t i = 0; i < suite_.pool.size(); ++i) weights[i] *= arms_[i].cost > kDearPass ? warmth() : 1;
  if (!suite_.pool.empty() && arms_.size() > suite_.pool.size()) {
    const double others = std::accumulate(weights.begin(), weights.end() - 1, 0.0);
    weights.back() = warmth() * std::max(weights.back(), others * kDefaultPipeline / std::sqrt(arms_.back().cost));
  }
  return random.weighted(weights);
}

/// Often at first, until each pattern has been surveyed, and then ever more seldom. An aim stands for some sweeps.
bool Planner::surveys_next(Random& random) const {
  const size_t sweeps = surveys_ / survey_order_.size() + (unknown_passes_.size() < suite_.pool.size() ? 3 : 0);
  if (options_.only_surveys) return !suite_.pool.empty();
  const double unknown = static_cast<double>(unknown_passes_.size()) / std::max<double>(suite_.pool.size(), 1);
  return has_surveys() && random.chance(is_sweeping() ? 0.4 * std::sqrt(unknown)
                                                      : std::max(0.005, 0.1 / static_cast<double>(sweeps * sweeps)));
}

/// A pass that fires on much of anything is mostly left out: it needs no aiming, and would make every set fire.
Strings Planner::passes_to_survey(Random& random) const {
  const bool with_all = options_.only_surveys || random.chance(0.1);
  Strings passes;
  for (const std::string& name : is_sweeping() ? unknown_passes_ : suite_.pool) {
    const Arm& arm = arms_[arm_of_.at({name})];
    const bool is_aimed = arm.surveyed.changed <= kFiresUnaimed * arm.surveyed.runs + 3;
    if ((with_all || is_aimed) && (arm.cost <= 1 || random.chance(1 / arm.cost))) passes.push_back(name);
  }
  return passes.empty() ? Strings{random.pick(suite_.pool)} : passes;
}

/// The lead pass among others, mostly ones that fire on the same pattern, in an order that meets their needs.
Strings Planner::sample_order(Random& random, const Strings& lead, size_t source) {
  std::vector<double> weights;
  for (const std::string& name : suite_.pool) {
    const Arm& arm = other_arm(name);
    weights.push_back((0.001 + arm.sharp_weights[source]) / arm.cost);
  }
  Strings pipeline = lead;
  if (random.chance(0.15)) {
    pipeline.push_back(lead.front());
  } else {
    for (int64_t more = random.between(1, 3); more > 0; --more)
      pipeline.push_back(suite_.pool[random.weighted(weights)]);
  }
  random.shuffle(pipeline);
  return check_order(catalog_.find(catalog_.prepared(pipeline))) ? lead : pipeline;
}

/// Each model goes through each pipeline in turn. After that, every other case is a sampled order.
Task Planner::plan_model(Random& random, int64_t index) {
  const size_t pair = index % (options_.models.size() * arms_.size());
  Task task{
      .index = index, .pipeline = arms_[pair % arms_.size()].pipeline, .source = static_cast<int>(pair / arms_.size())};
  const bool is_repeat = static_cast<size_t>(index) != pair;
  if (is_repeat && pair % arms_.size() < suite_.pool.size() && random.chance(0.5))
    task.pipeline = sample_order(random, task.pipeline, 0);
  return task;
}

Task Planner::plan_survey(Random& random, int64_t index) {
  Task task{.index = index, .is_survey = true};
  task.is_plain = options_.only_surveys ? random.chance(0.75) : is_sweeping() && options_.ops == 0;
  task.pipeline = passes_to_survey(random);
  const size_t source = random.chance(kRandomPrograms) ? 0 : survey_order_[surveys_++ % survey_order_.size()];
  task.source = static_cast<int>(source) - 1;
  task.scouted = shy_passes_;
  task.reruns = random.chance(kRerunShare);
  return task;
}

std::optional<size_t> Planner::users_source(Random& random, const Arm& arm) const {
  constexpr double kShare = 0.6;
  const size_t count = catalog_.registry().patterns.size() + options_.given_patterns;
  if (count == 0 || options_.own_patterns_only) return std::nullopt;
  const size_t first = 1 + standard_patterns().size();
  // They lose their share if they prove to fire far less than others do.
  const double best = std::ranges::max(std::span(arm.source_weights).subspan(first, count));
  if (!random.chance(kShare * std::min(1.0, 4 * best / std::ranges::max(arm.source_weights)))) return std::nullopt;
  std::vector<double> weights;
  for (size_t source = first; source < first + count; ++source) weights.push_back(1e-6 + arm.sharp_weights[source]);
  return first + random.weighted(weights);
}

size_t Planner::draw_source(Random& random, const Arm& arm) const {
  // A pattern that fails a few times loses its weight, though it may have been only its spelling that was wrong.
  if (!arm.suspicion.empty() && random.chance(arm.corpus.has_fired() ? kSuspectsOnceFired : kSuspects))
    return random.weighted(arm.suspicion);
  // Patterns are no help with a pass that none of them fires, and little with one that fires on most anything.
  const bool is_unreached = arm.total.changed == 0 && !arm.has_aim;
  const bool is_random = random.chance(kRandomPrograms + 0.3 * arm.by_source[0].firing_rate(0) +
                                       (is_unreached ? 0.1 : 0) + (arm.operators_in_code.empty() ? 0 : kHintedByCode));
  return is_random ? 0 : random.weighted(random.chance(0.6) ? arm.sharp_weights : arm.source_weights);
}

double Planner::share_of_mutants(const Arm& arm) {
  if (arm.corpus.size() == 0) return 0;
  if (!arm.corpus.has_fired()) return kMutantsOfNearMisses;
  const double repeats = std::max(0.0, arm.mutants.violated - 5) / (arm.mutants.runs + 20);
  return (arm.is_shy() ? kMutantsOfAShyPass : kMutants) * std::min(1.0, 4 * arm.mutants.firing_rate(1)) /
         (1 + 5 * repeats);
}

/// Cutting out a seed costs a call and watching the code several, so both get rarer as they stop paying.
void Planner::plan_scouting(Random& random, const Arm& arm, Task& task) const {
  constexpr size_t kEnoughSeeds = 48;
  const bool is_alone = suite_.pool.empty();
  // A shy pass needs its seeds for their spellings, even before it gets mutants.
  if (!is_alone && !arm.wants_seeds() && !arm.is_shy()) return;
  const double traced = std::clamp(2 * arm.traced.firing_rate(1), is_alone ? 0.1 : 0.02, is_alone ? 1 : 0.1);
  task.is_traced = arm.is_foreign && !arm.is_native && random.chance(traced);
  if (task.is_traced || arm.corpus.size() < kEnoughSeeds || random.chance(arm.is_foreign ? 0.3 : 0.02))
    task.scouted = {arm.pipeline.front()};
}

Task Planner::plan_aimed(Random& random, int64_t index) {
  const size_t chosen = draw_arm(random);
  const bool is_whole = !suite_.pool.empty() && chosen >= suite_.pool.size();
  const Arm& arm = (is_whole && !untaught_.empty() ? untaught_ : arms_)[chosen];
  // A group's default pipeline aims at each of its passes in turn, or those that fire on anything would steer it.
  const bool is_of_members = is_whole && (arm.pipeline.size() > 1 || !untaught_.empty());
  const Arm& aim = is_of_members ? other_arm(random.pick(arm.pipeline.size() > 1 ? arm.pipeline : suite_.pool)) : arm;
  const bool is_mutant = random.chance(suite_.pool.empty() || aim.wants_seeds() ? share_of_mutants(aim) : 0);
  const size_t source = is_mutant ? 0 : users_source(random, aim).value_or(draw_source(random, aim));

  Task task{.index = index, .source = static_cast<int>(source) - 1};
  // Many passes fire in few spellings only, such as one that needs its fused operator, or stated types.
  if (is_mutant || (aim.corpus.size() > 0 && aim.is_shy() && random.chance(0.6))) {
    const Corpus::Entry& seed = aim.corpus.pick(random);
    task.spelling = {seed.spelling};
    if (is_mutant) std::tie(task.parent, task.seed_program) = std::tie(seed.number, seed.program);
  }
  if (random.chance(kNumbersOfCode)) task.numbers = aim.corpus.some_numbers(random);
  const Tally& record = is_mutant ? aim.mutants : aim.by_source[source];
  task.is_plain = !is_mutant && options_.ops == 0 &&
                  random.chance(record.runs == 0         ? 0.5
                                : aim.total.changed == 0 ? 0.2
                                                         : 0);
  const bool samples = chosen < suite_.pool.size() && random.chance(warmth() * kSampledOrders);
  task.pipeline = samples ? sample_order(random, arm.pipeline, source) : arm.pipeline;
  if (!is_of_members && task.pipeline == arm.pipeline) plan_scouting(random, arm, task);
  const bool is_random = source == 0 && !is_mutant;
  // Most of a foreign case's time is the call, so copies are nearly free. But a frequent bug in one hides the rest.
  if (arm.is_foreign && options_.ops == 0 && !task.is_traced && record.violated <= kRareViolations * record.runs) {
    task.is_medley = is_random && !task.is_plain && !options_.own_patterns_only && random.chance(0.4);
    if ((task.is_medley || record.changed > 0) && arm.cost <= kDearPass)
      task.copies = arm.is_native ? random.pick({2, 3, 4, 6}) : random.pick({1, 2, 3, 4});
  }
  if (is_random && !task.is_medley && random.chance(0.5))
    task.hint = draw_hint(random, aim.pipeline.front(), aim.operators_in_code);
  task.reruns = random.chance(kRerunShare) || arms_[chosen].total.changed < kAlwaysRerun;
  return task;
}

Task Planner::plan_generated(Random& random, int64_t index) {
  Task task = surveys_next(random) ? plan_survey(random, index) : plan_aimed(random, index);
  for (const auto& [form, failures] : control_failures_) {
    if (!random.chance(kTolerableFailures / failures)) task.avoided.insert(form);
  }
  return task;
}

std::vector<Task> Planner::plan(int64_t count) {
  weigh();
  std::vector<Task> tasks;
  for (; count > 0; --count, ++planned_) {
    const int64_t index = planned_ * options_.shard.count + options_.shard.number - 1;
    Random random(hash_combine(~options_.seed, index));
    tasks.push_back(options_.models.empty() ? plan_generated(random, index) : plan_model(random, index));
  }
  return tasks;
}

void Planner::learn(const Task& task, const TaskResult& result) {
  if (!options_.models.empty()) return;
  const bool hung = std::ranges::count(result.hits, Property::kTerminates, &Hit::property) > 0;
  for (const Attempt& attempt : result.attempts) {
    const auto found = arm_of_.find(attempt.pipeline);
    if (found == arm_of_.end()) continue;
    Arm& arm = arms_[found->second];
    const double weight = hung && attempt.violated ? kHangCost : 1;
    arm.total.add(attempt.changed, attempt.violated, weight);
    if (task.is_survey) arm.surveyed.add(attempt.changed, attempt.violated);
    (task.parent >= 0 ? arm.mutants : arm.by_source[task.source + 1]).add(attempt.changed, attempt.violated, weight);
  }
  for (const Hit& hit : result.hits) {
    const BugKey& cause = hit.cause;
    const auto found = arm_of_.find(cause.passes);
    if (found != arm_of_.end()) arms_[found->second].bugs.insert({cause.passes, cause.symptom, cause.ops});
    for (const auto& [op, form] : kForms) {
      if (cause.passes.empty() && cause.ops == Strings{op}) ++control_failures_[form];
    }
  }
  learn_seeds(task, result);
}

void Planner::learn_seeds(const Task& task, const TaskResult& result) {
  bool has_news = false;
  bool has_new_branches = false;
  for (const Seed& seed : result.seeds) {
    const Corpus::News news = arms_[arm_of_.at(seed.pipeline)].corpus.offer(seed, seeds_++);
    has_news |= news.features || news.branches;
    has_new_branches |= news.branches;
  }
  const auto found = arm_of_.find(task.pipeline);
  if (task.is_survey || found == arm_of_.end()) return;
  Arm& arm = arms_[found->second];
  if (task.is_traced) arm.traced.add(has_new_branches, false);
  if (Corpus::Entry* parent = arm.corpus.find(task.parent)) {
    const Attempt attempt = result.attempts.empty() ? Attempt() : result.attempts.front();
    parent->mutants.add(attempt.changed, attempt.violated);
    parent->children += has_news ? 1 : 0;
  }
}

}  // namespace irvet
