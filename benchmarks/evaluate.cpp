// Times the evaluator on models in ONNX's test layout, for speed.py. For each it prints the least CPU seconds that a
// run took, or nan if it does not run.
#include <algorithm>
#include <cmath>
#include <ctime>
#include <map>
#include <string>

#include "driver/files/model.h"
#include "verifier/eval/evaluate.h"

namespace irvet {
namespace {

double cpu_seconds() {
  timespec time{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time);
  return static_cast<double>(time.tv_sec) + 1e-9 * static_cast<double>(time.tv_nsec);
}

double best_seconds(const Case& model, const ArithmeticOptions& arithmetic, int repeats) {
  double best = INFINITY;
  for (int i = 0; i < repeats; ++i) {
    const double start = cpu_seconds();
    if (!evaluate(model.program, model.inputs.at(0), {.arithmetic = arithmetic}).done()) return NAN;
    best = std::min(best, cpu_seconds() - start);
  }
  return best;
}

}  // namespace
}  // namespace irvet

int main(int count, char** arguments) {
  const std::map<std::string, irvet::ArithmeticOptions> modes{
      {"simd", {}}, {"scalar", {.simd = false}}, {"bounded", {.bounds = irvet::Numerics::Rounding}}};
  if (count < 4 || !modes.contains(arguments[1])) {
    fmt::print(stderr, "usage: benchmark_evaluate simd|scalar|bounded REPEATS MODEL...\n");
    return 2;
  }
  for (int i = 3; i < count; ++i) {
    const irvet::Case model = irvet::load_model(arguments[i]).test_case;
    fmt::print("{}\n", irvet::best_seconds(model, modes.at(arguments[1]), std::stoi(arguments[2])));
  }
}
