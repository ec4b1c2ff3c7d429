// How many small faults the derived tolerance sees. Each generated f32 program has one constant scaled by 1 + SHARE,
// and is judged against the original as a pass's output would be.
#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include "families/onnx/family.h"
#include "generators/generator.h"
#include "properties/judge.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

std::optional<Module> with_moved_constant(const Module& program, double share, Random& random) {
  Function main = program.main();
  std::vector<Binding*> constants;
  edit_each_binding(main.body, [&](Binding& binding) {
    if (binding.kind() == OpKind::Const && binding.attr<Tensor>("value").dtype() == DType::F32) {
      constants.push_back(&binding);
    }
  });
  if (constants.empty()) return std::nullopt;
  Binding& constant = *random.pick(constants);
  const Tensor value = constant.attr<Tensor>("value");
  std::vector<double> numbers = value.to_doubles();
  for (double& number : numbers) number *= 1 + share;
  constant.attrs.set("value", Tensor::from_doubles(DType::F32, value.shape(), numbers));
  return program.with_function(std::move(main));
}

/// Whether the fault shows at all when both programs are computed in f64.
bool changes_results(const Case& original, const Module& mutant) {
  const EvalOptions in_f64{.arithmetic = {.bounds = Numerics::Rounding}};
  return std::ranges::any_of(original.inputs, [&](const Inputs& inputs) {
    const Evaluation before = evaluate(original.program, inputs, in_f64);
    const Evaluation after = evaluate(mutant, inputs, in_f64);
    return before.done() && after.done() && before.tensors() != after.tensors();
  });
}

void measure(int faults, double share, bool shows_misses) {
  Constraints constraints = constraints_of(onnx_family().language());
  constraints.dtypes = {DType::F32, DType::I64, DType::Bool};
  const Generator generator(constraints);
  int caught = 0;
  int counted = 0;
  for (uint64_t seed = 0; counted < faults; ++seed) {
    Random random(seed);
    const Case original = generator.generate(random);
    const std::optional<Module> mutant = with_moved_constant(original.program, share, random);
    if (!mutant || !changes_results(original, *mutant)) continue;
    ++counted;
    const Judgement judgement = judge_pair(original.program, *mutant, original.inputs).judgement;
    caught += judgement.violated() ? 1 : 0;
    if (shows_misses && !judgement.violated()) {
      fmt::print("{}: {}\n{}\n", to_text(judgement.verdict), judgement.detail, to_text(*mutant, {.max_elements = 4}));
    }
  }
  fmt::print("{} of {} faults caught: {:.1f}%\n", caught, counted, 100.0 * caught / counted);
}

}  // namespace
}  // namespace irvet

int main(int count, char** arguments) {
  if (count < 3) {
    fmt::print(stderr, "usage: benchmark_sensitivity FAULTS SHARE [--misses]\n");
    return 2;
  }
  irvet::measure(std::stoi(arguments[1]), std::stod(arguments[2]), count > 3);
}
