#include "driver/findings/finding.h"

#include <unistd.h>

#include <cmath>
#include <filesystem>

#include "driver/files/model.h"
#include "driver/findings/report.h"
#include "properties/judge_run.h"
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
void add_test_data(Files& files, const Module& before, const Inputs& inputs, Numerics numerics) {
  add_tensors(files, "input", param_names(before), inputs);
  const Evaluation bounds = evaluate(before, inputs, {.arithmetic = {.bounds = numerics}});
  Inputs outputs;
  Inputs tolerances;
  for (const Value& result : bounds.results) {
    outputs.emplace_back(result.array().mid);
    tolerances.emplace_back(tolerance_of(result.array()));
  }
  add_tensors(files, "output", before.main().result_names, outputs);
  add_tensors(files, "tolerance", before.main().result_names, tolerances);
}

void add_onnx_files(Files& files, const Failure& failure, Numerics numerics) {
  const PipelineOutcome& outcome = failure.outcome;
  files["before.onnx"] = outcome.before.source()->bytes;
  const Source* after = outcome.after ? outcome.after->source() : outcome.unlifted.get();
  if (after != nullptr) files["after.onnx"] = after->bytes;

  std::optional<Inputs> inputs = outcome.judgement.inputs;
  const Case& test_case = failure.test_case;
  if (!inputs && !test_case.inputs.empty())
    inputs = inputs_for(outcome.before, test_case.program, test_case.inputs.front());
  if (inputs) add_test_data(files, outcome.before, *inputs, numerics);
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
  if (!reduction.finished) finding.history += "; shrinking stopped on its budget";

  finding.files["case.ir"] = to_text(CaseFile{test_case, trial.options().numerics, trial.options().waived});
  const Target* target = target_at_fault(trial.catalog(), failure);
  if (target != nullptr && outcome.before.source() != nullptr) {
    const Numerics numerics = trial.numerics_of(outcome.blamed);
    add_onnx_files(finding.files, failure, numerics);
    finding.files["repro.py"] =
        target->repro_script({outcome.blamed, finding.property, outcome.judgement.detail, numerics});
  }
  return finding;
}

std::string full_report(const Finding& finding, const std::string& path, uint64_t seed) {
  return fmt::format("{}  found on case {}, seed {}; {}\n  replay  irvet replay {}\n", finding.report,
                     finding.first_case, seed, finding.history, shell_word(path));
}

std::string save_finding(const Finding& finding, const std::string& out_folder, uint64_t seed) {
  const fs::path folder = fs::path(out_folder) / finding.id();
  const fs::path draft = fs::path(out_folder) / fmt::format(".{}.{}.part", finding.id(), getpid());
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
