#include "driver/findings/trigger.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "driver/findings/difference.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/hash.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

constexpr const char* kNesting = "nesting";

void add_marks(const Function& function, const Binding& binding, std::set<std::string>& marks) {
  if (binding.kind() != OpKind::Tensor) return;
  for (const auto& [name, value] : binding.attrs) {
    const AttrSpec& spec = *binding.op->find_attr(name);
    if (!spec.required && !(spec.default_value && identical(*spec.default_value, value))) marks.insert(name);
  }
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    const OperandSpec& spec = *binding.op->operand_spec(i);
    if (!binding.operands[i]) continue;
    const Type& type = function.type(binding.operands[i]);
    if (spec.presence == Presence::Optional) marks.insert(spec.name);
    const bool could_be_plain = spec.dtypes.contains(DType::F32) && !spec.steers;
    if (could_be_plain && type.is_tensor() && type.dtype() != DType::F32) marks.insert("a dtype");
  }
}

Strings marks_of(const Failure& failure, const Strings& ops) {
  const Module& program = failure.test_case.program;
  std::set<std::string> marks;
  for (const auto& function : program.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      if (ops.empty() || std::ranges::binary_search(ops, binding.name())) add_marks(*function, binding, marks);
    });
  }
  const Function& main = program.main();
  for (const Var param : main.body.params) {
    if (main.vars[param.id].default_value) marks.insert("a default");
    if (!main.type(param).sizes()) marks.insert("a symbolic dim");
    if (element_count(main.type(param).sizes().value_or(Sizes())) == 0) marks.insert("an empty tensor");
  }
  if (main.body.results.size() > 1) marks.insert("several results");
  for (const std::string& choice : split(to_text(failure.test_case.spelling), ' ')) {
    if (choice != to_text(Spelling())) marks.insert(choice.substr(0, choice.find('=')));
  }
  return {marks.begin(), marks.end()};
}

std::string file_name_part(const std::string& pass) {
  constexpr size_t kLongest = 48;
  std::string name = pass.substr(pass.find_last_of(":#") + 1, kLongest);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return name;
}

/// It is one bug whichever operator read the input.
bool is_dropped_input(const Judgement& judgement) {
  return judgement.site == "input.dropped" || judgement.site == "input.default";
}

/// A runtime that sorts the nodes anew sees a clash between a block and what comes after it.
bool is_refused_for_a_clash(const Judgement& judgement) {
  return judgement.property == "runs" && judgement.detail.find("single static assignment") != std::string::npos;
}

/// A pass names and sorts all operators alike.
bool is_of_names_or_order(const Judgement& judgement) {
  return judgement.site == "bound-twice" || judgement.site == "use-before-definition" ||
         is_refused_for_a_clash(judgement);
}

/// A pass that does not ask what the opset has is wrong for every operator that came later.
bool ignores_the_opset(const Judgement& judgement) { return judgement.site == "onnx.opset"; }

/// Then the operators that read the constant only carry the fault.
bool mistypes_only_a_constant(const PipelineOutcome& outcome) {
  if (outcome.judgement.site != "stale-type" || !outcome.after) return false;
  const std::optional<Diagnostic> fault = infer_types(*outcome.after).error;
  return fault && fault->op == "const" && keeps_every_operator(outcome.before, *outcome.after);
}

bool is_holder(const std::string& op) { return op == "if" || op == "loop" || op == "call"; }

struct Touched {
  Strings ops;
  bool is_nested = false;
};

/// Without what only holds or carries the operators that matter. A bug that needs a block mostly takes any kind.
Touched touched_by(const PipelineOutcome& outcome) {
  std::set<std::string> computing;
  std::set<std::string> holding;
  bool has_identity = false;
  for (const Binding* binding : touched_bindings(outcome.before, outcome.after.value_or(Module()))) {
    if (binding->is("Identity")) {
      has_identity = true;
    } else {
      (is_holder(binding->name()) ? holding : computing).insert(binding->name());
    }
  }
  if (!computing.empty()) return {{computing.begin(), computing.end()}, !holding.empty()};
  if (holding.empty() && has_identity) return {{"Identity"}};
  return {{holding.begin(), holding.end()}};
}

}  // namespace

/// A wrong shape is ill-typed if something reads it or its type is stated, and fails to run if it shows only then.
std::string symptom_of(const std::string& property) {
  if (property == "well-typed" || property == "runs" || property == "same-dtypes") return "same-shapes";
  return property == "same-specials" ? "same-values" : property;
}

bool Trigger::covers(const Trigger& other) const {
  const bool holds_them =
      !ops.empty() && std::ranges::all_of(ops, is_holder) && std::ranges::count(other.marks, kNesting) > 0;
  const bool has_ops = holds_them || (ops.empty() ? other.ops.empty() : std::ranges::includes(other.ops, ops));
  const auto is_blamed_there = [&](const std::string& pass) { return std::ranges::count(other.passes, pass) > 0; };
  // The other passes of a set mostly do no more than bring about what this one fails on.
  const bool is_subset =
      !passes.empty() && !(ops.empty() && site.empty()) && std::ranges::all_of(passes, is_blamed_there);
  const bool ends_alike = passes.size() > 1 && other.passes.size() > 1 && passes.back() == other.passes.back();
  const bool has_passes = passes == other.passes || is_subset || ends_alike;
  return has_passes && symptom == other.symptom && site == other.site && has_ops;
}

bool Trigger::needs_other_than(const Trigger& other) const {
  return !marks.empty() && std::ranges::find_first_of(marks, other.marks) == marks.end();
}

bool Trigger::is_bug_of(const Trigger& other) const {
  // A pass that mixes values up by their names does so whichever operators read them.
  const auto needs_names = [](const Trigger& trigger) { return std::ranges::count(trigger.marks, "names") > 0; };
  if (passes == other.passes && symptom == other.symptom && needs_names(*this) && needs_names(other)) return true;
  return covers(other) && (other.marks.empty() || !needs_other_than(other));
}

std::string Trigger::id(bool with_marks) const {
  const std::string unusual = with_marks ? "\n" + join(marks, ",") : "";
  const uint64_t hash = hash_text(join(Strings{join(passes, ","), symptom, site, join(ops, ",")}, "\n") + unusual);
  return fmt::format("{}-{:06x}", passes.empty() ? "no-pass" : file_name_part(passes.back()), hash >> 40);
}

bool depends_on_program(const Judgement& judgement) {
  if (judgement.property == "no-crash") return judgement.site.starts_with("SIG");
  return judgement.property != "terminates" && !is_dropped_input(judgement) && !is_of_names_or_order(judgement) &&
         !ignores_the_opset(judgement);
}

Trigger trigger_of(const Failure& failure) {
  const PipelineOutcome& outcome = failure.outcome;
  const Judgement& judgement = outcome.judgement;
  Trigger trigger{outcome.blamed, symptom_of(judgement.property)};
  if (judgement.property == "no-crash" || judgement.property == "well-formed" || is_dropped_input(judgement))
    trigger.site = judgement.site;
  if (is_refused_for_a_clash(judgement)) return {outcome.blamed, "well-formed", "bound-twice"};
  if (!depends_on_program(judgement)) return trigger;
  // With no result to compare, every operator counts as touched. For TVM's verdict on the form, its words say more.
  if (!outcome.after && outcome.unlifted && outcome.unlifted->format != "onnx") return trigger;
  const Touched touched = touched_by(outcome);
  if (!mistypes_only_a_constant(outcome)) trigger.ops = touched.ops;
  trigger.marks = marks_of(failure, trigger.ops);
  if (touched.is_nested) trigger.marks.insert(std::ranges::lower_bound(trigger.marks, kNesting), kNesting);
  return trigger;
}

}  // namespace irvet
