#include "driver/findings/key.h"

#include <algorithm>
#include <cctype>
#include <set>
#include <tuple>

#include "driver/findings/difference.h"
#include "families/own_program.h"
#include "properties/runs.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/hash.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using Names = std::set<std::string>;

/// Of the last line that a pass printed before it exited, less all that could come from the model or the machine.
/// It is a hash, so that a key is safe to publish.
std::string last_words(const PipelineOutcome& outcome) {
  const Strings lines = split(outcome.judgement.detail, '\n');
  if (lines.size() < 2) return "";
  Names of_model;
  for (const auto& function : outcome.before.functions()) {
    for (const VarInfo& var : function->vars) of_model.insert(var.name);
  }
  std::string line = lines.back();
  std::ranges::replace_if(line, [](unsigned char c) { return std::isalnum(c) == 0 && c != '_' && c != '/'; }, ' ');
  Strings words = split(line, ' ');
  std::erase_if(words, [&](const std::string& word) {
    return word.size() < 2 || word.find_first_of("0123456789/") != std::string::npos || of_model.contains(word) ||
           standard_ops().find(word) != nullptr;
  });
  return fmt::format(" saying {:06x}", hash_text(join(words, " ")) >> 40);
}

/// A type that has changed breaks the rule of whichever operator happens to read it, so only a rule that the pass's
/// own operators break is part of the bug.
Symptom type_symptom(const PipelineOutcome& outcome) {
  const Symptom changed_type{filed_under(Property::kWellTyped)};
  const std::optional<Diagnostic> fault = outcome.after ? infer_types(*outcome.after).error : std::nullopt;
  // Then it is the format's own checker that objects.
  if (!fault)
    return outcome.judgement.site == kCheckerSite ? Symptom{Property::kWellTyped, outcome.judgement.site}
                                                  : changed_type;
  if (fault->label == "stale-type") {
    const bool is_of_constant = fault->op == "const" && altered_bindings(outcome.before, *outcome.after).empty();
    return is_of_constant ? Symptom{Property::kWellTyped, "stale-constant"} : changed_type;
  }
  const auto is_at_fault = [&](const Binding* made) { return std::ranges::count(made->results, fault->at) > 0; };
  return std::ranges::any_of(altered_bindings(*outcome.after, outcome.before), is_at_fault)
             ? Symptom{Property::kWellTyped, fault->label}
             : changed_type;
}

bool is_holder(const std::string& op) { return op == "if" || op == "loop" || op == "call"; }

/// Without what only holds or carries the operators that matter. A bug that needs a block mostly takes any kind.
Strings touched_ops(const PipelineOutcome& outcome) {
  Names computing;
  Names holding;
  Names carrying;
  std::set<const Binding*> touched = touched_bindings(outcome.before, outcome.after.value_or(Module()));
  // Then the change is in constants or in the order of inputs, and any operator may be the one that it matters to.
  // A pass may also have been given an own program in another form than the one that is outlined.
  if (touched.empty() || is_own_program(outcome.before)) touched = touched_bindings(outcome.before, Module());
  for (const Binding* binding : touched) {
    const std::string& name = operator_of(*binding);
    (binding->is("Identity") ? carrying : is_holder(name) ? holding : computing).insert(name);
  }
  const Names& ops = !computing.empty() ? computing : !holding.empty() ? holding : carrying;
  return {ops.begin(), ops.end()};
}

void add_operator_marks(const Function& function, const Binding& binding, Names& marks) {
  for (const auto& [name, value] : binding.attrs) {
    const AttrSpec& spec = *binding.op->find_attr(name);
    if (spec.required || (spec.default_value && identical(*spec.default_value, value))) continue;
    const bool is_choice = !spec.choices.empty() && kind_of(value) == AttrKind::String;
    marks.insert(is_choice ? name + "=" + std::get<std::string>(value) : name);
  }
  for (size_t i = 0; i < binding.operands.size(); ++i) {
    const OperandSpec& spec = *binding.op->operand_spec(i);
    if (!binding.operands[i]) continue;
    const Type& type = function.type(binding.operands[i]);
    if (spec.presence == Presence::Optional) marks.insert(spec.name);
    const bool could_be_plain = spec.dtypes.contains(DType::F32) && !spec.steers;
    if (could_be_plain && type.is_tensor() && type.dtype() != DType::F32) marks.emplace(to_text(type.dtype()));
  }
}

void add_interface_marks(const Function& main, Names& marks) {
  for (const Var param : main.body.params) {
    if (main.vars[param.id].default_value) marks.insert("a default");
    if (!main.type(param).sizes()) marks.insert("a symbolic dim");
    if (element_count(main.type(param).sizes().value_or(Sizes())) == 0) marks.insert("an empty tensor");
  }
  if (main.body.results.size() > 1) marks.insert("several results");
}

Strings marks_of(const Failure& failure, const Strings& ops) {
  const Module& program = failure.test_case.program;
  Names marks;
  for (const auto& function : program.functions()) {
    for_each_binding(function->body, [&](const Binding& binding) {
      const bool is_touched = std::ranges::binary_search(ops, binding.name());
      if (is_holder(binding.name()) && !is_touched) marks.insert("nesting");
      if (is_own_step(binding)) {
        for (std::string& mark : split(binding.attr<std::string>("node"), ',')) {
          if (!mark.empty()) marks.insert(std::move(mark));
        }
      }
      if (binding.kind() != OpKind::Tensor) return;
      if (is_touched) add_operator_marks(*function, binding, marks);
      if (!is_touched && !binding.is("Identity")) marks.insert("with " + binding.name());
    });
  }
  if (!is_own_program(program)) add_interface_marks(program.main(), marks);
  // Only a foreign pass sees the spelling.
  if (failure.outcome.before.source() != nullptr) {
    for (const auto& [key, value] : failure.test_case.spelling.choices) marks.insert(key);
  }
  return {marks.begin(), marks.end()};
}

std::string file_name_part(const std::string& pass) {
  constexpr size_t kLongest = 48;
  std::string name = pass.substr(pass.find_last_of(":#") + 1, kLongest);
  std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0 && c != '-'; }, '_');
  return name;
}

}  // namespace

Symptom Symptom::kind() const {
  if (property != Property::kNoCrash) return *this;
  size_t end = site.size();
  for (const char* start : {" in ", " at ", ": ", " saying "}) end = std::min(end, site.find(start));
  return {property, site.substr(0, end)};
}

/// A wrong shape is ill-typed if something reads it or its type is stated, and fails to run if it shows only then.
std::string filed_under(const std::string& property) {
  if (property == Property::kWellTyped || property == Property::kRuns || property == Property::kSameDtypes)
    return Property::kSameShapes;
  return property == Property::kSameSpecials ? Property::kSameValues : property;
}

Symptom symptom_of(const PipelineOutcome& outcome) {
  const Judgement& judgement = outcome.judgement;
  const std::string& property = judgement.property;
  if (property == Property::kWellTyped) return type_symptom(outcome);
  // A runtime that sorts the nodes anew sees a clash between a block and what comes after it.
  if (property == Property::kRuns && judgement.detail.find("single static assignment") != std::string::npos)
    return {Property::kWellFormed, "bound-twice"};
  if (property == Property::kNoCrash && judgement.site.starts_with("exit"))
    return {property, judgement.site + last_words(outcome)};
  const std::string filed = filed_under(property);
  const bool is_of_results = filed == Property::kSameShapes || filed == Property::kSameValues;
  return {filed, is_of_results && !is_own_program(outcome.before) ? "" : judgement.site};
}

bool BugKey::operator<(const BugKey& other) const {
  return std::tie(passes, symptom.property, symptom.site, ops, marks) <
         std::tie(other.passes, other.symptom.property, other.symptom.site, other.ops, other.marks);
}

uint64_t BugKey::hash() const {
  const std::string plain = join(Strings{join(passes, ","), symptom.property, symptom.site, join(ops, ",")}, "\n");
  return hash_text(marks.empty() ? plain : plain + "\n" + join(marks, ","));
}

std::string BugKey::id() const {
  return fmt::format("{}-{:06x}", passes.empty() ? "no-pass" : file_name_part(passes.back()), hash() >> 40);
}

BugKey key_of(const Failure& failure) {
  const Strings ops = touched_ops(failure.outcome);
  return {failure.outcome.blamed, symptom_of(failure.outcome), ops, marks_of(failure, ops)};
}

BugKey unrepeatable_key(Strings passes, const Symptom& symptom) {
  return {std::move(passes), symptom.kind(), {}, {kDoesNotRepeat}};
}

}  // namespace irvet
