#include "driver/campaign/triage.h"

#include <algorithm>

#include "driver/files/case_file.h"
#include "driver/findings/cause.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

Hit hit_from(const Triage::Origin& origin, const Case& test_case, size_t passes) {
  return {.original = {count_ops(test_case.program), static_cast<int>(passes)},
          .case_index = origin.case_index,
          .model = origin.model,
          .is_given = origin.is_given,
          .held_on = origin.held_on};
}

}  // namespace

std::vector<Hit> Triage::hits(Failure failure, const Origin& origin) {
  const Strings& pipeline = failure.test_case.pipeline;
  const auto set = trial_.catalog().as_set(pipeline.front());
  const Hit start = hit_from(origin, failure.test_case, set ? set->members.size() : pipeline.size());
  offer_draft(failure, start);
  failure = isolate_passes(trial_, std::move(failure), hooks_.should_stop);
  std::vector<Hit> found{hit_of(failure, start)};
  if (precedent_ == nullptr) return found;
  if (const auto hidden = hidden_behind(failure, found.front().cause, start)) found.push_back(hit_of(*hidden, start));
  return found;
}

Hit Triage::hit_of(const Failure& failure, Hit hit) {
  if (precedent_ != nullptr && hit.held_on.empty()) {
    const Past past = past_of(failure);
    hit.is_old = past == Past::FailedAlike;
    if (past == Past::Held) hit.held_on = kOnTheBase;
  }
  // A given model is too large to hand on as it is.
  const bool shrinks = !symptom_tells_cause(failure.outcome) || !hit.model.empty();
  const Failure rough = shrinks ? narrowed(failure, hit, /*structure_only=*/true).smallest : failure;
  hit.cause = cause_of(key_of(rough), rough.outcome);
  hit.case_text = to_text(CaseFile{with_its_inputs(rough).test_case});
  hit.property = rough.outcome.judgement.property;
  hit.detail = rough.outcome.judgement.detail;
  return hit;
}

Past Triage::past_of(const Failure& failure) {
  const Past past = precedent_->on_base(failure);
  // A failure that comes and goes may have held there by chance.
  if (past == Past::Held && (!repeats(trial_, failure) || precedent_->on_base(failure) != Past::Held))
    return Past::Unknown;
  return past;
}

/// Shrinking keeps one of the bugs that a case shows. This looks for a part of it that fails without that one's
/// operators.
std::optional<Failure> Triage::hidden_behind(const Failure& failure, const BugKey& found, const Hit& hit) {
  if (!failure.outcome.after || found.ops.empty() || key_of(failure).ops.size() <= found.ops.size())
    return std::nullopt;
  const Guide guide{.allows = [&](const Failure& part) { return !std::ranges::includes(key_of(part).ops, found.ops); },
                    .is_far_enough = [](const Failure&) { return true; }};
  const ShrunkFailure rest = reduce(trial_, failure, shrink_options(hit, /*structure_only=*/true), guide);
  if (!rest.is_far_enough) return std::nullopt;
  // Shrinking spares the checks that only confirm a violation.
  const Effort effort{.rerun = effort_to_repeat(failure.outcome.judgement).rerun};
  Failure hidden{rest.smallest.test_case, trial_.run(rest.smallest.test_case, effort)};
  return hidden.outcome.judgement.violated() ? std::optional(std::move(hidden)) : std::nullopt;
}

/// What reads a wrong value may turn one symptom into another, as a broadcast turns a wrong shape into wrong values.
/// The bug is what the same rewrite shows without those readers, or it would have a key for each of them.
std::optional<Failure> Triage::at_its_source(const Failure& failure) {
  constexpr int kMostOps = 12;
  const BugKey key = key_of(failure);
  if (!failure.outcome.after || count_ops(failure.test_case.program) > kMostOps) return std::nullopt;
  for (const Case& beginning : beginnings_of(with_its_inputs(failure).test_case)) {
    Failure part{beginning, trial_.run(beginning, {.rerun = false, .runtime = RuntimeUse::Confirming})};
    if (!part.outcome.judgement.violated() || !part.outcome.after) continue;
    if (const BugKey its = key_of(part); its.passes == key.passes && its.ops == key.ops) return part;
  }
  return std::nullopt;
}

ShrinkOptions Triage::shrink_options(const Hit& hit, bool structure_only) const {
  ShrinkOptions options{.should_stop = hooks_.should_stop, .structure_only = structure_only};
  // A failure that hangs on the count of values hardly shrinks, and the whole round waits for it.
  if (hit.model.empty()) options.max_operators = structure_only ? 8'000 : 25'000;
  return options;
}

ShrunkFailure Triage::narrowed(const Failure& failure, const Hit& hit, bool structure_only) {
  Guide guide{.is_far_enough = [&](const Failure& smaller) {
    offer_draft(smaller, hit);
    return !hit.seen.empty() && hit.seen.contains(key_of(smaller));
  }};
  // What is new in a case that once held must not be shrunk away, leaving a bug that was there all along.
  if (hit.held_on == kOnTheBase) {
    guide.allows = [&](const Failure& smaller) { return precedent_->on_base(smaller) == Past::Held; };
  } else if (!hit.held_on.empty()) {
    guide.allows = [&](const Failure& smaller) { return !precedent_->known_keys().contains(key_of(smaller)); };
  }
  const ShrinkOptions options = shrink_options(hit, structure_only);
  ShrunkFailure shrunk = reduce(trial_, failure, options, guide);
  const Strings& pipeline = shrunk.smallest.test_case.pipeline;
  if (shrunk.is_far_enough || pipeline.size() != 1 || !trial_.catalog().as_set(pipeline.front())) return shrunk;
  // In a large program, other bugs can make it seem that the failure needs more passes than it does.
  const Failure isolated = isolate_passes(trial_, shrunk.smallest, options.should_stop);
  return isolated.test_case.pipeline == pipeline ? shrunk : reduce(trial_, isolated, options, guide);
}

Resolved Triage::resolve(const Hit& hit) {
  const int tries = is_unrepeatable(hit.cause) ? 0 : 5;
  Failure failure{parse_case_file(hit.case_text, "a shrunk case", true, trial_.catalog().registry().ops).test_case};
  const bool is_own = is_own_program(failure.test_case.program);
  const bool is_slow = trial_.has_slow_runtime(failure.test_case.pipeline);
  for (int tried = 0; tried < tries && !failure.outcome.judgement.violated(); ++tried) {
    failure.outcome =
        trial_.run(failure.test_case, {.rerun = !is_own || hit.property == Property::kDeterministic,
                                       .runtime = is_slow && tried == 0 ? RuntimeUse::Confirming : RuntimeUse::Full});
    // Then it is the rehearsal that differs, and not the pass that fails by chance.
    if (is_own && !failure.outcome.judgement.violated() &&
        trial_.run(failure.test_case, {.shortcuts = {.rehearses = true}}).judgement.violated())
      break;
  }
  if (!failure.outcome.judgement.violated()) {
    if (is_own) return {.key = hit.cause, .is_refuted = true};
    failure.outcome = {
        .judgement = {Verdict::Violated, hit.property, hit.detail + "\nit did not fail again when the case was rerun",
                      hit.cause.symptom.site},
        .culprit = Culprit::Pass,
        .blamed = hit.cause.passes,
        .before = trial_.spelled(failure.test_case).program};
    Finding finding = finding_of({.smallest = failure, .repeats = false}, hit);
    return {finding.key, std::move(finding)};
  }
  if (const BugKey key = key_of(failure); hit.seen.contains(key)) return {key};
  ShrunkFailure shrunk = narrowed(failure, hit, /*structure_only=*/false);
  if (!shrunk.is_far_enough && shrunk.finished && hit.held_on.empty()) {
    if (const auto source = at_its_source(shrunk.smallest)) shrunk = narrowed(*source, hit, /*structure_only=*/false);
  }
  if (shrunk.is_far_enough) return {key_of(shrunk.smallest)};
  if ((hit.held_on == kOnTheBase || hit.held_on == kAsAVariant) && precedent_->held_by_luck(shrunk.smallest)) {
    Hit plain = hit;
    plain.case_text = to_text(CaseFile{with_its_inputs(shrunk.smallest).test_case});
    plain.held_on.clear();
    plain.seen.clear();
    return resolve(plain);
  }
  shrunk.repeats = repeats(trial_, shrunk.smallest);
  // The base is asked again, since one bug in the whole case may have hidden another, there or here.
  Hit settled = hit;
  if (precedent_ != nullptr && hit.held_on.empty()) {
    const Past past = past_of(shrunk.smallest);
    if (past != Past::Unknown) settled.is_old = past == Past::FailedAlike;
    if (past == Past::Held && !precedent_->held_by_luck(shrunk.smallest)) settled.held_on = kOnTheBase;
  }
  Finding finding = finding_of(shrunk, settled);
  if (shrunk.repeats && shrunk.finished) finding.impact = impact_of(trial_, shrunk.smallest);
  return {finding.key, std::move(finding)};
}

Hit Triage::unrepeatable(const Case& test_case, Strings blamed, const PassFailure& failure, const Origin& origin) {
  Hit hit = hit_from(origin, test_case, test_case.pipeline.size());
  hit.held_on.clear();
  hit.cause = unrepeatable_key(std::move(blamed), {failure.property, failure.site});
  hit.case_text = to_text(CaseFile{test_case});
  hit.property = failure.property;
  hit.detail = fmt::format("{}\nits process had served earlier calls, and one of those may have done the damage",
                           failure.what());
  return hit;
}

Finding Triage::finding_of(const ShrunkFailure& reduction, const Hit& hit) {
  Finding finding = make_finding(trial_, reduction, hit.original, hit.is_given);
  finding.first_case = hit.case_index;
  finding.model = hit.model;
  finding.standing = hit.is_old ? Standing::Old : Standing::New;
  // One that comes and goes may have held by chance.
  if (reduction.repeats) finding.held_on = hit.held_on;
  return finding;
}

void Triage::offer_draft(const Failure& failure, const Hit& hit) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  // What a rehearsal shows is not fit to be saved.
  if (!hooks_.on_draft || start < next_draft_ || is_own_program(failure.test_case.program)) return;
  hooks_.on_draft(finding_of({.smallest = failure, .finished = false}, hit));
  next_draft_ = Clock::now() + std::max<Clock::duration>(std::chrono::seconds(2), 10 * (Clock::now() - start));
}

}  // namespace irvet
