#include "driver/findings/trigger.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"
#include "verifier/support/hash.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

/// A wrong shape is ill-typed if something reads it or its type is stated, and fails to run if it shows only then.
std::string symptom_of(const std::string& property) {
  if (property == "well-typed" || property == "runs" || property == "same-dtypes") return "same-shapes";
  return property == "same-specials" ? "same-values" : property;
}

/// The operators that the pass removed or altered; the rest only carry the fault to a result. All of them, if it left
/// nothing to compare with.
Strings touched_ops(const Module& before, const std::optional<Module>& after) {
  std::multiset<uint64_t> kept;
  const auto key = [](const Binding& binding) {
    return hash_combine(hash_operation(binding), binding.operands.size());
  };
  if (after) {
    for_each_binding(*after, [&](const Binding& binding) {
      if (binding.op != nullptr) kept.insert(key(binding));
    });
  }
  std::set<std::string> names;
  for_each_binding(before, [&](const Binding& binding) {
    if (binding.kind() != OpKind::Const && kept.extract(key(binding)).empty()) names.insert(binding.name());
  });
  return {names.begin(), names.end()};
}

std::string file_name_part(const std::string& pass) {
  constexpr size_t kLongest = 48;
  std::string name = pass.substr(pass.find_last_of(":#") + 1, kLongest);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return name;
}

}  // namespace

bool Trigger::covers(const Trigger& other) const {
  const bool has_ops = ops.empty() ? other.ops.empty() : std::ranges::includes(other.ops, ops);
  return passes == other.passes && symptom == other.symptom && site == other.site && has_ops;
}

std::string Trigger::id() const {
  const uint64_t hash = hash_text(join(Strings{join(passes, ","), symptom, site, join(ops, ",")}, "\n"));
  return fmt::format("{}-{:06x}", passes.empty() ? "no-pass" : file_name_part(passes.back()), hash >> 40);
}

bool depends_on_program(const Judgement& judgement) {
  if (judgement.property == "no-crash") return judgement.site.starts_with("SIG");
  return judgement.property != "terminates";
}

Trigger trigger_of(const Failure& failure) {
  const PipelineOutcome& outcome = failure.outcome;
  const Judgement& judgement = outcome.judgement;
  Trigger trigger{outcome.blamed, symptom_of(judgement.property)};
  if (judgement.property == "no-crash" || judgement.property == "well-formed") trigger.site = judgement.site;
  if (depends_on_program(judgement)) trigger.ops = touched_ops(outcome.before, outcome.after);
  return trigger;
}

}  // namespace irvet
