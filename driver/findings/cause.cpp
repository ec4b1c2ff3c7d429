#include "driver/findings/cause.h"
#include "families/family.h"
#include "verifier/support/property.h"

#include <algorithm>
#include <array>
#include <tuple>

namespace irvet {
namespace {

/// A pass that breaks one of these does so whichever operators are there.
constexpr std::array<std::string_view, 5> kRulesOfAnyOperator{"input.dropped", "input.default", "bound-twice",
                                                              "use-before-definition", "stale-constant"};

/// A family labels the use of what an edition lacks with its own name and that of its editions.
bool is_rule_of_editions(const std::string& site) {
  return std::ranges::any_of(families(), [&](const Family* family) {
    const Editions* editions = family->language().spellings.editions;
    return editions != nullptr && site == family->info().name + "." + editions->key;
  });
}

/// The other passes of a set mostly do no more than bring about what one of them fails on.
bool is_of_passes(const BugKey& cause, const BugKey& plainer) {
  if (cause.passes.size() < 2 || plainer.passes.empty()) return cause.passes == plainer.passes;
  if (plainer.passes.size() == 1) return std::ranges::count(cause.passes, plainer.passes.front()) > 0;
  return cause.passes.back() == plainer.passes.back();
}

}  // namespace

bool symptom_tells_cause(const PipelineOutcome& outcome) {
  const Symptom symptom = symptom_of(outcome);
  if (symptom.property == Property::kNoCrash)
    return !symptom.site.starts_with("SIG") && !symptom.site.starts_with("exit");
  if (symptom.property == Property::kSameAliasing) return true;
  // With no result to compare, every operator counts as touched, and the target's own words say more.
  const bool is_targets_verdict =
      !outcome.after && outcome.unlifted && native_family(outcome.unlifted.get()) == nullptr;
  return is_targets_verdict || is_rule_of_editions(symptom.site) ||
         std::ranges::count(kRulesOfAnyOperator, symptom.site) > 0;
}

BugKey cause_of(BugKey key, const PipelineOutcome& outcome) {
  if (symptom_tells_cause(outcome)) return {std::move(key.passes), std::move(key.symptom)};
  if (key.marks == Strings{kNotShrunk}) key.marks.clear();
  return key;
}

bool is_form_of(const BugKey& cause, const BugKey& plainer) {
  return is_of_passes(cause, plainer) && cause.symptom == plainer.symptom && cause.ops == plainer.ops &&
         (plainer.marks.empty() || std::ranges::find_first_of(cause.marks, plainer.marks) != cause.marks.end());
}

std::vector<Finding> one_for_each_cause(std::vector<Finding> findings) {
  std::ranges::stable_sort(findings, {}, [](const Finding& finding) {
    return std::tuple(finding.key.passes.size(), finding.key.marks == Strings{kNotShrunk}, finding.ops,
                      finding.key.marks.size(), finding.key.marks);
  });
  std::vector<Finding> kept;
  for (Finding& finding : findings) {
    const auto plainer = std::ranges::find_if(kept, [&](const Finding& other) {
      if (other.standing != finding.standing) return false;
      if (finding.standing == Standing::Known) return other.id() == finding.id();
      return is_form_of(finding.cause, other.cause) || is_form_of(other.cause, finding.cause);
    });
    if (plainer == kept.end()) {
      kept.push_back(std::move(finding));
    } else {
      plainer->count += finding.count;
    }
  }
  std::ranges::stable_sort(kept, {}, &Finding::first_case);
  return kept;
}

}  // namespace irvet
