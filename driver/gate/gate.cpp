#include "driver/gate/gate.h"

#include <algorithm>
#include <filesystem>

#include "driver/files/model.h"
#include "verifier/ir/analysis.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

constexpr const char* kNoReason = "Not looked at yet";

bool is_same_bug(const Trigger& a, const Trigger& b) { return a.is_bug_of(b) || b.is_bug_of(a); }

/// Close enough to share an entry and its reason, though neither stands for the other.
bool is_akin(const Trigger& a, const Trigger& b) {
  return a.passes == b.passes && !a.ops.empty() && a.ops == b.ops &&
         (a.marks.empty() || b.marks.empty() || !a.needs_other_than(b));
}

Strings saved_cases_in(const std::string& folder) {
  std::set<std::string> paths;
  if (!fs::exists(folder)) return {};
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.path().extension() == ".ir") paths.insert(entry.path());
  }
  return {paths.begin(), paths.end()};
}

}  // namespace

Gate::Gate(Catalog& catalog, TestOptions options, Baseline baseline)
    : trial_(catalog, std::move(options), Guard::Isolate), baseline_(std::move(baseline)) {
  for (const KnownBug& bug : baseline_.known) {
    for (const KnownCase& known : bug.cases) replay(known.text);
  }
}

Gate::Replay Gate::replay(const std::string& text) {
  return replays_[text] =
             replay(parse_case_file(text, "a stored case", true, trial_.catalog().registry().ops).test_case);
}

Gate::Replay Gate::replay(Case test_case) {
  try {
    trial_.catalog().find(test_case.pipeline);
  } catch (const InputError& unknown) {
    return {Fate::PassIsGone, {std::move(test_case), {.judgement = {Verdict::Skipped, "", unknown.what()}}}};
  }
  PipelineOutcome outcome = trial_.run(test_case);
  const Fate fate = outcome.judgement.violated() ? Fate::Fails : outcome.judgement.held() ? Fate::Holds : Fate::Unclear;
  return {fate, {std::move(test_case), std::move(outcome)}};
}

bool Gate::fires(const Replay& replay, const std::string& pass) const {
  const auto is_firing = [&](const PassRun& run) { return run.name == pass && run.changed; };
  return std::ranges::any_of(replay.failure.outcome.runs, is_firing);
}

/// A faulty rewrite is right on some programs, and its fix may be to leave those alone too.
bool Gate::went_with_a_fix(const Replay& witness, const std::string& pass) const {
  std::set<std::string, std::less<>> ops;
  for_each_binding(witness.failure.test_case.program, [&](const Binding& binding) { ops.emplace(binding.name()); });
  const auto is_its_fix = [&](const KnownCase& known) {
    const Trigger& trigger = known.trigger;
    return replays_.at(known.text).fate == Fate::Holds && std::ranges::count(trigger.passes, pass) > 0 &&
           !trigger.ops.empty() && std::ranges::includes(ops, trigger.ops);
  };
  return std::ranges::any_of(baseline_.known,
                             [&](const KnownBug& bug) { return std::ranges::any_of(bug.cases, is_its_fix); });
}

void Gate::replay_saved(const std::string& folder, RunRecord& record) {
  const auto report = [&](const Replay& replayed) {
    if (replayed.fate != Fate::Fails) return;
    Finding finding = make_finding(trial_, {replayed.failure}, {count_ops(replayed.failure.test_case.program)});
    finding.first_case = -1;
    record.result.add(std::move(finding));
  };
  const auto check = [&](const Replay& replayed, const std::string& name) {
    report(replayed);
    if (replayed.fate == Fate::Fails || replayed.fate == Fate::Holds) return;
    record.problems.push_back(
        {"undecided", replayed.failure.test_case.pipeline.back(),
         fmt::format("the regression case {} was not decided: {}", name, replayed.failure.outcome.judgement.detail)});
  };
  for (const Regression& regression : baseline_.regressions) check(replay(regression.text), regression.id);
  for (const std::string& path : saved_cases_in(folder)) {
    const Case saved = load_model(path, trial_.catalog()).test_case;
    if (saved.pipeline.empty()) throw InputError("{} names no pipeline, so it is not a regression case", path);
    check(replay(saved), path);
  }
  for (const auto& [pass, text] : baseline_.witnesses) {
    const Replay replayed = replay(text);
    report(replayed);
    if (replayed.fate == Fate::Fails || fires(replayed, pass) || went_with_a_fix(replayed, pass)) continue;
    const std::string why = replayed.fate == Fate::Holds ? "" : " (" + replayed.failure.outcome.judgement.detail + ")";
    record.problems.push_back(
        {"witness", pass,
         "it no longer fires on its stored witness" + why + "; if that is meant, run --update-baseline"});
  }
}

const KnownBug* Gate::bug_of(const Trigger& trigger) const {
  for (const KnownBug& bug : baseline_.known) {
    for (const KnownCase& known : bug.cases) {
      const Replay& now = replays_.at(known.text);
      // A case that holds no longer vouches for its trigger, unless its bug may show on some runs only.
      const bool is_chancy = known.trigger.symptom == "deterministic" || known.trigger.site.starts_with("SIG");
      if ((now.fate != Fate::Holds || is_chancy) && is_same_bug(known.trigger, trigger)) return &bug;
      // Another release of irvet may describe the same failure otherwise.
      const bool fails_as_before =
          now.fate == Fate::Fails && symptom_of(now.failure.outcome.judgement.property) == known.trigger.symptom;
      if (fails_as_before && is_same_bug(trigger_of(now.failure), trigger)) return &bug;
    }
  }
  return nullptr;
}

void Gate::mark_known(RunRecord& record) const {
  std::set<const KnownBug*> seen;
  for (Finding& finding : record.result.findings) {
    const KnownBug* bug = bug_of(finding.trigger);
    if (bug == nullptr) continue;
    finding.standing = Standing::Known;
    finding.reason = bug->reason;
    seen.insert(bug);
  }
  const auto holds = [&](const KnownCase& known) { return replays_.at(known.text).fate == Fate::Holds; };
  for (const KnownBug& bug : baseline_.known) {
    if (!seen.contains(&bug) && std::ranges::all_of(bug.cases, holds)) record.fixed.push_back(bug.id);
  }
}

Baseline Gate::updated(const RunRecord& record) const {
  const auto fate_of = [&](const std::string& text) { return replays_.at(text).fate; };
  Baseline next{.known = baseline_.known};
  // One that fails again is among the findings, and goes back to the known with its reason.
  std::ranges::copy_if(baseline_.regressions, std::back_inserter(next.regressions), [&](const Regression& fixed) {
    return fate_of(fixed.text) == Fate::Holds || fate_of(fixed.text) == Fate::Unclear;
  });

  for (const Finding& finding : record.result.findings) {
    if (bug_of(finding.trigger) != nullptr) continue;
    auto entry = std::ranges::find_if(next.known, [&](const KnownBug& bug) {
      return bug.id == finding.id() || std::ranges::any_of(bug.cases, [&](const KnownCase& known) {
               return is_akin(known.trigger, finding.trigger);
             });
    });
    if (entry == next.known.end()) {
      const auto earlier = std::ranges::find(baseline_.regressions, finding.id(), &Regression::id);
      entry = next.known.insert(entry,
                                {finding.id(), earlier != baseline_.regressions.end() ? earlier->reason : kNoReason});
    }
    entry->cases.push_back({finding.trigger, finding.files.at("case.ir")});
  }

  for (KnownBug& bug : next.known) {
    std::erase_if(bug.cases, [&](const KnownCase& known) {
      const Fate fate = replays_.contains(known.text) ? fate_of(known.text) : Fate::Fails;
      const auto vouches = [&](const Finding& finding) {
        return finding.standing == Standing::Known && is_same_bug(known.trigger, finding.trigger);
      };
      const bool is_fixed = fate == Fate::Holds && std::ranges::none_of(record.result.findings, vouches);
      if (is_fixed) next.regressions.push_back({bug.id, bug.reason, known.text});
      return is_fixed || fate == Fate::PassIsGone;
    });
  }
  std::erase_if(next.known, [](const KnownBug& bug) { return bug.cases.empty(); });

  for (const auto& [pass, text] : baseline_.witnesses) {
    if (fires(replays_.at(text), pass) && fate_of(text) != Fate::Fails) next.witnesses[pass] = text;
  }
  next.witnesses.insert(record.result.witnesses.begin(), record.result.witnesses.end());
  return next;
}

std::vector<Finding> other_shapes(Catalog& catalog, const Suite& suite, CampaignOptions options,
                                  const std::vector<Finding>& findings) {
  constexpr int64_t kFewestCases = 3000;
  constexpr int64_t kCasesForEach = 300;
  options.patterns.clear();
  for (const Finding& finding : findings) {
    const Module program =
        parse_case_file(finding.files.at("case.ir"), "a finding", true, catalog.registry().ops).test_case.program;
    if (!has_op(program, OpKind::Opaque)) options.patterns.push_back({finding.id(), program.with_source(nullptr)});
  }
  if (options.patterns.empty() || !options.models.empty()) return {};
  options.own_patterns_only = true;
  options.keeps_witnesses = false;
  options.remote = nullptr;
  options.cases = std::max(kFewestCases, kCasesForEach * std::ssize(options.patterns));
  return run_campaign(catalog, suite, options).findings;
}

}  // namespace irvet
