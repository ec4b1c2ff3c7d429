#include "driver/gate/update.h"

#include <algorithm>

#include "driver/findings/privacy.h"
#include "driver/gate/variants.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/hash.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

constexpr const char* kNoReason = "Not looked at yet";

/// Programs near which to look for more.
struct Starts {
  std::vector<Pattern> patterns;
  std::vector<Module> own;

  void add(const std::string& name, const Module& program) {
    if (is_own_program(program)) own.push_back(program);
    if (!has_op(program, OpKind::Opaque)) patterns.push_back({name, program.with_source(nullptr)});
  }
  int64_t size() const { return std::ssize(patterns) + std::ssize(own); }
};

Starts starts_of(const std::vector<Finding>& findings, const Suite& suite, const OpRegistry& ops) {
  Starts starts;
  for (const Finding& finding : findings) {
    const auto blames = [&](const Strings& pipeline) {
      return finding.key.passes.empty() || std::ranges::find_first_of(pipeline, finding.key.passes) != pipeline.end();
    };
    if (std::ranges::any_of(suite.pipelines, blames) && !finding.is_private() && finding.files.contains("case.ir"))
      starts.add(finding.key.id(), stored_case(finding.files.at("case.ir"), ops).program);
  }
  return starts;
}

KnownCase case_of(const Finding& finding) {
  return {finding.key, {finding.is_private() ? "" : finding.files.at("case.ir")}, finding.model};
}

class Update {
 public:
  Update(Gate& gate, RunRecord& record) : gate_(gate), old_(gate.baseline()), record_(record) {}

  Baseline run() {
    // One that fails again is among the findings, and goes back to the known with its reason.
    std::ranges::copy_if(old_.regressions, std::back_inserter(next_.regressions), [&](const Regression& fixed) {
      return fate_of(fixed.text) == Gate::Fate::Holds || fate_of(fixed.text) == Gate::Fate::Unclear;
    });
    for (const KnownBug& bug : old_.known) keep(bug);
    const size_t first_new = next_.known.size();
    for (const Finding& finding : record_.result.findings) add(finding, first_new);
    for (const KnownBug& bug : next_.known) {
      if (bug.cases.empty() && std::ranges::count(next_.regressions, bug.id, &Regression::id) == 0)
        record_.notes.push_back(fmt::format("dropped {}, whose reason was: {}", bug.id, bug.reason));
    }
    std::erase_if(next_.known, [](const KnownBug& bug) { return bug.cases.empty(); });
    keep_witnesses();
    keep_held();
    record_all_variants();
    return std::move(next_);
  }

 private:
  Gate::Fate fate_of(const std::string& text) { return gate_.replay(text).fate; }

  bool is_gone(const KnownCase& known) {
    if (!known.stored.text.empty()) return fate_of(known.stored.text) == Gate::Fate::PassIsGone;
    const auto is_tested = [&](const std::string& pass) {
      return std::ranges::count(record_.result.passes, pass, &PassTally::name) > 0;
    };
    return !std::ranges::all_of(known.key.passes, is_tested);
  }

  void keep(const KnownBug& bug) {
    KnownBug& kept = next_.known.emplace_back(KnownBug{bug.id, bug.reason});
    for (KnownCase known : bug.cases) {
      const std::string& text = known.stored.text;
      if (gate_.is_fixed(known, record_.result)) {
        if (!text.empty()) next_.regressions.push_back({bug.id, bug.reason, text});
        continue;
      }
      const std::optional<BugKey> now = gate_.key_now(known);
      const bool fails_otherwise =
          !now && !text.empty() && !is_unrepeatable(known.key) && fate_of(text) == Gate::Fate::Fails;
      if (is_gone(known) || fails_otherwise) continue;
      if (now && (old_.version == 1 || known.key.marks != Strings{kNotShrunk})) known.key = *now;
      kept.cases.push_back(std::move(known));
    }
  }

  /// The keys that one update finds on the same operators share an entry. A later one is another bug, with its own
  /// reason.
  KnownBug& entry_for(const Finding& finding, size_t first_new) {
    if (finding.standing == Standing::Known) return *std::ranges::find(next_.known, finding.name, &KnownBug::id);
    for (KnownBug& bug : std::span(next_.known).subspan(first_new)) {
      const BugKey& first = causes_.at(bug.id);
      const bool is_akin = first.passes == finding.cause.passes && first.ops == finding.cause.ops &&
                           (!first.ops.empty() || first.symptom == finding.cause.symptom);
      if (is_akin && (finding.reason.empty() || finding.reason == bug.reason)) return bug;
    }
    std::string id = finding.key.id();
    for (int number = 2; std::ranges::count(next_.known, id, &KnownBug::id) > 0; ++number)
      id = fmt::format("{}-{}", finding.key.id(), number);
    causes_[id] = finding.cause;
    return next_.known.emplace_back(KnownBug{id, reason_for(finding)});
  }

  /// A bug that has come back, or was fixed only for its stored case, keeps what was said of it.
  std::string reason_for(const Finding& finding) const {
    if (!finding.reason.empty()) return finding.reason;
    for (const KnownBug& bug : old_.known) {
      if (finding.held_on.empty() && std::ranges::count(bug.cases, finding.key, &KnownCase::key) > 0) return bug.reason;
    }
    const auto earlier = std::ranges::find(old_.regressions, finding.key.id(), &Regression::id);
    return earlier != old_.regressions.end() ? earlier->reason : kNoReason;
  }

  void add(const Finding& finding, size_t first_new) {
    const bool is_stored = std::ranges::any_of(next_.known, [&](const KnownBug& bug) {
      return std::ranges::any_of(bug.cases, [&](const KnownCase& known) {
        return known.key == finding.key && (finding.held_on.empty() || known.model == finding.model);
      });
    });
    if (!is_stored && finding.files.contains("case.ir"))
      entry_for(finding, first_new).cases.push_back(case_of(finding));
  }

  void keep_witnesses() {
    const bool were_cut_from_models = old_.version == 1 && !record_.result.models.empty();
    for (const auto& [pass, text] : old_.witnesses) {
      const Gate::Replay& now = gate_.replay(text);
      if (were_cut_from_models && !holds_only_plain_values(now.failure.test_case)) continue;
      if (now.fires(pass) && now.fate != Gate::Fate::Fails) next_.witnesses[pass] = text;
    }
    for (const auto& [pass, text] : record_.result.witnesses) {
      if (gate_.replay(text).fires(pass) && fate_of(text) != Gate::Fate::Fails) next_.witnesses.emplace(pass, text);
    }
  }

  bool has_known_bug(const Strings& pipeline) const {
    const auto is_its = [&](const KnownCase& known) {
      return std::ranges::find_first_of(pipeline, known.key.passes) != pipeline.end();
    };
    return std::ranges::any_of(next_.known,
                               [&](const KnownBug& bug) { return std::ranges::any_of(bug.cases, is_its); });
  }

  /// Any failure of a pass with no known bug is new, so in a large group a few cases of it are enough.
  size_t held_cases_for(const Strings& pipeline) const {
    constexpr size_t kMost = 24;
    constexpr size_t kFewest = 4;
    constexpr size_t kOfAll = 72;
    return has_known_bug(pipeline) ? kMost : std::clamp(kOfAll / record_.result.held.size(), kFewest, kMost);
  }

  /// Those that are stored stay for as long as they fire and hold, so that the file changes little.
  void keep_held() {
    std::map<Strings, std::vector<HeldCase>> kept;
    const auto keep_if_held = [&](const std::string& text) {
      const Gate::Replay& now = gate_.replay(text);
      const Case& test_case = now.failure.test_case;
      const auto fires = [&](const std::string& pass) { return now.fires(pass); };
      if (now.fate != Gate::Fate::Holds || std::ranges::none_of(test_case.pipeline, fires)) return;
      kept[test_case.pipeline].push_back({text, features_of(now.failure.outcome, test_case.spelling)});
      next_.held.push_back({text});
    };
    for (const StoredCase& held : old_.held) keep_if_held(held.text);
    for (const auto& [pipeline, found] : record_.result.held) {
      const std::vector<HeldCase> stored = kept[gate_.trial().catalog().prepared(pipeline)];
      const size_t room = std::max(held_cases_for(pipeline), stored.size()) - stored.size();
      for (const HeldCase& held : found.choose(room, stored)) keep_if_held(held.text);
    }
    next_.held_models = record_.result.interrupted ? old_.held_models : decltype(next_.held_models)();
    for (const auto& [subject, held] : record_.result.held_on_models) {
      if (held) next_.held_models[subject.first].insert(subject.second);
    }
  }

  void record_all_variants() {
    constexpr int kOfABug = 192;
    constexpr int kOfAHeldCase = 12;
    const auto record = [&](StoredCase& stored, int count) {
      const Case& test_case = gate_.replay(stored.text).failure.test_case;
      const bool has_variants = is_own_program(test_case.program) || !has_op(test_case.program, OpKind::Opaque);
      stored.variants = !has_variants ? "" : record_variants(gate_.trial(), test_case, count);
    };
    for (KnownBug& bug : next_.known) {
      for (KnownCase& known : bug.cases) {
        // A variant that holds by chance would fail the gate by chance, and each that hangs costs a time-out.
        const bool is_steady = !is_unrepeatable(known.key) && known.key.symptom.property != Property::kTerminates;
        if (is_steady && !known.stored.text.empty())
          record(known.stored, std::max(kOfAHeldCase, kOfABug / static_cast<int>(bug.cases.size())));
      }
    }
    for (StoredCase& held : next_.held) {
      if (has_known_bug(gate_.replay(held.text).failure.test_case.pipeline)) record(held, kOfAHeldCase);
    }
  }

  Gate& gate_;
  const Baseline& old_;
  RunRecord& record_;
  Baseline next_;
  /// By id: the cause of the first finding of each new entry.
  std::map<std::string, BugKey> causes_;
};

}  // namespace

void explore(Catalog& catalog, const Suite& suite, CampaignOptions options, CampaignResult& run) {
  constexpr int64_t kFewestCases = 3000;
  constexpr int64_t kCasesForEach = 300;
  constexpr int64_t kRepeatsForEach = 50;
  constexpr int64_t kFewestRepeats = 300;
  constexpr int64_t kCasesBesideModels = 1000;
  constexpr double kSecondsBesideModels = 10;
  Starts starts = starts_of(run.findings, suite, catalog.registry().ops);
  // A pass that seldom fired has shown too few cases that hold, and too few of its bugs.
  constexpr int64_t kFewFirings = 50;
  for (const auto& [pass, text] : run.witnesses) {
    const auto has_it = [&, &name = pass](const Strings& pipeline) { return std::ranges::count(pipeline, name) > 0; };
    if (std::ranges::any_of(suite.pipelines, has_it) && run.tally(pass).changed < kFewFirings)
      starts.add(pass, stored_case(text, catalog.registry().ops).program);
  }
  options.remote = nullptr;
  const auto search = [&] {
    const CampaignResult more = run_campaign(catalog, suite, options);
    run.add(CampaignResult{
        .findings = more.findings, .witnesses = more.witnesses, .interrupted = more.interrupted, .held = more.held});
  };
  options.seed = hash_combine(options.seed, 1);
  options.patterns.insert(options.patterns.end(), starts.patterns.begin(), starts.patterns.end());
  options.own_seeds = starts.own;
  if (!options.models.empty()) {
    options.models.clear();
    options.model_names.clear();
    options.ignores_violations = true;
    options.cases = kCasesBesideModels;
    options.seconds = kSecondsBesideModels;
    return search();
  }
  if (starts.size() == 0) return;
  options.patterns = starts.patterns;
  options.own_patterns_only = true;
  // A gate of few cases has slow passes.
  const int64_t fewest = std::min(kFewestCases, 3 * options.cases.value_or(kFewestCases));
  options.cases = std::max(fewest, kCasesForEach * starts.size());
  options.most_repeats = std::max(kFewestRepeats, kRepeatsForEach * starts.size());
  search();
}

Baseline updated(Gate& gate, RunRecord& record) { return Update(gate, record).run(); }

}  // namespace irvet
