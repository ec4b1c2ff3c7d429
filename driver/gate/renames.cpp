#include "driver/gate/renames.h"

#include <algorithm>

#include "driver/files/case_file.h"

namespace irvet {
namespace {

std::set<std::string> passes_in(const Baseline& baseline, const OpRegistry& ops) {
  std::set<std::string> names;
  const auto add = [&](const Strings& passes) { names.insert(passes.begin(), passes.end()); };
  for (const KnownBug& bug : baseline.known) {
    for (const KnownCase& known : bug.cases) add(known.key.passes);
  }
  for (const Regression& fixed : baseline.regressions) add(stored_case(fixed.text, ops).pipeline);
  for (const auto& [pass, text] : baseline.witnesses) names.insert(pass);
  for (const auto& [pipeline, models] : baseline.held_models) add(pipeline);
  return names;
}

/// What follows the file, or empty for a command.
std::string name_in_file(const std::string& pass) {
  return pass.starts_with("cmd:") ? "" : pass.substr(pass.rfind(".py:"));
}

bool has_a_bug_of(const std::string& candidate, const std::string& gone, const Baseline& baseline, Trial& trial) {
  for (const KnownBug& bug : baseline.known) {
    for (const KnownCase& known : bug.cases) {
      if (known.stored.text.empty() || known.key.passes != Strings{gone}) continue;
      Case test_case = stored_case(known.stored.text, trial.catalog().registry().ops);
      test_case.pipeline = {candidate};
      const PipelineOutcome outcome = trial.run(test_case);
      if (outcome.judgement.violated() && symptom_of(outcome).kind() == known.key.symptom.kind()) return true;
    }
  }
  return false;
}

}  // namespace

Renames find_renames(const Baseline& baseline, const std::set<std::string>& tested, Trial& trial) {
  const std::set<std::string> stored = passes_in(baseline, trial.catalog().registry().ops);
  Strings gone;
  Strings fresh;
  std::ranges::set_difference(stored, tested, std::back_inserter(gone));
  std::ranges::set_difference(tested, stored, std::back_inserter(fresh));
  for (Strings* names : {&gone, &fresh}) std::erase_if(*names, std::not_fn(is_users_target));

  Renames renames;
  const auto match = [&](const std::function<bool(const std::string&, const std::string&)>& fits) {
    for (const std::string& old : Strings(gone)) {
      const auto fits_it = [&](const std::string& candidate) { return fits(old, candidate); };
      if (std::ranges::count_if(fresh, fits_it) != 1) continue;
      const std::string& name = renames[old] = *std::ranges::find_if(fresh, fits_it);
      std::erase(fresh, name);
      std::erase(gone, old);
    }
  };
  match([](const auto& old, const auto& name) {
    return !name_in_file(old).empty() && name_in_file(old) == name_in_file(name);
  });
  match([&](const auto& old, const auto& name) { return has_a_bug_of(name, old, baseline, trial); });
  match([&](const auto&, const auto&) { return gone.size() == 1; });
  return renames;
}

Strings renamed(Strings passes, const Renames& renames) {
  for (std::string& pass : passes) pass = renames.contains(pass) ? renames.at(pass) : pass;
  return passes;
}

Baseline renamed(Baseline baseline, const Renames& renames, const OpRegistry& ops) {
  if (renames.empty()) return baseline;
  const auto rename_in = [&](std::string& text) {
    if (text.empty()) return;
    CaseFile file = parse_case_file(text, "a stored case", true, ops);
    const Strings old = std::exchange(file.test_case.pipeline, renamed(file.test_case.pipeline, renames));
    if (old != file.test_case.pipeline) text = to_text(file);
  };
  for (KnownBug& bug : baseline.known) {
    for (KnownCase& known : bug.cases) {
      known.key.passes = renamed(known.key.passes, renames);
      rename_in(known.stored.text);
    }
  }
  for (Regression& fixed : baseline.regressions) rename_in(fixed.text);
  for (StoredCase& held : baseline.held) rename_in(held.text);
  for (auto& [pass, text] : std::exchange(baseline.witnesses, {})) {
    rename_in(text);
    baseline.witnesses[renamed({pass}, renames).front()] = text;
  }
  for (auto& [pipeline, models] : std::exchange(baseline.held_models, {}))
    baseline.held_models[renamed(pipeline, renames)].merge(models);
  return baseline;
}

}  // namespace irvet
