#include "properties/same_values.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <set>

#include "properties/quantized/stated_steps.h"
#include "properties/regions/regions.h"
#include "properties/same_interface.h"
#include "properties/search/larger_sizes.h"
#include "properties/search/search.h"
#include "properties/values/blind_spots.h"
#include "properties/values/branches.h"
#include "properties/values/cuts.h"
#include "properties/values/proof.h"
#include "properties/values/weigh.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

/// Weighing a difference takes several runs, so a search ends once so many have only been in doubt.
constexpr int kMostDoubted = 40;
/// Each run reads them all.
constexpr int64_t kMostSearchedWeights = 1 << 28;

bool has_no_empty(const Inputs& inputs) {
  return std::ranges::none_of(inputs, [](const auto& input) { return input && input->size() == 0; });
}

/// Whether the floats are far from overflow and from underflow.
bool are_ordinary(const Inputs& inputs) {
  return std::ranges::all_of(inputs, [](const std::optional<Tensor>& input) {
    if (!input || !is_float(input->dtype())) return true;
    double largest = 0;
    for (const double value : input->to_doubles())
      largest = std::max(largest, std::isnan(value) ? INFINITY : std::abs(value));
    return largest == 0 || (largest > 0.01 && largest < 100);
  });
}

class ValueTrials {
 public:
  ValueTrials(Pair& pair, bool by_regions)
      : pair_(pair),
        options_(pair.options),
        is_thorough_(options_.inputs.search == Search::Thorough),
        by_regions_(by_regions),
        elements_(pair.before.main().body.results.size()),
        decided_(elements_.size()) {}

  Observations observe() {
    size_t tried = 0;
    for (; tried < pair_.inputs.size() && goes_on(); ++tried) {
      const std::optional<std::string> fault = attempt(pair_.inputs[tried], {}, tried < options_.inputs.given);
      if (fault && tried < options_.inputs.given)
        seen_.push_back(
            {Property::kSameValues, Seen::Unknown, fmt::format("the original fails on the given inputs: {}", *fault)});
      if (fault && tried >= options_.inputs.given && is_thorough_) {
        if (const std::optional<Inputs> tied = at_tied_sizes(pair_, pair_.inputs[tried])) attempt(*tied);
      }
    }
    if (tried < options_.inputs.given && !pair_.covered.cut_short.empty())
      seen_.push_back({Property::kSameValues, Seen::Unknown, "the time was up before all the given inputs were tried"});
    if (by_regions_ && base_ && goes_on() && count_weights(pair_.before) >= kMostSearchedWeights) {
      pair_.covered.cut_short = "the model is too large to search for harder inputs; give some with --inputs";
    } else {
      for (size_t i = 0; i < pair_.boundary_inputs.size() && goes_on(); ++i) attempt(pair_.boundary_inputs[i]);
      if (goes_on() && options_.checks(Property::kSameValues)) look_further();
    }
    conclude();
    explain();
    return std::move(seen_);
  }

 private:
  bool goes_on() const {
    if (doubted_ >= kMostDoubted || is_convicted_) return false;
    if (attempts_ == 0 || !options_.is_out_of_time || !options_.is_out_of_time()) return true;
    pair_.covered.cut_short = "the time was up";
    return false;
  }

  SizeMap sizes_in(const Inputs& inputs) {
    if (!named_) named_ = name_unknown_sizes(pair_.before);
    return bind_sizes(named_->main(), inputs);
  }

  /// A search can do nothing with an empty input, and cannot pad or reorder along a size of 1.
  int room_in(const Inputs& inputs) {
    if (!has_no_empty(inputs)) return 0;
    return is_thorough_ && std::ranges::count(sizes_in(inputs), 1, &SizeMap::value_type::second) == 0 ? 2 : 1;
  }

  void look_further() {
    const Visit visit = [this](const Inputs& inputs, const EvalOptions& limits) {
      attempt(inputs, limits);
      return goes_on();
    };
    if (is_thorough_) {
      if (base_) search_inputs(pair_, Inputs(*base_), visit);
      search_beyond_failures(visit);
      if (goes_on()) ask_solver();
    } else if (has_small_difference_ && base_) {
      // Other inputs may make more of it.
      constexpr int kRetries = 4;
      Random random(1);
      const SizeMap sizes = sizes_in(*base_);
      for (const Inputs& inputs : generate_inputs(pair_.before, random, kRetries, sizes, options_.inputs.ranges)) {
        if (goes_on()) attempt(inputs);
      }
    } else if (options_.inputs.search == Search::Quick && base_ && !used_runtime_ &&
               options_.numerics <= Numerics::Rounding) {
      // It does not pay on the runtime, nor under a budget for which every new operator is a cast or a quantizer.
      try_decisive_values(pair_, Inputs(*base_), visit);
    }
  }

  /// The original may have failed in a branch, or in every run, only because it needs other sizes there.
  void search_beyond_failures(const Visit& visit) {
    constexpr size_t kMostFailures = 4;
    for (size_t i = 0; i < std::min(failures_.size(), kMostFailures) && goes_on(); ++i) {
      const auto [entered, failing] = failures_[i];
      if (base_ && std::ranges::includes(taken_, entered)) continue;
      for (const Candidate& candidate : other_sizes(pair_, failing)) {
        const std::optional<Inputs> inputs = candidate();
        if (!inputs || !pair_.runner.concrete(pair_.before, *inputs).done()) continue;
        attempt(*inputs);
        if (goes_on()) search_inputs(pair_, *inputs, visit);
        break;
      }
    }
  }

  void note_failure(const std::set<const Block*>& entered, const Inputs& inputs) {
    const bool is_new =
        std::ranges::none_of(failures_, [&](const auto& each) { return std::ranges::includes(each.first, entered); });
    if (is_thorough_ && is_new && (!base_ || !std::ranges::includes(taken_, entered)))
      failures_.emplace_back(entered, inputs);
  }

  void ask_solver() {
    const ValueAnswer answer = prove_values(pair_);
    pair_.covered.values_proved = answer.is_proved && doubted_ == 0;
    for (size_t i = 0; base_ && i < answer.suspects.size() && goes_on(); ++i)
      attempt(with_suspect(pair_, *base_, answer.suspects[i]));
  }

  /// A pass that may change the interface may also turn a default into a constant.
  bool overrides_dropped_default(const Inputs& inputs) const {
    if (options_.checks(Property::kSameInterface) && options_.checks("input.dropped")) return false;
    const Function& main = pair_.before.main();
    const auto matches = match_params(pair_.after.main(), main);
    for (size_t i = 0; i < inputs.size(); ++i) {
      if (inputs[i] && main.vars[main.body.params[i].id].default_value && std::ranges::count(matches, i) == 0)
        return true;
    }
    return false;
  }

  /// Gives the original's own fault on these inputs, if it has one.
  std::optional<std::string> attempt(const Inputs& inputs, EvalOptions watch = {}, bool is_given = false) {
    if (!are_in_ranges(pair_.before.main(), inputs, options_.inputs.ranges)) return std::nullopt;
    if (options_.on_inputs) options_.on_inputs(attempts_);
    ++attempts_;
    const std::optional<Inputs> matched = inputs_for(pair_.after, pair_.before, inputs);
    if (!matched) {
      note_misfit(inputs);
      return std::nullopt;
    }
    if (overrides_dropped_default(inputs)) return note_gap("an input is given for a parameter that is gone");

    std::set<const Block*> entered;
    if (is_thorough_) watch.on_block = [&](const Block& block) { entered.insert(&block); };
    if (by_regions_) {
      std::optional<RegionRun> regions = run_regions(pair_, inputs, *matched, watch.fuel);
      if (regions && is_settled_by(inputs, std::move(*regions))) return std::nullopt;
      // A plain run finds the original's own fault for much less than a bounded one.
      if (const Evaluation plain = regions ? Evaluation() : pair_.runner.concrete(pair_.before, inputs, watch);
          plain.status == EvalStatus::Failed) {
        note_failure(entered, inputs);
        note_gap("the original: " + plain.message);
        return plain.message;
      }
    }
    PairRun run = pair_.runner.run(inputs, *matched, Runner::Samples::Few, watch);
    std::optional<RunComparison> comparison = compare(run);
    if (comparison && comparison->differs() && pair_.runner.cuts() != nullptr && pair_.runner.cuts()->notes().measured)
      comparison = compare(run = pair_.runner.run(inputs, *matched, Runner::Samples::Many, watch));
    if (run.bounds.done() && !pair_.runnable_inputs) pair_.runnable_inputs = inputs;
    if (run.bounds.status == EvalStatus::Failed) {
      note_failure(entered, inputs);
      return run.bounds.message;
    }
    if (!comparison) return std::nullopt;

    taken_.merge(entered);
    count(inputs, run, *comparison);
    if (!comparison->differs()) return std::nullopt;
    Evidence evidence(pair_, inputs, *matched, run);
    if (std::optional<Observation> weighed = weigh(evidence, *comparison, is_given)) note(std::move(*weighed));
    return std::nullopt;
  }

  /// If the regions neither convict nor show that the results hold, whole runs are asked.
  bool is_settled_by(const Inputs& inputs, RegionRun regions) {
    if (regions.difference) note(*regions.difference);
    const std::optional<RunComparison> comparison = regions.run ? compare(*regions.run) : std::nullopt;
    const bool is_settled = is_convicted_ || (!regions.difference && comparison && !comparison->differs());
    if (!is_settled) return false;
    if (!pair_.runnable_inputs) pair_.runnable_inputs = inputs;
    taken_.merge(regions.entered);
    count(inputs, regions.run.value_or(PairRun()), comparison.value_or(RunComparison()));
    ++pair_.covered.runs_by_regions;
    if (!is_convicted_) note_if_lost(inputs, regions, *comparison);
    if (options_.measures && (is_convicted_ || base_ == inputs)) explained_.emplace(inputs, std::move(regions));
    return true;
  }

  /// A fault may be why the programs could not be matched, so other inputs do not make up for an ordinary one.
  void note_if_lost(const Inputs& inputs, const RegionRun& regions, const RunComparison& comparison) {
    const auto is_open = [&](size_t i) { return 2 * comparison.decided[i] < comparison.elements[i]; };
    if (!regions.lost_at || std::ranges::none_of(std::views::iota(size_t{0}, comparison.elements.size()), is_open))
      return;
    ++lost_runs_;
    const auto position = std::ranges::find(pair_.inputs, inputs) - pair_.inputs.begin();
    const bool is_given = position < static_cast<ptrdiff_t>(options_.inputs.given);
    lost_ordinary_run_ |= is_given || (position < std::ssize(pair_.inputs) && are_ordinary(inputs));
    if (lost_at_.empty()) lost_at_ = *regions.lost_at;
  }

  /// Says where a violation arises, and measures the error. None of it changes the verdict.
  void explain() {
    const auto violation = std::ranges::find_if(seen_, &Observation::convicts);
    const bool is_unplaced = is_thorough_ && !by_regions_ && violation != seen_.end();
    const std::optional<Inputs>& inputs = violation != seen_.end() ? violation->inputs : base_;
    if (!inputs || (!is_unplaced && !options_.measures)) return;
    std::optional<RegionRun> regions;
    if (explained_ && explained_->first == *inputs) {
      regions = std::move(explained_->second);
    } else if (const std::optional<Inputs> matched = inputs_for(pair_.after, pair_.before, *inputs)) {
      regions = run_regions(pair_, *inputs, *matched, EvalOptions().fuel);
    }
    if (is_unplaced && regions && regions->difference) violation->where = regions->difference->where;
    if (options_.measures) pair_.covered.measured = measure_pair(pair_, *inputs, regions);
  }

  /// Nothing if these runs cannot tell.
  std::optional<RunComparison> compare(const PairRun& run) {
    for (const Evaluation* each : {&run.bounds, &run.actual}) {
      if (each->status != EvalStatus::Unsupported || !pair_.runner.spares_runtime()) continue;
      is_spared_ = true;
      return note_gap("its values need the target's runtime, which runs a sample of the cases");
    }
    if (!run.bounds.done()) return note_gap("the original: " + run.bounds.message);
    if (run.exact && !run.exact->done()) return note_gap(run.exact->message);
    if (run.actual.status == EvalStatus::Unsupported || run.actual.status == EvalStatus::OutOfMemory)
      return note_gap(run.actual.message);
    if (!run.actual.done())
      return RunComparison{Property::kRuns, "the original runs, but the result does not: " + run.actual.message, false,
                           false};
    RunComparison comparison = compare_runs(run.bounds, run.actual, run.exact ? &*run.exact : nullptr);
    if (run.parting)
      comparison = {Property::kSameValues, *run.parting, false, false, comparison.elements, comparison.decided};
    return comparison;
  }

  void count(const Inputs& inputs, const PairRun& run, const RunComparison& comparison) {
    ++pair_.covered.runs;
    used_runtime_ |= run.used_runtime;
    has_run_result_ |= !run.is_on_runtime;
    for (size_t i = 0; i < comparison.elements.size(); ++i) {
      elements_[i] += comparison.elements[i];
      decided_[i] += comparison.decided[i];
    }
    if (!base_ || room_in(*base_) < room_in(inputs)) {
      base_ = inputs;
      blind_spots_ = {};
    }
    if (!is_thorough_) return;
    blind_spots_.add(run.bounds);
    for (const auto& [name, size] : sizes_in(inputs)) pair_.covered.sizes[name].insert(size);
    if (const Cuts* cuts = pair_.runner.cuts())
      made_up_.insert(cuts->notes().made_up.begin(), cuts->notes().made_up.end());
  }

  void note(Observation observation) {
    is_convicted_ |= observation.convicts();
    doubted_ += observation.convicts() ? 0 : 1;
    has_small_difference_ |= std::ranges::count(observation.doubts, Doubt::SmallDifference) > 0;
    seen_.push_back(std::move(observation));
  }

  /// The interface has been found to take every shape that the original does, or is waived.
  void note_misfit(const Inputs& inputs) {
    if (!options_.checks(Property::kSameInterface)) {
      seen_.push_back({Property::kSameValues, Seen::Unknown, "inputs of the original do not fit the new interface"});
      return;
    }
    if (pair_.runner.concrete(pair_.before, inputs).status == EvalStatus::Failed) return;
    Observation misfit = difference(Property::kSameInterface, "inputs of the original do not fit the new interface");
    misfit.doubts = {Doubt::TiedSizes};
    note(std::move(misfit));
  }

  std::nullopt_t note_gap(std::string reason) {
    if (gap_.empty()) gap_ = std::move(reason);
    return std::nullopt;
  }

  /// Why the runs do not show that the values hold, if they do not.
  std::optional<std::string> what_is_missing() const {
    if (pair_.covered.runs == 0) return gap_.empty() ? "there are no inputs to run it on" : gap_;
    for (size_t i = 0; i < elements_.size(); ++i) {
      if (elements_[i] > 0 && decided_[i] == 0) return fmt::format("no element of result {} was decided", i);
    }
    if (lost_ordinary_run_ || 2 * lost_runs_ > pair_.covered.runs) {
      return fmt::format("on {} of {} sets of inputs the programs differ{}, where the bounds say nothing", lost_runs_,
                         pair_.covered.runs, lost_at_.empty() ? "" : " from " + lost_at_ + " on");
    }
    return is_convicted_ ? std::nullopt : blind_spots_.find_difference(pair_, *base_);
  }

  void note_branches() {
    for (const Module* program : {&pair_.before, &pair_.after}) {
      if (program == &pair_.after && !has_run_result_) continue;
      for (const UntakenBranch& branch : untaken_branches(pair_, *program, taken_)) {
        pair_.covered.branches_not_taken.push_back(branch.name);
        if (!branch.leaves_a_gap) continue;
        seen_.push_back({Property::kSameValues, Seen::Unknown,
                         fmt::format("no input was found that takes {}, which the other program lacks; give one with "
                                     "--inputs",
                                     branch.name)});
      }
    }
  }

  void note_assumptions() const {
    const Function& main = pair_.before.main();
    const std::vector<Role> roles = find_roles(main);
    for (const Var param : main.body.params) {
      const VarInfo& info = main.vars[param.id];
      if (pair_.options.inputs.ranges.contains(info.name)) continue;
      if (!roles[param.id].tables.empty()) {
        pair_.assume(info.name + " holds indices inside its tables");
      } else if (roles[param.id].steers) {
        pair_.assume(info.name + " holds small sizes or counts");
      } else if (is_mask(info.name) && info.type.is_tensor() && info.type.dtype() != DType::Bool) {
        pair_.assume(info.name + " holds 0 and 1");
      }
    }
    for_each_binding(pair_.before, [&](const Binding& binding) {
      if (binding.kind() == OpKind::Opaque && made_up_.contains(hash_operation(binding)))
        pair_.assume(binding.attr<std::string>("name") +
                     ", which nothing can run, gives equal results for equal operands");
    });
  }

  void conclude() {
    const bool is_proved = pair_.covered.values_proved;
    const std::optional<std::string> missing = is_proved ? std::nullopt : what_is_missing();
    // Another program is never more than tested, whatever is waived or proved.
    Observation all{"", Seen::Sampled, used_runtime_ ? "compared on " + options_.runtime->name() : ""};
    for (size_t i = 0; i < elements_.size(); ++i) {
      all.elements += elements_[i];
      all.decided += decided_[i];
    }
    seen_.push_back(std::move(all));
    if (missing && options_.checks(Property::kSameValues)) {
      seen_.push_back({Property::kSameValues, Seen::Unknown, *missing, "", {}, is_spared_ && pair_.covered.runs == 0});
      return;
    }
    for (const char* property : {Property::kSameValues, Property::kSameSpecials, Property::kSameEffects}) {
      if (!missing && options_.checks(property)) seen_.push_back({property, Seen::Sampled});
    }
    if (!is_thorough_ || is_proved || is_convicted_ || !options_.checks(Property::kSameValues)) return;
    note_branches();
    note_assumptions();
  }

  Pair& pair_;
  const JudgeOptions& options_;
  const bool is_thorough_;
  const bool by_regions_;
  /// The original with its unknown sizes named, which most cases of a campaign never need.
  std::optional<Module> named_;
  Observations seen_;
  bool is_convicted_ = false;
  int doubted_ = 0;
  bool has_small_difference_ = false;
  int64_t attempts_ = 0;
  /// Runs by regions that left most of some result undecided.
  int64_t lost_runs_ = 0;
  bool lost_ordinary_run_ = false;
  std::string lost_at_;
  /// By result.
  std::vector<int64_t> elements_;
  std::vector<int64_t> decided_;
  /// Inputs on which the programs were compared, for a search to start from.
  std::optional<Inputs> base_;
  /// The run by regions on those, or on the inputs that convict.
  std::optional<std::pair<Inputs, RegionRun>> explained_;
  BlindSpots blind_spots_;
  std::set<const Block*> taken_;
  /// Inputs on which the original failed, with the blocks that were entered.
  std::vector<std::pair<std::set<const Block*>, Inputs>> failures_;
  std::set<uint64_t> made_up_;
  bool used_runtime_ = false;
  /// On the evaluator, which sees its branches.
  bool has_run_result_ = false;
  bool is_spared_ = false;
  /// Why the first inputs that told nothing did not.
  std::string gap_;
};

}  // namespace

Observations observe_values(Pair& pair) {
  const bool by_regions = pair.options.checks(Property::kSameValues) && is_judged_by_regions(pair.before);
  const auto observe = [&](Pair& each) { return ValueTrials(each, by_regions).observe(); };
  if (pair.options.numerics == Numerics::Int8 && pair.options.checks(Property::kSameValues)) {
    if (std::optional<Observations> seen = observe_stated_steps(pair, observe)) return std::move(*seen);
  }
  return observe(pair);
}

Observations observe_whole_values(Pair& pair) { return ValueTrials(pair, false).observe(); }

}  // namespace irvet
