// How the CPU time and the peak memory of import, checking and each built-in pass grow from 10,000 operators to
// 100,000.
#include <fmt/core.h>
#include <malloc.h>

#include <algorithm>
#include <cstdlib>
#include <ctime>

#include "families/onnx/onnx.h"
#include "passes/builtin/builtin.h"
#include "passes/context.h"
#include "properties/judge.h"
#include "verifier/ir/analysis.h"
#include "verifier/text/text.h"

namespace {

int64_t live_bytes = 0;
int64_t peak_bytes = 0;

}  // namespace

[[gnu::noinline]] void* operator new(size_t size) {
  void* memory = std::malloc(size);
  if (memory == nullptr) std::abort();
  live_bytes += static_cast<int64_t>(malloc_usable_size(memory));
  peak_bytes = std::max(peak_bytes, live_bytes);
  return memory;
}

[[gnu::noinline]] void operator delete(void* memory) noexcept {
  live_bytes -= static_cast<int64_t>(malloc_usable_size(memory));
  std::free(memory);
}

void operator delete(void* memory, size_t /*size*/) noexcept { operator delete(memory); }

namespace {

using namespace irvet;

/// A layer that gives every pass work. {0} is its number, and {1} the next one's.
constexpr std::string_view kLayer = R"(
  %w{0} = const f32[2,2,3,3] {{0.{1}}}
  %s{0} = const f32[2] {{1.{1}}}
  %p{0} = const i64[8] {{0, 0, 1, 1, 0, 0, 1, 1}}
  %root{0} = Sqrt %s{0}
  %pad{0} = Pad %x{0}, %p{0}
  %conv{0} = Conv %pad{0}, %w{0}
  %norm{0} = BatchNormalization %conv{0}, %s{0}, %s{0}, %s{0}, %s{0}
  %a{0} = Relu %norm{0}
  %b{0} = Relu %norm{0}
  %dead{0} = Neg %a{0}
  %sum{0} = Add %a{0}, %b{0}
  %t{0} = Transpose %sum{0}, perm=[0,1,3,2]
  %u{0} = Transpose %t{0}, perm=[0,1,3,2]
  %scaled{0} = Mul %u{0}, %root{0}
  %called{0} = call %scaled{0}, callee="helper"
  %if{0} = if %c {{ %then{0} = Abs %called{0}
    yield %then{0} }} {{ %else{0} = Tanh %called{0}
    yield %else{0} }}
  %loop{0} = loop %n, _, %if{0} (%i{0}, %go{0}, %in{0}) {{ %out{0} = Sin %in{0}
    yield %go{0}, %out{0} }}
)";
constexpr std::string_view kOnnxEnd = "  %x{1} = Identity %loop{0}\n";
constexpr std::string_view kClosureEnd = R"(
  %f{0} = lambda (%arg{0}: f32[1,2,2,2]) {{ %r{0} = Add %arg{0}, %if{0}
    yield %r{0} }}
  %x{1} = let {{ %applied{0} = apply %f{0}, %loop{0}
    yield %applied{0} }}
)";

Module program_of(int ops, std::string_view end) {
  const int layers = ops / (end == kOnnxEnd ? 18 : 21);
  std::string text = "func @helper(%x: f32[1,2,2,2]) { %y = Cos %x\n return %y }\n";
  text += "func @main(%x0: f32[1,2,2,2], %c: bool[], %n: i64[]) {";
  for (int i = 0; i < layers; ++i) text += fmt::format(fmt::runtime(std::string(kLayer) + std::string(end)), i, i + 1);
  return parse_checked(text + fmt::format("return %x{} }}", layers));
}

struct Cost {
  double seconds = 1e9;
  double megabytes = 0;
};

/// Gives the work to be measured on a program of so many operators.
using Stage = std::function<std::function<void()>(int ops)>;

Cost cost_of(const std::function<void()>& work) {
  Cost cost;
  for (int run = 0; run < 3; ++run) {
    const int64_t before = peak_bytes = live_bytes;
    const std::clock_t start = std::clock();
    work();
    cost.seconds = std::min(cost.seconds, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    cost.megabytes = static_cast<double>(peak_bytes - before) / 1e6;
  }
  return cost;
}

std::vector<std::pair<std::string, Stage>> all_stages() {
  std::vector<std::pair<std::string, Stage>> stages;
  stages.reserve(3 + builtin_passes().size());
  stages.emplace_back("import", [](int ops) {
    return [bytes = export_onnx(program_of(ops, kOnnxEnd))] { checked(import_onnx(bytes).module); };
  });
  stages.emplace_back("export",
                      [](int ops) { return [program = program_of(ops, kOnnxEnd)] { export_onnx(program); }; });
  stages.emplace_back("check", [](int ops) {
    const Module before = program_of(ops, kOnnxEnd);
    const Inputs inputs{Tensor::filled(DType::F32, {1, 2, 2, 2}, 0.5), Tensor::scalar(DType::Bool, 0),
                        Tensor::scalar(DType::I64, 2)};
    PassContext context;
    const auto cse = *std::ranges::find(builtin_passes(), "cse", &Pass::name);
    return [=, after = cse->transform(before, context)] {
      ensure(!judge_pair(before, after, {inputs}, {}).judgement.violated(), "cse holds");
    };
  });
  for (const PassPtr& pass : builtin_passes()) {
    stages.emplace_back(pass->name(), [pass](int ops) {
      const auto& needs = pass->info().contract.needs;
      Module program = program_of(ops, needs.empty() ? kClosureEnd : kOnnxEnd);
      return [pass, program] {
        PassContext context;
        ensure(!pass->transform(program, context).is_copy_of(program), "the pass fires");
      };
    });
  }
  return stages;
}

}  // namespace

int main(int argc, char** argv) {
  fmt::print("{:<20} {:>10} {:>10} {:>12} {:>14}\n", "at 100,000", "seconds", "MB", "time / 10,000's", "MB / 10,000's");
  for (const auto& [name, stage] : all_stages()) {
    if (argc > 1 && name != argv[1]) continue;
    const Cost small = cost_of(stage(10'000));
    const Cost large = cost_of(stage(100'000));
    fmt::print("{:<20} {:>10.3f} {:>10.1f} {:>15.1f} {:>14.1f}\n", name, large.seconds, large.megabytes,
               large.seconds / small.seconds, large.megabytes / small.megabytes);
    std::fflush(stdout);
  }
}
