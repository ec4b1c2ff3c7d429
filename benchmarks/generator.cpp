// What generating a case costs, beside type-checking the same programs, in CPU time.
#include <fmt/core.h>

#include <ctime>

#include "families/onnx/family.h"
#include "generators/generator.h"
#include "verifier/check/check.h"
#include "verifier/ir/analysis.h"

namespace {

using namespace irvet;

constexpr int kCases = 3000;

double microseconds_each(const std::function<void(int)>& work) {
  const std::clock_t start = std::clock();
  for (int i = 0; i < kCases; ++i) work(i);
  return 1e6 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / kCases;
}

void measure(const char* name, const std::function<Case(Random&, int)>& generate) {
  const auto time_with = [&](int runs) {
    return microseconds_each([&](int seed) {
      Random random(seed);
      generate(random, runs);
    });
  };
  const double program = time_with(0);
  const double whole = time_with(3);

  std::vector<Module> programs;
  double ops = 0;
  for (int seed = 0; seed < kCases; ++seed) {
    Random random(seed);
    ops += count_ops(programs.emplace_back(generate(random, 0).program));
  }
  const double check = microseconds_each([&](int i) { checked(programs[i]); });
  fmt::print("{:<32} {:>9.1f} {:>11.1f} {:>14.1f} {:>17.1f}\n", name, ops / kCases, program, whole, program / check);
}

}  // namespace

int main() {
  const Generator straight({.forbidden = {Feature::Tuples, Feature::Lets, Feature::Ifs, Feature::Loops, Feature::Calls,
                                          Feature::Closures, Feature::DataTypes, Feature::Effects}});
  const Generator whole_language;
  const Generator onnx(constraints_of(onnx_family().language()));
  fmt::print("{:<32} {:>9} {:>11} {:>14} {:>17}\n", "", "operators", "program us", "with 3 runs us", "program / check");
  measure("10 operators, straight line",
          [&](Random& random, int runs) { return straight.generate(random, Recipe{.ops = 10}, runs); });
  measure("10 operators, whole language",
          [&](Random& random, int runs) { return whole_language.generate(random, 10, runs); });
  measure("default mix for ONNX", [&](Random& random, int runs) { return onnx.generate(random, 0, runs); });
}
