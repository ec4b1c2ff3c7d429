// How long shrinking takes, from a generated program of about 10 operators to the smallest that still fails.
// Wall time, since a foreign pass works in another process.
#include <fmt/core.h>

#include <algorithm>
#include <chrono>

#include "driver/campaign/job.h"
#include "driver/findings/failure.h"
#include "tests/faults/faults.h"

namespace {

using namespace irvet;

constexpr int kMostCases = 4000;

void time_shrinking(Catalog& catalog, const std::string& pass, size_t failures, std::vector<double>& seconds) {
  Trial trial(catalog, {}, Guard::Timer);
  const Generator generator(constraints_for(catalog, {pass}));
  const size_t goal = seconds.size() + failures;
  for (int seed = 0; seed < kMostCases && seconds.size() < goal; ++seed) {
    Random random(seed);
    Failure failure{generator.generate(random, 10)};
    failure.test_case.pipeline = {pass};
    failure.outcome = trial.run(failure.test_case, {.rerun = false});
    if (!failure.outcome.judgement.violated()) continue;
    const auto start = std::chrono::steady_clock::now();
    reduce(trial, isolate_passes(trial, failure), {});
    seconds.push_back(std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
}

void report(std::string_view name, std::vector<double> seconds) {
  ensure(!seconds.empty(), "some case fails");
  std::ranges::sort(seconds);
  fmt::print("shrinking, {}: median {:.3f} s, longest {:.3f} s, of {} failures\n", name, seconds[seconds.size() / 2],
             seconds.back(), seconds.size());
}

}  // namespace

int main(int argc, char** argv) {
  std::vector<double> seconds;
  for (const faults::Fault& fault : faults::rule_faults()) {
    Catalog catalog({fault.pass});
    time_shrinking(catalog, fault.pass->name(), 2, seconds);
  }
  report("faulty C++ passes", std::exchange(seconds, {}));
  Catalog catalog(builtin_passes(), {.python = argc > 1 ? argv[1] : ""});
  time_shrinking(catalog, "onnxoptimizer:default", 30, seconds);
  report("onnxoptimizer", seconds);
}
