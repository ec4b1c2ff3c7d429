// How often unoptimized ONNX Runtime falls outside the derived tolerance on generated programs, and how many elements
// that tolerance decides. Each alarm is shrunk and printed, for a reader to tell a runtime's bug from a false alarm.
//
//     benchmark_agreement PROGRAMS [FIRST_SEED] [PYTHON]
#include <algorithm>
#include <cctype>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "generators/generator.h"
#include "generators/shrink.h"
#include "passes/foreign/target.h"
#include "properties/values/comparison.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/strings.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

struct Share {
  int64_t decided = 0;
  int64_t elements = 0;
};

struct Outcome {
  bool compared = false;
  bool borderline = false;
  /// A difference that is beyond doubt.
  std::string alarm;
  /// Why the runtime did not run a program that our evaluator did.
  std::string refusal;
  std::map<DType, Share> shares;
};

void add_run(const Evaluation& bounds, const std::vector<Tensor>& outputs, Outcome& outcome) {
  const RunComparison comparison = compare_runs(bounds, evaluation_of(outputs));
  outcome.compared = true;
  outcome.borderline = outcome.borderline || comparison.borderline;
  if (comparison.differs() && !comparison.borderline) outcome.alarm = comparison.detail;
  for (size_t i = 0; i < comparison.elements.size(); ++i) {
    Share& share = outcome.shares[bounds.results[i].array().dtype];
    share.decided += comparison.decided[i];
    share.elements += comparison.elements[i];
  }
}

Outcome compare(Runtime& runtime, const Case& test_case) {
  Outcome outcome;
  std::vector<RuntimeResult> runs;
  try {
    runs = runtime.run(test_case.program, test_case.inputs);
  } catch (const Unsupported& error) {
    return {.refusal = error.what()};
  }
  for (size_t i = 0; i < runs.size(); ++i) {
    const Evaluation bounds = evaluate(test_case.program, test_case.inputs[i],
                                       {.arithmetic = {.bounds = Numerics::Rounding, .wide_sums = true}});
    if (!bounds.done()) continue;
    if (runs[i].error.empty()) {
      add_run(bounds, runs[i].outputs, outcome);
    } else {
      outcome.refusal = runs[i].error;
    }
  }
  return outcome;
}

std::string operator_names(const Module& program) {
  std::set<std::string> names;
  for_each_binding(program, [&](const Binding& binding) {
    if (binding.kind() != OpKind::Const) names.insert(binding.name());
  });
  return join(Strings(names.begin(), names.end()), " ");
}

/// Prints the smallest form of an alarm, and returns its operators.
std::string report_alarm(Runtime& runtime, const Case& test_case, uint64_t seed) {
  const auto still_fails = [&](const Case& candidate) { return !compare(runtime, candidate).alarm.empty(); };
  const Case smallest = shrink(test_case, still_fails, {.max_attempts = 150, .spelling = false}).smallest;
  const std::string names = operator_names(smallest.program);
  fmt::print("== seed {}: {}\n{}", seed, names, to_text(smallest.program, {.max_elements = 12}));
  for (const std::optional<Tensor>& input : smallest.inputs.front()) {
    fmt::print("input {}\n", input ? to_text(*input, 12) : "left out");
  }
  fmt::print("{}\n\n", compare(runtime, smallest).alarm);
  return names;
}

/// The end of the message without its numbers, so that like refusals count together.
std::string refusal_kind(std::string message) {
  constexpr size_t kLength = 130;
  std::erase_if(message, [](unsigned char c) { return std::isdigit(c) != 0 || c == '\n'; });
  return message.substr(std::max(message.size(), kLength) - kLength);
}

void print_groups(const char* title, const std::map<std::string, std::vector<uint64_t>>& groups) {
  fmt::print("{}\n", title);
  for (const auto& [name, seeds] : groups) fmt::print("{:6}  {} (first at seed {})\n", seeds.size(), name, seeds[0]);
}

void measure(int64_t programs, uint64_t first_seed, const WorkerOptions& options) {
  const std::shared_ptr<Target> target = open_target("ort", options);
  Runtime& runtime = *target->runtime();
  Constraints constraints = target->constraints();
  constraints.share_of_rare_ops = 1;
  const Generator generator(constraints);
  std::map<std::string, std::vector<uint64_t>> alarms;
  std::map<std::string, std::vector<uint64_t>> refusals;
  std::map<DType, Share> shares;
  int64_t borderline = 0;
  uint64_t seed = first_seed;
  for (int64_t compared = 0; compared < programs; ++seed) {
    Random random(seed);
    const Case test_case = generator.generate(random);
    const Outcome outcome = compare(runtime, test_case);
    compared += outcome.compared ? 1 : 0;
    borderline += outcome.borderline && outcome.alarm.empty() ? 1 : 0;
    if (!outcome.alarm.empty()) alarms[report_alarm(runtime, test_case, seed)].push_back(seed);
    if (!outcome.refusal.empty()) refusals[refusal_kind(outcome.refusal)].push_back(seed);
    for (const auto& [dtype, share] : outcome.shares) {
      shares[dtype].decided += share.decided;
      shares[dtype].elements += share.elements;
    }
  }
  print_groups("Refused by the runtime:", refusals);
  print_groups("Alarms, by the operators left after shrinking:", alarms);
  fmt::print("{} of {} programs were compared with {}; {} were borderline\n", programs, seed - first_seed,
             runtime.name(), borderline);
  for (const auto& [dtype, share] : shares) {
    fmt::print("{}: {:.1f}% of {} elements decided\n", dtype,
               100.0 * static_cast<double>(share.decided) / static_cast<double>(share.elements), share.elements);
  }
}

}  // namespace
}  // namespace irvet

int main(int argc, char** argv) {
  const std::vector<std::string> args(argv + 1, argv + argc);
  irvet::measure(args.empty() ? 100'000 : std::stoll(args[0]), args.size() > 1 ? std::stoull(args[1]) : 0,
                 {.python = args.size() > 2 ? args[2] : ".venv/bin/python"});
}
