#include "driver/findings/finding.h"

#include <algorithm>
#include <cmath>

#include "driver/files/model.h"
#include "driver/findings/cause.h"
#include "driver/findings/markdown.h"
#include "driver/findings/privacy.h"
#include "driver/findings/report.h"
#include "properties/values/comparison.h"
#include "verifier/composites/composite.h"
#include "verifier/ir/analysis.h"
#include "verifier/numerics/compare.h"
#include "verifier/support/property.h"
#include "verifier/support/strings.h"

namespace irvet {
namespace {

using Files = std::map<std::string, std::string>;

void add_tensors(Files& files, const char* prefix, const Strings& names, const Inputs& tensors) {
  for (auto& [name, bytes] : tensor_files(prefix, names, tensors)) files["test_data_set_0/" + name] = std::move(bytes);
}

Tensor tolerance_of(const Array& bounds) {
  std::vector<double> tolerance(bounds.size());
  for (int64_t i = 0; i < bounds.size(); ++i) {
    const double radius = bounds.radius ? bounds.radius->as_double(i) : 0;
    tolerance[i] = std::isnan(bounds.mid.as_double(i)) || std::isnan(radius) ? INFINITY : kAllowedRadii * radius;
  }
  return Tensor::from_doubles(DType::F64, bounds.shape(), tolerance);
}

/// The inputs, and what our evaluator expects of the outputs, so that `repro.py` can judge without irvet.
struct TestData {
  Inputs inputs;
  Inputs outputs;
  Inputs tolerances;
};

TestData test_data(const Failure& failure, Numerics numerics) {
  const PipelineOutcome& outcome = failure.outcome;
  const Case& test_case = failure.test_case;
  std::optional<Inputs> inputs = outcome.judgement.inputs;
  if (!inputs && !test_case.inputs.empty())
    inputs = inputs_for(outcome.before, test_case.program, test_case.inputs.front());
  if (!inputs) return {};
  TestData data{*inputs};
  for (const Value& result : evaluate(outcome.before, *inputs, {.arithmetic = {.bounds = numerics}}).results) {
    if (result.kind() != ValueKind::Tensor) return {*inputs};
    data.outputs.emplace_back(result.array().mid);
    data.tolerances.emplace_back(tolerance_of(result.array()));
  }
  return data;
}

void add_test_data(Files& files, const Target& target, const Module& program, const TestData& data) {
  if (target.family().tensor_format() != nullptr) {
    add_tensors(files, "input", param_names(program), data.inputs);
    add_tensors(files, "output", program.main().result_names, data.outputs);
    add_tensors(files, "tolerance", program.main().result_names, data.tolerances);
    return;
  }
  NamedTensors tensors;
  for (const auto& [kind, list] :
       {std::pair("input", &data.inputs), {"output", &data.outputs}, {"tolerance", &data.tolerances}}) {
    for (size_t i = 0; i < list->size(); ++i) tensors.emplace_back(fmt::format("{}_{}", kind, i), (*list)[i].value());
  }
  files["data.npz"] = target.pack(tensors);
}

void add_targets_files(Finding& finding, Trial& trial, const Failure& failure, Numerics numerics) {
  const PipelineOutcome& outcome = failure.outcome;
  const Target* target = target_at_fault(trial.catalog(), failure);
  if (target == nullptr || !target->family().wrote(outcome.before)) return;
  const Family& family = target->family();
  if (OwnPrograms* own = target->own_programs()) {
    finding.files.merge(own->files(own_failure(trial, failure)));
    return;
  }
  for (const auto& [stem, source] : {std::pair("before", outcome.before.source()), {"after", result_source(outcome)}}) {
    if (source != nullptr) finding.files[stem + family.info().extension] = family.saved(*source, target->context());
  }
  add_test_data(finding.files, *target, outcome.before, test_data(failure, numerics));
  const auto is_its = [&](const std::string& pass) { return trial.catalog().target_of(pass) == target; };
  if (!std::ranges::all_of(outcome.blamed, is_its)) return;
  // A script runs the result on the family's own runtime, which lacks a user's operator.
  if (has_custom_op(outcome.before) || (outcome.after && has_custom_op(*outcome.after))) return;
  std::string script = target->repro_script(
      {outcome.blamed, finding.property, outcome.judgement.detail, numerics, outcome.judgement.site, finding.files});
  if (!script.empty()) finding.files["repro.py"] = std::move(script);
}

std::string history_of(const ShrunkFailure& reduction, OriginalSize original) {
  const Case& test_case = reduction.smallest.test_case;
  std::string history = fmt::format("shrunk from {} ops to {}", original.ops, count_ops(test_case.program));
  if (original.passes > std::ssize(test_case.pipeline))
    history += fmt::format(", from {} passes to {}", original.passes, test_case.pipeline.size());
  if (!reduction.repeats) return history + "; it does not fail on every run";
  return reduction.finished ? history : history + "; shrinking stopped on its budget";
}

}  // namespace

Finding make_finding(Trial& trial, const ShrunkFailure& reduction, OriginalSize original, bool is_given) {
  const Failure failure = with_its_inputs(reduction.smallest);
  const PipelineOutcome& outcome = failure.outcome;
  BugKey key = reduction.repeats ? key_of(failure) : unrepeatable_key(outcome.blamed, symptom_of(outcome));
  if (reduction.repeats && !reduction.finished) key.marks = {kNotShrunk};
  const Numerics numerics = trial.numerics_of(outcome.blamed);
  Finding finding{.key = key,
                  .cause = reduction.repeats ? cause_of(key, outcome) : key,
                  .property = outcome.judgement.property,
                  .ops = count_ops(failure.test_case.program),
                  .report = violation_report(trial, failure),
                  .history = history_of(reduction, original),
                  .difference = difference_of(outcome, numerics)};
  finding.files["case.ir"] = to_text(CaseFile{failure.test_case, trial.options().numerics, trial.options().waived,
                                              trial.catalog().registry().ops_texts});
  add_targets_files(finding, trial, failure, numerics);
  if (is_given && !holds_only_plain_values(failure.test_case)) make_private(finding);
  return finding;
}

void name_apart(std::vector<Finding>& findings, std::set<std::string> taken) {
  for (Finding& finding : findings) {
    const std::string id = finding.id();
    for (int number = 2; finding.standing != Standing::Known && !taken.insert(finding.id()).second; ++number)
      finding.name = fmt::format("{}-{}", id, number);
  }
}

std::string title_of(const Finding& finding) {
  static const std::map<std::string, std::string> kSymptoms{
      {Property::kSameValues, "gives wrong values"},
      {Property::kSameSpecials, "gives wrong values"},
      {Property::kSameMutation, "leaves other values in an input"},
      {Property::kSameAliasing, "makes tensors share memory"},
      {Property::kSameShapes, "changes a shape"},
      {Property::kSameDtypes, "changes a dtype"},
      {Property::kSameInterface, "changes the interface"},
      {Property::kWellFormed, "makes an invalid program"},
      {Property::kWellTyped, "makes an ill-typed program"},
      {Property::kRuns, "makes a program that does not run"},
      {Property::kNoCrash, "crashes"},
      {Property::kTerminates, "hangs"}};
  const auto symptom = kSymptoms.find(finding.property);
  return fmt::format("{} {}{}",
                     finding.key.passes.empty() ? "the target, with no pass," : join(finding.key.passes, " with "),
                     symptom != kSymptoms.end() ? symptom->second : "breaks " + finding.property,
                     finding.key.ops.empty() ? "" : " on " + join(finding.key.ops, ", "));
}

std::string issue_text(const Finding& finding) {
  constexpr int kLongestShownScript = 60;
  std::string report = finding.is_private() ? finding.private_report : finding.report;
  if (const std::string impact = to_text(finding.impact); !impact.empty()) report += "  impact  " + impact + "\n";
  // A title of ordinary names needs no escapes, and is then fit to be pasted as it is.
  std::string title = title_of(finding);
  const auto is_harmless = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view(" ,.:/_-").find(c) != std::string::npos;
  };
  if (!std::ranges::all_of(title, is_harmless)) title = markdown_text(title);
  std::string text = fmt::format("# {}\n\n{}", title, code_block(report));
  for (const auto& [name, bytes] : finding.files) {
    if (!name.starts_with("repro.")) continue;
    text += std::ranges::count(bytes, '\n') <= kLongestShownScript
                ? "To reproduce it:\n\n" + code_block(bytes, name.substr(name.find('.') + 1))
                : fmt::format("`{}` in the attached folder reproduces it.\n", name);
  }
  return text;
}

std::string full_report(const Finding& finding, const std::string& path, uint64_t seed, Reader reader) {
  std::string report = reader == Reader::Owner && finding.is_private() ? finding.private_report : finding.report;
  if (const std::string impact = to_text(finding.impact); !impact.empty()) report += "  impact  " + impact + "\n";
  if (!finding.model.empty()) report += fmt::format("  model   {}\n", finding.model);
  if (!finding.held_on.empty()) report += fmt::format("  the case that it was shrunk from held {}\n", finding.held_on);
  report += finding.first_case < 0
                ? "  a saved case fails\n"
                : fmt::format("  found on case {}, seed {}; {}\n", finding.first_case, seed, finding.history);
  return path.empty() ? report : report + "  replay  irvet replay " + shell_word(path) + "\n";
}

}  // namespace irvet
