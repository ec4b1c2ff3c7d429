#include "properties/regions/regions.h"

#include <algorithm>
#include <cmath>

#include "properties/regions/excerpt.h"
#include "properties/regions/lasting.h"
#include "properties/same_values.h"
#include "properties/values/anchors.h"
#include "verifier/ir/analysis.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/support/limits.h"
#include "verifier/support/property.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

constexpr int kLeastOpsForRegions = 64;
constexpr int64_t kLeastWeightsForRegions = 1 << 18;
constexpr size_t kMostFaults = 8;
constexpr int kMostWalks = 16;

class RegionJudge {
 public:
  RegionJudge(const Pair& pair, const Inputs& inputs, const Inputs& matched, int64_t fuel)
      : pair_(pair),
        inputs_(inputs),
        matched_(matched),
        fuel_(fuel),
        cuts_(pair.before, pair.after, pair.options.runtime_for(RuntimeUse::Comparing)),
        result_(pair.after, matched, cuts_, fuel) {}

  std::optional<RegionRun> judge() {
    RegionRun run;
    for (const ValueId id : result_.trace().outputs()) run.result_outputs.push_back(result_.trace().sample(id).tensor);
    for (int walks = 1;; ++walks) {
      Walk walk(pair_.before, inputs_, cuts_, pair_.options.numerics, result_, rulings_);
      walk.run(fuel_, pair_.options.on_region);
      const Trace& trace = walk.cut_trace().trace;
      if (!cuts_.notes().made_up.empty() || trace.outputs().size() != run.result_outputs.size()) return std::nullopt;
      if (walk.is_plain()) {
        run.original_outputs.emplace();
        for (const ValueId id : trace.outputs()) run.original_outputs->push_back(trace.sample(id).tensor);
      }
      const std::vector<const Parting*> open = walk.open_partings();
      const bool is_late = !faults_.empty() && pair_.options.is_out_of_time && pair_.options.is_out_of_time();
      if (!open.empty() && walks < kMostWalks && faults_.size() < kMostFaults && !is_late) {
        for (const Parting* parting : open) rule_on(walk, *parting);
        continue;
      }
      run.entered = trace.entered();
      run.entered.insert(result_.trace().entered().begin(), result_.trace().entered().end());
      run.errors = walk.errors();
      const auto is_lost = [&](ValueId id) {
        return trace[id].step != nullptr && !trace[id].is_constant && !walk.cut_trace().cut_at(id);
      };
      if (std::ranges::any_of(trace.outputs(), is_lost)) run.lost_at = walk.lost_at();
      if (!faults_.empty()) run.difference = difference_of_faults(run.errors, /*are_all=*/open.empty());
      if (open.empty() && kernels_agree(run.result_outputs)) run.run = last_regions(walk, run.result_outputs);
      return run.run || run.difference ? std::optional(std::move(run)) : std::nullopt;
    }
  }

 private:
  struct Fault {
    FailingRegion region;
    /// Of the two regions as programs.
    Observation seen;
    double error = 0;
    const Binding* binding = nullptr;
  };

  /// As any small pair is judged, so that all allowances and doubts apply, and the runtime confirms it.
  std::optional<Observation> judge_alone(const FailingRegion& region) const {
    const JudgeOptions& outer = pair_.options;
    const JudgeOptions options{
        .numerics = outer.numerics, .waived = outer.waived, .runtime = outer.runtime, .runtime_use = outer.runtime_use};
    const std::vector<Inputs> inputs{region.inputs};
    Coverage covered;
    Pair small{region.before, region.after, inputs, options, covered};
    for (Observation& seen : observe_whole_values(small)) {
      if (seen.seen == Seen::Difference && seen.inputs == region.inputs) return std::move(seen);
    }
    return std::nullopt;
  }

  void rule_on(const Walk& walk, const Parting& parting) {
    const ValueId id = parting.region.value;
    const bool is_own = parting.is_carried && !parting.is_undone && !starts_from_open_choice(walk, parting) &&
                        !undoes_earlier_change(walk, parting);
    const std::optional<std::string> effect = is_own ? lasting_effect(walk, parting) : std::nullopt;
    if (effect) {
      FailingRegion region = excerpt_of(walk.cut_trace(), parting.region);
      describe(region, pair_.before, walk.cut_trace(), parting.region, parting.bounds, parting.fit);
      region.detail += "\n" + *effect;
      if (std::optional<Observation> seen = judge_alone(region)) {
        rulings_.faults.emplace(id, parting.region.counterpart);
        faults_.emplace(id, Fault{std::move(region), std::move(*seen), parting.fit.error,
                                  walk.cut_trace().trace[id].step->binding});
        return;
      }
    }
    rulings_.harmless.insert(id);
  }

  Observation difference_of_faults(const std::vector<RegionError>& errors, bool are_all) const {
    // One change may undo another unseen, if it is no larger than all that the other regions round.
    double rounding = 0;
    for (const RegionError& each : errors) rounding = std::hypot(rounding, each.fails ? 0 : each.error);
    const auto is_certain = [&](const Fault& fault) {
      return fault.seen.convicts() && ((are_all && faults_.size() == 1) || fault.error > 2 * rounding);
    };
    const Fault* gravest = &faults_.begin()->second;
    Observation all = difference(Property::kSameValues, "");
    std::set<std::pair<const Binding*, Strings>> places;
    for (const auto& [id, fault] : faults_) {
      if (!is_certain(*gravest) && is_certain(fault)) gravest = &fault;
      // A loop or a function may come to one place again.
      if (places.emplace(fault.binding, fault.region.weights).second) all.where.push_back(fault.region);
    }
    all.detail = gravest->region.detail;
    if (!are_all) all.detail += fmt::format("\n{}", kMoreRegions);
    all.inputs = inputs_;
    all.needs_runtime = cuts_.notes().used_runtime;
    all.doubts = gravest->seen.doubts;
    if (all.doubts.empty() && !is_certain(*gravest)) all.doubts = {Doubt::SmallDifference};
    return all;
  }

  /// The evaluator has run the result's new vendor operators, but a pass may have fused what the real kernel cannot
  /// take.
  bool kernels_agree(const std::vector<Tensor>& outputs) const {
    const Source* source = pair_.after.source();
    if (!pair_.runner.asks_kernels() || (source != nullptr && source->size() > kMaxLoadedBytes)) return true;
    const RuntimeResult theirs = pair_.options.runtime->try_run(pair_.after, matched_);
    if (!theirs.error.empty()) return !pair_.options.runtime->try_run(pair_.before, inputs_).error.empty();
    const bool is_coarse = pair_.options.numerics > Numerics::Rounding || has_quantizers(pair_.before);
    return std::ranges::equal(outputs, theirs.outputs, [&](const Tensor& ours, const Tensor& other) {
      const double share = is_coarse || bit_width(ours.dtype()) == 16 ? 0.05 : 1e-5;
      return ours.shape() == other.shape() && distance_between(ours, other) <= share;
    });
  }

  std::optional<PairRun> last_regions(Walk& walk, const std::vector<Tensor>& outputs) const {
    const Trace& trace = walk.cut_trace().trace;
    std::vector<Array> bounds;
    std::vector<Array> actual;
    for (size_t i = 0; i < outputs.size(); ++i) {
      const bool is_same = trace[trace.outputs()[i]].digest == outputs[i].digest();
      if (pair_.options.numerics == Numerics::Exact && !is_same) return std::nullopt;
      const std::optional<Array> found = walk.output_bounds(i);
      if (!found) return std::nullopt;
      bounds.push_back(*found);
      actual.push_back({outputs[i].dtype(), outputs[i]});
    }
    PairRun run{.used_runtime = cuts_.notes().used_runtime};
    run.bounds.results = trace.results(bounds);
    run.actual.results = result_.trace().results(actual);
    return run;
  }

  const Pair& pair_;
  const Inputs& inputs_;
  const Inputs& matched_;
  const int64_t fuel_;
  Cuts cuts_;
  const ResultRun result_;
  Rulings rulings_;
  std::map<ValueId, Fault> faults_;
};

Drift drift_of(std::string name, const Tensor& before, const Tensor& after) {
  Drift drift{std::move(name)};
  double errors = 0;
  double sizes = 0;
  for (int64_t i = 0; i < before.size(); ++i) {
    const double was = before.as_double(i);
    const double now = after.as_double(i);
    const double distance = was == now || std::isnan(was) ? 0 : std::isnan(now - was) ? INFINITY : std::abs(now - was);
    drift.largest = std::max(drift.largest, distance);
    errors = std::hypot(errors, distance);
    sizes = std::hypot(sizes, std::isfinite(was) ? was : 0);
  }
  drift.relative = errors == 0 ? 0 : errors / sizes;
  return drift;
}

}  // namespace

int64_t count_weights(const Module& program) {
  int64_t weights = 0;
  for (const VarInfo& var : program.main().vars) weights += var.default_value ? var.default_value->size() : 0;
  for_each_binding(program, [&](const Binding& binding) {
    if (binding.kind() == OpKind::Const) weights += binding.attr<Tensor>("value").size();
  });
  return weights;
}

bool is_judged_by_regions(const Module& original) {
  return count_ops(original) >= kLeastOpsForRegions || count_weights(original) >= kLeastWeightsForRegions;
}

std::optional<RegionRun> run_regions(const Pair& pair, const Inputs& inputs, const Inputs& matched, int64_t fuel) {
  if (pair.runner.has_opaque() && pair.runner.spares_runtime()) return std::nullopt;
  // Whole runs meet each of these again, and know whose fault it is.
  try {
    return RegionJudge(pair, inputs, matched, fuel).judge();
  } catch (const TypeError&) {
    return std::nullopt;
  } catch (const RunError&) {
    return std::nullopt;
  } catch (const Undecided&) {
    return std::nullopt;
  } catch (const OutOfMemory&) {
    return std::nullopt;
  } catch (const Unsupported&) {
    return std::nullopt;
  }
}

Measurements measure_pair(const Pair& pair, const Inputs& inputs, const std::optional<RegionRun>& regions) {
  const std::optional<Inputs> matched = inputs_for(pair.after, pair.before, inputs);
  if (!matched) return {};
  const std::vector<Tensor> before = regions && regions->original_outputs
                                         ? *regions->original_outputs
                                         : pair.runner.concrete(pair.before, inputs).tensors();
  const std::vector<Tensor> after =
      regions ? regions->result_outputs : pair.runner.concrete(pair.after, *matched).tensors();
  Measurements measured{.regions = regions ? regions->errors : std::vector<RegionError>()};
  const Strings& names = pair.before.main().result_names;
  for (size_t i = 0; before.size() == after.size() && i < before.size(); ++i) {
    if (before[i].shape() != after[i].shape()) continue;
    measured.drift.push_back(
        drift_of(names.size() == before.size() ? names[i] : fmt::format("result {}", i), before[i], after[i]));
  }
  return measured;
}

}  // namespace irvet
