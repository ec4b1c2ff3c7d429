#include "driver/findings/trigger.h"

#include <algorithm>
#include <cctype>
#include <functional>
#include <map>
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

/// Visits each operator's name with a hash of its operation and, if asked, of the operators that feed it.
void for_each_op(const Module& module, bool with_feeders,
                 const std::function<void(const std::string&, uint64_t)>& visit) {
  for (const auto& function : module.functions()) {
    // The module may be ill-formed, so variables are not used as indices.
    std::map<Var, uint64_t> feeders;
    for_each_binding(function->body, [&](const Binding& binding) {
      if (binding.op == nullptr || binding.kind() == OpKind::Const) return;
      uint64_t hash = hash_operation(binding);
      for (const Var operand : binding.operands) hash = hash_combine(hash, with_feeders ? feeders[operand] : 0);
      for (const Var result : binding.results) feeders[result] = hash_text(binding.name());
      visit(binding.name(), hash);
    });
  }
}

/// The operators that the pass removed or altered, or else those that it rewired. The rest only carry the fault to a
/// result.
Strings touched_ops(const Module& before, const Module& after) {
  std::set<std::string> names;
  for (const bool with_feeders : {false, true}) {
    if (!names.empty()) break;
    std::multiset<uint64_t> kept;
    for_each_op(after, with_feeders, [&](const std::string&, uint64_t hash) { kept.insert(hash); });
    for_each_op(before, with_feeders, [&](const std::string& name, uint64_t hash) {
      if (kept.extract(hash).empty()) names.insert(name);
    });
  }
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
  if (depends_on_program(judgement)) trigger.ops = touched_ops(outcome.before, outcome.after.value_or(Module()));
  return trigger;
}

}  // namespace irvet
