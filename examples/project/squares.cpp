#include "squares.h"

#include "verifier/ir/analysis.h"

using namespace irvet;

namespace {

const OpRegistry& operators() {
  static const OpRegistry registry = [] {
    OpRegistry ops = standard_ops();
    ops.add({.name = "Square",
             .summary = "X * X",
             .operands = {{.name = "X", .dtypes = kFloats}},
             .infer = [](Checks& checks) { return Types{checks.type(0)}; },
             .kernel = [](KernelCall& call) { return Arrays{call.math.mul(call[0], call[0])}; }});
    return ops;
  }();
  return registry;
}

using Match = bool (*)(const Rewriter&, Var, Var);

PassPtr fusion(const std::string& name, Match is_square) {
  const auto rule = [=](Rewriter& rewriter, const Binding& mul) -> std::optional<Vars> {
    if (!mul.is("Mul") || !is_float(rewriter.type(mul.result()).dtype())) return std::nullopt;
    if (!is_square(rewriter, mul.operand(0), mul.operand(1))) return std::nullopt;
    return rewriter.emit(Binding{.op = operators().find("Square"), .operands = {mul.operand(0)}});
  };
  const auto transform = [=](const Function& function, const Module& module, PassContext&) {
    return rewrite(module, function, rule);
  };
  return function_pass(name, transform, {.numerics = Numerics::Exact, .idempotent = true});
}

std::optional<std::string> growth(const Module& before, const Module& after) {
  return count_ops(after) > count_ops(before) ? std::optional<std::string>("it has more operators") : std::nullopt;
}

constexpr std::string_view kPattern = R"(
pattern square
func @main(%x: f32[2,3]) {
  %y = Mul %x, %x
  return %y
})";

}  // namespace

PassPtr fuse_square() {
  return fusion("fuse-square", [](const Rewriter& /*rewriter*/, Var a, Var b) { return a == b; });
}

Registry squares() {
  const PassPtr hasty = fusion("fuse-square-hastily", [](const Rewriter& rewriter, Var a, Var b) {
    return rewriter.type(a).has_rank() && rewriter.type(a).rank() == 2 && rewriter.type(a).sizes() &&
           rewriter.type(a).sizes() == rewriter.type(b).sizes();
  });
  return {.ops = operators(),
          .passes = {fuse_square(), hasty},
          .properties = {{"never-grows", "The result has no more operators", growth}},
          .patterns = parse_patterns(kPattern, "squares.cpp", operators())};
}
