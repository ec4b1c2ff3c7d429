#include "driver/campaign/campaign.h"

#include <algorithm>
#include <deque>

#include "driver/campaign/job.h"
#include "driver/campaign/ledger.h"
#include "driver/campaign/planner.h"
#include "driver/campaign/process_pool.h"

namespace irvet {
namespace {

/// A round is planned from what all but the last few before it have shown, so a slow case does not idle the other jobs.
constexpr size_t kOpenRounds = 3;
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

class Campaign {
 public:
  Campaign(Catalog& catalog, const Suite& suite, const CampaignOptions& options)
      : options_(options),
        stop_(options.seconds),
        planner_(catalog, suite, options),
        ledger_(suite),
        job_(catalog, suite, options, stop_),
        pool_(options.jobs, [this](const std::string& request) { return encode(job_.serve(decode_request(request))); }),
        running_(options.jobs) {
    const auto once_each = static_cast<int64_t>(options.models.size() * suite.pipelines.size());
    case_limit_ = options.cases.value_or(options.seconds ? INT64_MAX : once_each);
  }

  CampaignResult run() {
    while (rounds_.size() < kOpenRounds && open_round()) {
    }
    double reported = 0;
    for (dispatch(); pool_.any_busy(); dispatch()) {
      if (const auto answer = pool_.wait(100)) receive(*answer);
      while (!rounds_.empty() && rounds_.front().unanswered == 0) close_round();
      if (options_.on_progress && stop_.elapsed() >= reported + kProgressSeconds) {
        reported = stop_.elapsed();
        options_.on_progress(ledger_.result(reported));
      }
    }
    return ledger_.result(stop_.elapsed());
  }

 private:
  bool open_round() {
    if (planned_ == case_limit_ || stop_.is_due(kSearchShare) || (options_.stop_at_first && ledger_.has_violation()))
      return false;
    const int64_t size = std::min(case_limit_ - planned_, std::clamp(planned_ / 16, kFirstRound, kLargestRound));
    planned_ += size;
    Round& round = rounds_.emplace_back(
        Round{planner_.plan(size), std::vector<std::optional<TaskResult>>(size), static_cast<size_t>(size)});

    const int64_t batch = options_.models.empty() ? std::clamp<int64_t>(size / 8, 1, kLargestBatch) : 1;
    for (int64_t start = 0; start < size; start += batch) {
      queue_.push_back({{round.tasks.begin() + start, round.tasks.begin() + std::min(size, start + batch)}});
    }
    return true;
  }

  void close_round() {
    const Round& round = rounds_.front();
    for (size_t i = 0; i < round.tasks.size(); ++i) {
      if (!round.results[i]) continue;
      planner_.learn(round.tasks[i], *round.results[i]);
      for (Hit& hit : ledger_.add(*round.results[i])) queue_.push_front({.to_finish = {std::move(hit)}});
    }
    rounds_.pop_front();
    open_round();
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
    const std::string death = "irvet's own process ended with " + answer.death;
    for (const Task& task : request.tasks) {
      --round_of(task.index).unanswered;
      if (!answer.reply) reply.results.push_back({task.index, Verdict::ToolError, death});
    }
    for (TaskResult& result : reply.results) {
      Round& round = round_of(result.index);
      round.results[result.index - round.tasks.front().index] = std::move(result);
    }
    for (size_t i = 0; i < request.to_finish.size(); ++i) {
      if (answer.reply) {
        ledger_.add(request.to_finish[i].trigger, std::move(reply.findings[i]));
      } else {
        ledger_.add_tool_error(death + " while it shrank " + request.to_finish[i].trigger.id());
      }
    }
  }

  /// One task a request, so that a second death names its case.
  void retry_isolated(const Request& request) {
    if (!request.to_finish.empty()) queue_.push_front({.to_finish = request.to_finish, .isolate = true});
    for (const Task& task : request.tasks) queue_.push_front({.tasks = {task}, .isolate = true});
  }

  const CampaignOptions& options_;
  StopSignal stop_;
  Planner planner_;
  Ledger ledger_;
  Job job_;
  ProcessPool pool_;
  /// By slot of the pool.
  std::vector<Request> running_;
  std::deque<Request> queue_;
  std::deque<Round> rounds_;
  int64_t planned_ = 0;
  int64_t case_limit_ = 0;
};

}  // namespace

CampaignResult run_campaign(Catalog& catalog, const Suite& suite, const CampaignOptions& options) {
  for (const Strings& pipeline : suite.pipelines) constraints_for(catalog, pipeline);
  CampaignOptions with_patterns = options;
  if (options.models.empty()) {
    with_patterns.patterns.insert(with_patterns.patterns.begin(), standard_patterns().begin(),
                                  standard_patterns().end());
  }
  return Campaign(catalog, suite, with_patterns).run();
}

}  // namespace irvet
