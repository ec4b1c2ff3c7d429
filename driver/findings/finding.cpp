#include "driver/findings/finding.h"

#include <algorithm>
#include <cmath>
#include <filesystem>

#include "driver/files/model.h"
#include "driver/findings/report.h"
#include "properties/values/comparison.h"
#include "verifier/ir/analysis.h"
#include "verifier/numerics/compare.h"
#include "verifier/support/files.h"

namespace irvet {
namespace {

namespace fs = std::filesystem;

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

void add_onnx_files(Files& files, const PipelineOutcome& outcome, const TestData& data) {
  files["before.onnx"] = outcome.before.source()->bytes;
  if (const Source* after = result_source(outcome)) files["after.onnx"] = after->bytes;
  add_tensors(files, "input", param_names(outcome.before), data.inputs);
  add_tensors(files, "output", outcome.before.main().result_names, data.outputs);
  add_tensors(files, "tolerance", outcome.before.main().result_names, data.tolerances);
}

void add_relax_files(Files& files, const Target& target, const PipelineOutcome& outcome, const TestData& data) {
  files["before.json"] = target.print_and_save(*outcome.before.source()).second;
  if (const Source* after = result_source(outcome)) files["after.json"] = target.print_and_save(*after).second;
  NamedTensors tensors;
  for (const auto& [kind, list] :
       {std::pair("input", &data.inputs), {"output", &data.outputs}, {"tolerance", &data.tolerances}}) {
    for (size_t i = 0; i < list->size(); ++i) tensors.emplace_back(fmt::format("{}_{}", kind, i), (*list)[i].value());
  }
  files["data.npz"] = target.pack(tensors);
}

}  // namespace

Finding make_finding(Trial& trial, const ShrunkFailure& reduction, OriginalSize original) {
  const Failure& failure = reduction.smallest;
  const Case& test_case = failure.test_case;
  const PipelineOutcome& outcome = failure.outcome;
  Finding finding{trigger_of(failure), outcome.judgement.property, count_ops(test_case.program)};
  finding.report = violation_report(trial, failure);
  finding.history = fmt::format("shrunk from {} ops to {}", original.ops, finding.ops);
  if (original.passes > std::ssize(test_case.pipeline)) {
    finding.history += fmt::format(", from {} passes to {}", original.passes, test_case.pipeline.size());
  }
  if (!reduction.finished) {
    finding.history += "; shrinking stopped on its budget";
    // They are then mostly chance, and would part it from the same bug shrunk in full.
    finding.trigger.marks.clear();
  }

  finding.files["case.ir"] = to_text(CaseFile{test_case, trial.options().numerics, trial.options().waived});
  const Numerics numerics = trial.numerics_of(outcome.blamed);
  finding.difference = difference_of(outcome, numerics);
  const Target* target = target_at_fault(trial.catalog(), failure);
  const Source* source = outcome.before.source();
  if (target == nullptr || source == nullptr || source->format != target->format()) return finding;
  if (source->format == "onnx") {
    add_onnx_files(finding.files, outcome, test_data(failure, numerics));
  } else {
    add_relax_files(finding.files, *target, outcome, test_data(failure, numerics));
  }
  const auto is_its = [&](const std::string& pass) { return trial.catalog().target_of(pass) == target; };
  if (!std::ranges::all_of(outcome.blamed, is_its)) return finding;
  std::string script = target->repro_script(
      {outcome.blamed, finding.property, outcome.judgement.detail, numerics, outcome.judgement.site});
  if (!script.empty()) finding.files["repro.py"] = std::move(script);
  return finding;
}

std::string full_report(const Finding& finding, const std::string& path, uint64_t seed) {
  const std::string origin =
      finding.first_case < 0 ? "a saved case fails again"
                             : fmt::format("found on case {}, seed {}; {}", finding.first_case, seed, finding.history);
  return fmt::format("{}  {}\n{}", finding.report, origin,
                     path.empty() ? "" : "  replay  irvet replay " + shell_word(path) + "\n");
}

std::string save_finding(const Finding& finding, const std::string& out_folder, uint64_t seed) {
  const fs::path folder = fs::path(out_folder) / finding.id();
  const fs::path draft = draft_path(folder);
  std::error_code error;
  try {
    for (const auto& [name, bytes] : finding.files) write_file(draft / name, bytes);
    write_file(draft / "report.txt", full_report(finding, folder, seed));
  } catch (const InputError&) {
    fs::remove_all(draft, error);
    throw;
  }
  // A folder that is not empty cannot be renamed over, so an older one is moved aside first.
  const fs::path older = draft.string() + ".old";
  fs::rename(folder, older, error);
  fs::rename(draft, folder, error);
  if (error && !fs::exists(folder)) throw InputError("cannot write {}: {}", folder.string(), error.message());
  fs::remove_all(older, error);
  fs::remove_all(draft, error);
  return folder;
}

}  // namespace irvet
