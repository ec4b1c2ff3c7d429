// A hook that watches a value in each iteration of a loop.
#include <fmt/core.h>

#include "verifier/eval/evaluate.h"
#include "verifier/text/text.h"

using namespace irvet;

int main() {
  const Module program = parse_checked(R"(
    func @main(%x: f32[]) {
      %three = const i64[] {3}
      %power = loop %three, _, %x (%i, %go, %so_far) {
        %square = Mul %so_far, %so_far
        %seen = debug %square
        yield %go, %seen
      }
      return %power
    })");

  std::vector<double> seen;
  EvalOptions options;
  options.on_debug = [&](const DebugEvent& event) {
    fmt::print("{} is {}, {} calls deep\n", to_text(event.pause.function, *event.expression), to_text(event.value),
               event.pause.stack.size());
    seen.push_back(event.value.array().mid.as_double(0));
  };
  evaluate(program, {Tensor::scalar(DType::F32, 2)}, options);
  return seen == std::vector<double>{4, 16, 256} ? 0 : 1;
}
