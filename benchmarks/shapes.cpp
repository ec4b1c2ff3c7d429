// How many shape questions are decided in a campaign on programs with symbolic dims, and what share of its CPU time
// they take. Usage: benchmark_shapes [CASES [SEED]]
#include <fmt/core.h>

#include <ctime>
#include <map>
#include <string>
#include <thread>

#include "generators/generator.h"
#include "passes/blame.h"
#include "passes/builtin/builtin.h"
#include "properties/same_shapes.h"
#include "verifier/ir/analysis.h"
#include "verifier/ir/equality.h"

namespace irvet {
namespace {

double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

struct Tally {
  std::vector<std::pair<Module, Module>> pairs;
  std::map<Verdict, int64_t> questions;
  double campaign_seconds = 0;
  double shape_seconds = 0;
};

/// One case as a campaign runs it. A program with no symbolic dim is passed over, and its time is not counted.
bool run_case(const Generator& generator, const PassPtr& pass, Random& random, Tally& tally) {
  const double start = cpu_seconds();
  const Case test_case = generator.generate(random);
  if (size_names(name_unknown_sizes(test_case.program)).empty()) return false;
  const PipelineOutcome outcome = test_pipeline({pass}, test_case.program, test_case.inputs);
  tally.campaign_seconds += cpu_seconds() - start;
  // A program that comes back as it was raises no question.
  if (!outcome.after || structurally_equal(outcome.before, *outcome.after)) return true;
  if (outcome.judgement.violated() && outcome.judgement.property != "same-shapes") return true;

  tally.pairs.emplace_back(outcome.before, *outcome.after);
  return true;
}

/// The campaign's shape questions again, by themselves.
void ask_again(Tally& tally) {
  const double start = cpu_seconds();
  // Z3's answers are remembered for each thread, so a new one repeats all of the work.
  std::thread([&] {
    const std::vector<Inputs> no_inputs;
    const JudgeOptions options;
    for (const auto& [before, after] : tally.pairs) {
      Coverage covered;
      Pair pair{before, after, no_inputs, options, covered};
      ++tally.questions[verdict_of({observe_shapes(pair)}).verdict];
    }
  }).join();
  tally.shape_seconds = cpu_seconds() - start;
}

void report(Tally& tally) {
  int64_t total = 0;
  for (const auto& [verdict, count] : tally.questions) total += count;
  const auto line = [&](const char* label, int64_t count) {
    fmt::print("{:34} {:6} {:6.2f}%\n", label, count, 100.0 * static_cast<double>(count) / static_cast<double>(total));
  };
  line("questions", total);
  line("  proved", tally.questions[Verdict::Proved]);
  line("  refuted", tally.questions[Verdict::Violated]);
  line("  known only at run time, so tested", tally.questions[Verdict::Tested]);
  line("  the solver gave up", tally.questions[Verdict::Inconclusive]);
  fmt::print("shapes take {:.2f} of {:.2f} CPU seconds: {:.1f}%\n", tally.shape_seconds, tally.campaign_seconds,
             100 * tally.shape_seconds / tally.campaign_seconds);
}

}  // namespace
}  // namespace irvet

int main(int argc, char** argv) {
  using namespace irvet;
  const int64_t cases = argc > 1 ? std::stoll(argv[1]) : 20'000;
  Random random(argc > 2 ? std::stoull(argv[2]) : 1);
  const Passes& passes = builtin_passes();
  std::vector<Generator> generators;
  for (const PassPtr& pass : passes) generators.emplace_back(input_constraints({pass}));

  Tally tally;
  for (int64_t done = 0; done < cases;) {
    const size_t which = random.index(passes.size());
    done += run_case(generators[which], passes[which], random, tally) ? 1 : 0;
  }
  ask_again(tally);
  report(tally);
}
