#include <algorithm>
#include <filesystem>

#include "driver/files/model.h"
#include "driver/gate/gate.h"
#include "driver/gate/variants.h"
#include "verifier/ir/analysis.h"

// The part of the gate that runs what is stored, before any new case is drawn.
namespace irvet {
namespace {

constexpr const char* kInTheBaseline = "when the baseline was written";

Strings saved_cases_in(const std::string& folder) {
  std::set<std::string> paths;
  if (!std::filesystem::exists(folder)) return {};
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".ir") paths.insert(entry.path());
  }
  return {paths.begin(), paths.end()};
}

}  // namespace

void Gate::replay_saved(const std::string& folder, RunRecord& record) {
  replay_known(record);
  replay_regressions(folder, record);
  replay_witnesses(record);
  replay_held(record);
}

void Gate::report(const Failure& failure, const Triage::Origin& origin, RunRecord& record, const std::string& reason) {
  const Symptom symptom = symptom_of(failure.outcome);
  const std::pair kind(failure.outcome.blamed, symptom.property + symptom.site);
  const bool is_one_of_many = origin.held_on == kInTheBaseline || origin.held_on == kAsAVariant;
  if (is_one_of_many && reported_.contains(kind)) return;
  Triage triage(trial_, this);
  for (Hit& hit : triage.hits(failure, origin)) {
    Resolved resolved = triage.resolve(hit);
    if (resolved.is_refuted) {
      record.problems.push_back(
          {"undecided", failure.test_case.pipeline.back(), "a stored case fails on some runs only"});
      continue;
    }
    Finding& finding = resolved.finding.value();
    finding.reason = reason;
    recognise(finding);
    if (finding.standing == Standing::New && !finding.held_on.empty()) reported_.insert(kind);
    record.result.add(std::move(finding));
  }
}

/// A known case that now fails in another way shows another bug.
void Gate::replay_known(RunRecord& record) {
  for (const KnownBug& bug : baseline_.known) {
    for (const KnownCase& known : bug.cases) {
      if (known.stored.text.empty() || key_now(known)) continue;
      const Replay& now = replay(known.stored.text);
      const bool is_by_chance =
          now.fate == Fate::Fails && known.key == unrepeatable_key(known.key.passes, symptom_of(now.failure.outcome));
      if (now.fate == Fate::Fails && !is_by_chance) report(now.failure, {.is_given = has_models_}, record);
    }
  }
}

void Gate::replay_regressions(const std::string& folder, RunRecord& record) {
  const auto check = [&](const Replay& now, const std::string& name, const Triage::Origin& origin,
                         const std::string& reason) {
    if (now.fate == Fate::Fails) report(now.failure, origin, record, reason);
    if (now.fate == Fate::Fails || now.fate == Fate::Holds) return;
    const Judgement& judgement = now.failure.outcome.judgement;
    // What the judge saw may quote the case's values.
    const bool says_why = now.fate == Fate::PassIsGone || !origin.is_given;
    record.problems.push_back({"undecided", now.failure.test_case.pipeline.back(),
                               fmt::format("the regression case {} was not decided: {}", name,
                                           says_why ? judgement.detail : "irvet replay says why")});
  };
  for (const Regression& fixed : baseline_.regressions)
    check(replay(fixed.text), fixed.id, {.is_given = has_models_, .held_on = "when its bug was fixed"}, fixed.reason);
  for (const std::string& path : saved_cases_in(folder)) {
    Case saved = load_model(path, trial_.catalog()).test_case;
    if (saved.pipeline.empty()) throw InputError("{} names no pipeline, so it is not a regression case", path);
    saved.pipeline = renamed(saved.pipeline, renames_);
    const std::string name = std::filesystem::path(path).lexically_relative(folder);
    const bool is_accepted = std::ranges::any_of(baseline_.known, [&](const KnownBug& bug) {
      return std::ranges::count(bug.cases, name, &KnownCase::model) > 0;
    });
    check(replay(saved), path, {.model = name, .is_given = true, .held_on = is_accepted ? "" : "when it was saved"},
          "");
  }
}

/// A faulty rewrite is right on some programs, and its fix may be to leave those alone too.
bool Gate::went_with_a_fix(const Replay& witness, const std::string& pass) const {
  std::set<std::string, std::less<>> ops;
  for_each_binding(witness.failure.test_case.program,
                   [&](const Binding& binding) { ops.emplace(operator_of(binding)); });
  const auto is_its_fix = [&](const KnownCase& known) {
    const BugKey& key = known.key;
    return !known.stored.text.empty() && replays_.at(known.stored.text).fate == Fate::Holds &&
           std::ranges::count(key.passes, pass) > 0 && !key.ops.empty() && std::ranges::includes(ops, key.ops);
  };
  return std::ranges::any_of(baseline_.known,
                             [&](const KnownBug& bug) { return std::ranges::any_of(bug.cases, is_its_fix); });
}

void Gate::replay_witnesses(RunRecord& record) {
  // Version 1 cut them from the given models.
  const bool is_given = has_models_ && baseline_.version == 1;
  for (const auto& [pass, text] : baseline_.witnesses) {
    const Replay& now = replay(text);
    if (now.fate == Fate::Fails) report(now.failure, {.is_given = is_given, .held_on = kInTheBaseline}, record);
    const bool acts = now.fate == Fate::Fails || now.fires(pass);
    if (!acts && went_with_a_fix(now, pass)) continue;
    // The witness has the last word on whether its pass fires.
    std::erase_if(record.listed, [&](const Listed& listed) { return std::ranges::count(listed.passes, pass) > 0; });
    if (!acts) {
      const bool says_why = now.fate == Fate::PassIsGone || (now.fate == Fate::Unclear && !is_given);
      record.problems.push_back(
          {"witness", pass,
           fmt::format("it no longer fires on its stored witness{}; if that is meant, run --update-baseline",
                       says_why ? " (" + now.failure.outcome.judgement.detail + ")" : "")});
    }
  }
}

void Gate::replay_held(RunRecord& record) {
  bool has_all_variants = true;
  const auto recheck = [&](const StoredCase& stored) {
    const Replay& now = replay(stored.text);
    if (stored.variants.empty() || now.fate == Fate::PassIsGone) return;
    const Recheck variants = recheck_variants(trial_, now.failure.test_case, stored.variants);
    has_all_variants &= variants.is_possible;
    if (variants.broken) report(*variants.broken, {.held_on = kAsAVariant}, record);
  };
  for (const StoredCase& held : baseline_.held) {
    if (const Replay& now = replay(held.text); now.fate == Fate::Fails)
      report(now.failure, {.held_on = kInTheBaseline}, record);
  }
  for (const StoredCase& held : baseline_.held) recheck(held);
  for (const KnownBug& bug : baseline_.known) {
    for (const KnownCase& known : bug.cases) {
      if (!known.stored.text.empty()) recheck(known.stored);
    }
  }
  if (updates_) return;
  if (baseline_.version == 1)
    record.notes.emplace_back(
        "the baseline has no held cases, so a bug near a known one may pass; run --update-baseline");
  if (!has_all_variants)
    record.notes.emplace_back(
        "this irvet draws other variants than the baseline's, which were not run; run --update-baseline");
}

}  // namespace irvet
