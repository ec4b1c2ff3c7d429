#include "driver/campaign/campaign.h"

#include <algorithm>
#include <deque>

#include "driver/campaign/case_maker.h"
#include "driver/campaign/job.h"
#include "driver/campaign/ledger.h"
#include "driver/campaign/own_planner.h"
#include "driver/campaign/planner.h"
#include "driver/campaign/process_pool.h"
#include "driver/campaign/settings.h"
#include "passes/foreign/memory_watch.h"

namespace irvet {
namespace {

/// A round is planned from what all but the last few before it have shown, so a slow case does not idle the other jobs.
constexpr size_t kOpenRounds = 3;
/// A finding counts so many rounds after its hit, however soon it is made, so that timing changes no later round.
constexpr int64_t kRoundsToFinish = 10;
constexpr int64_t kFirstRound = 32;
constexpr int64_t kLargestRound = 1024;
/// Cases in one request.
constexpr int64_t kLargestBatch = 32;
constexpr double kProgressSeconds = 0.25;

struct Round {
  std::vector<Task> tasks;
  std::vector<std::optional<TaskResult>> results;
  size_t unanswered = 0;
};

/// A hit that is being shrunk in full.
struct Finishing {
  int64_t number = 0;
  Hit hit;
  /// The number of closed rounds at which it counts.
  int64_t due = 0;
  bool is_answered = false;
  std::optional<Resolved> resolved;
};

/// With the standard patterns, and a name for each model.
CampaignOptions completed(CampaignOptions options, const Catalog& catalog) {
  while (options.model_names.size() < options.models.size())
    options.model_names.push_back(fmt::format("model {}", options.model_names.size() + 1));
  if (!options.models.empty() || options.own_patterns_only) return options;
  for (const auto* more : {&catalog.registry().patterns, &standard_patterns()})
    options.patterns.insert(options.patterns.begin(), more->begin(), more->end());
  return options;
}

void require_edition(Catalog& catalog, const Strings& pipeline, int edition) {
  const Constraints constraints = constraints_for(catalog, pipeline);
  const Editions& editions = choosable_editions();
  if (constraints.spellings.editions != &editions)
    throw InputError("--{} means nothing to {}", editions.key, pipeline.front());
  if (constraints.newest_edition > 0 && edition > constraints.newest_edition)
    throw InputError("{} takes no {} after {}", pipeline.front(), editions.key, constraints.newest_edition);
}

class Campaign {
 public:
  Campaign(Catalog& catalog, const Suite& suite, const CampaignOptions& options)
      : options_(options),
        stop_(options.seconds),
        own_planner_(catalog, suite, options),
        planner_(catalog, own_planner_.rest(), options),
        ledger_(suite, options),
        job_(catalog, suite, options, stop_),
        pool_(options.jobs,
              [this](const std::string& request, const Job::Notify& note) {
                return options_.remote ? options_.remote(request) : job_.serve(request, note);
              }),
        running_(options.jobs),
        job_megabytes_(catalog.worker_options().pass_memory.value_or(default_pass_memory(0))) {
    for (const Case& model : options.models)
      job_megabytes_ = std::max(job_megabytes_, pass_memory_for(catalog.worker_options(), model.program));
    const auto once_each = static_cast<int64_t>(options.models.size() * suite.pipelines.size());
    const int64_t of_all = options.cases.value_or(options.seconds ? INT64_MAX : once_each);
    case_limit_ = of_all / options.shard.count + (options.shard.number <= of_all % options.shard.count ? 1 : 0);
  }

  CampaignResult run() {
    while (rounds_.size() < kOpenRounds && open_round()) {
    }
    double reported = 0;
    for (dispatch(); pool_.any_busy(); dispatch()) {
      if (const auto answer = pool_.wait(100)) receive(*answer);
      while (count_due_findings() && !rounds_.empty() && rounds_.front().unanswered == 0) close_round();
      if (stop_.elapsed() < reported + kProgressSeconds) continue;
      reported = stop_.elapsed();
      if (options_.on_progress) {
        CampaignResult result = so_far(reported);
        options_.on_progress(result);
      }
      // It may be a pass that takes the memory, which the isolated run then shows.
      for (size_t slot = 0; slot < running_.size(); ++slot) {
        if (!running_[slot].isolate) pool_.end_if_grown(slot, job_megabytes_);
      }
    }
    CampaignResult result = ledger_.result(stop_.elapsed());
    result.interrupted = StopSignal::was_interrupted();
    result.aims = planner_.aims();
    return result;
  }

 private:
  /// With the findings that are made but do not count yet.
  CampaignResult so_far(double seconds) const {
    std::vector<Finding> early;
    for (const Finishing& entry : finishing_) {
      if (entry.resolved && entry.resolved->finding) early.push_back(*entry.resolved->finding);
    }
    std::vector<Finding> drafts;
    for (const auto& [index, draft] : drafts_) {
      const auto is_of_it = [&](const Finishing& entry) { return entry.hit.case_index == index && !entry.is_answered; };
      const bool is_open = !rounds_.empty() && index >= rounds_.front().tasks.front().index;
      if (is_open || std::ranges::any_of(finishing_, is_of_it)) drafts.push_back(draft);
    }
    return ledger_.result(seconds, std::move(early), drafts);
  }

  bool has_seen_enough() const {
    return (options_.stop_at_first && ledger_.has_violation()) ||
           (options_.most_repeats && ledger_.repeats_in_a_row() >= *options_.most_repeats);
  }

  bool open_round() {
    if (planned_ == case_limit_ || stop_.is_due(kSearchShare) || has_seen_enough()) return false;
    // Large batches are cheap, but the first ones are small, so that feedback starts soon.
    const int64_t least = std::min(own_planner_.least_batch(), std::max(kLargestBatch, planned_ / 4));
    const int64_t size =
        std::min(case_limit_ - planned_, std::clamp(planned_ / 16, std::max(kFirstRound, 2 * least), kLargestRound));
    planned_ += size;
    Round& round = rounds_.emplace_back(Round{own_planner_.take_share(planner_.plan(size)),
                                              std::vector<std::optional<TaskResult>>(size), static_cast<size_t>(size)});

    const int64_t batch = options_.models.empty() ? std::max(least, std::min(size / 8, kLargestBatch)) : 1;
    for (int64_t start = 0; start < size; start += batch) {
      queue_.push_back({{round.tasks.begin() + start, round.tasks.begin() + std::min(size, start + batch)}});
    }
    return true;
  }

  void close_round() {
    const Round& round = rounds_.front();
    for (size_t i = 0; i < round.tasks.size(); ++i) {
      if (!round.results[i]) continue;
      if (!own_planner_.learn(round.tasks[i], *round.results[i])) planner_.learn(round.tasks[i], *round.results[i]);
      finish(ledger_.add(round.tasks[i], *round.results[i]));
    }
    rounds_.pop_front();
    ++closed_;
    open_round();
  }

  void finish(const std::vector<Hit>& hits) {
    for (const Hit& hit : hits) {
      finishing_.push_back({++handed_out_, hit, closed_ + kRoundsToFinish});
      queue_.push_front({.to_resolve = {hit}, .number = handed_out_});
    }
  }

  /// False if one of them is not made yet.
  bool count_due_findings() {
    while (!finishing_.empty() && (finishing_.front().due <= closed_ || rounds_.empty())) {
      if (!finishing_.front().is_answered) return false;
      Finishing done = std::move(finishing_.front());
      finishing_.pop_front();
      drafts_.erase(done.hit.case_index);
      finish(ledger_.add(done.hit, std::move(done.resolved)));
    }
    return true;
  }

  void dispatch() {
    for (auto slot = pool_.idle_slot(); slot && !queue_.empty(); slot = pool_.idle_slot()) {
      running_[*slot] = std::move(queue_.front());
      queue_.pop_front();
      pool_.send(*slot, encode(running_[*slot]));
    }
  }

  Round& round_of(int64_t index) {
    return *std::ranges::find_if(rounds_, [&](const Round& round) { return index <= round.tasks.back().index; });
  }

  void receive(const ProcessPool::Answer& answer) {
    const Request& request = running_[answer.slot];
    if (!answer.reply && !request.isolate) return retry_isolated(request);

    Reply reply = answer.reply ? decode_reply(*answer.reply) : Reply();
    if (answer.is_note) {
      Finding& draft = reply.resolved.at(0).finding.value();
      drafts_[draft.first_case] = std::move(draft);
      return;
    }
    for (Hit& lost : reply.lost) finish(ledger_.add(std::move(lost)));
    const std::string death = "irvet's own process ended with " + answer.death;
    for (const Task& task : request.tasks) {
      --round_of(task.index).unanswered;
      if (!answer.reply) reply.results.push_back({task.index, Verdict::ToolError, death});
    }
    for (TaskResult& result : reply.results) {
      Round& round = round_of(result.index);
      round.results[(result.index - round.tasks.front().index) / options_.shard.count] = std::move(result);
    }
    if (request.to_resolve.empty()) return;
    Finishing& entry = *std::ranges::find(finishing_, request.number, &Finishing::number);
    entry.is_answered = true;
    if (answer.reply) {
      entry.resolved = std::move(reply.resolved.at(0));
    } else {
      ledger_.add_tool_error(fmt::format("case {}: {} while it shrank a violation", entry.hit.case_index, death));
    }
  }

  /// One task a request, so that a second death names its case.
  void retry_isolated(const Request& request) {
    if (!request.to_resolve.empty())
      queue_.push_front({.to_resolve = request.to_resolve, .isolate = true, .number = request.number});
    for (const Task& task : request.tasks) queue_.push_front({.tasks = {task}, .isolate = true});
  }

  const CampaignOptions& options_;
  StopSignal stop_;
  OwnPlanner own_planner_;
  Planner planner_;
  Ledger ledger_;
  Job job_;
  ProcessPool pool_;
  /// By slot of the pool.
  std::vector<Request> running_;
  double job_megabytes_;
  std::deque<Request> queue_;
  std::deque<Round> rounds_;
  std::deque<Finishing> finishing_;
  /// By case: the best that a long shrink has so far.
  std::map<int64_t, Finding> drafts_;
  int64_t handed_out_ = 0;
  int64_t closed_ = 0;
  int64_t planned_ = 0;
  int64_t case_limit_ = 0;
};

}  // namespace

CampaignResult run_campaign(Catalog& catalog, const Suite& suite, const CampaignOptions& options) {
  if (options.edition > 0) require_edition(catalog, suite.pipelines.front(), options.edition);
  for (const Strings& pipeline : suite.pipelines) constraints_for(catalog, pipeline);
  return Campaign(catalog, suite, completed(options, catalog)).run();
}

void serve_campaign(int socket, Catalog& catalog, const Suite& suite, const CampaignOptions& options) {
  const CampaignOptions whole = completed(options, catalog);
  const StopSignal stop(options.seconds);
  Job job(catalog, suite, whole, stop);
  // An empty request asks whether the job has started.
  serve_forever(socket, [&](const std::string& request, const Job::Notify& /*note*/) {
    return request.empty() ? request : job.serve(request);
  });
}

}  // namespace irvet
