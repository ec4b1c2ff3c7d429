// Deep quantized programs, whose plain bounds say nothing.
#include <gmock/gmock.h>

#include <map>
#include <string>

#include "properties/judge.h"
#include "tests/numerics/arrays.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

constexpr int kLayers = 24;

const std::string kLayer = R"(
  %m@ = MatMul %x@, %w
  %r@ = Relu %m@
  %q@, %s@, %z@ = DynamicQuantizeLinear %r@
  %y@ = DequantizeLinear %q@, %s@, %z@)";

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

/// Every layer is `usual`, but for the odd ones.
Module network(const std::string& usual, const std::map<int, std::string>& odd = {}) {
  std::string text = "func @main(%x0: f32[32,32], %w: f32[32,32]) {\n  %c = const f32[] {0.3}\n";
  text += "  %step = const f32[] {0.02}\n  %zero = const i8[] {0}";
  for (int i = 0; i < kLayers; ++i) {
    const std::string layer = replaced(odd.contains(i) ? odd.at(i) : usual, "%y@", fmt::format("%x{}", i + 1));
    text += replaced(layer, "@", std::to_string(i));
  }
  return parse_checked(fmt::format("{}\n  return %x{}\n}}\n", text, kLayers));
}

Judgement judged(const Module& before, const Module& after) {
  Random random(1);
  const Inputs inputs{normal_tensor(random, DType::F32, {32, 32}), normal_tensor(random, DType::F32, {32, 32}, 0.25)};
  return judge_pair(before, after, {inputs}).judgement;
}

const std::string kReroundedLayer =
    replaced(kLayer, "%m@ = MatMul %x@, %w", "%a@ = Mul %w, %c\n  %b@ = MatMul %x@, %a@\n  %m@ = Div %b@, %c");

TEST(Anchors, DecideADeepQuantizedProgram) {
  for (const std::string& layer : {kReroundedLayer, replaced(kReroundedLayer, "%q@", "%renamed@")}) {
    const Judgement judgement = judged(network(kLayer), network(layer));
    EXPECT_TRUE(judgement.held()) << judgement.detail;
    EXPECT_EQ(judgement.decided, judgement.elements);
  }
}

TEST(Anchors, NameTheLayerWhereProgramsPart) {
  const std::string transposed = replaced(kLayer, "MatMul %x@, %w", "Gemm %x@, %w, transB=1");
  const Judgement judgement = judged(network(kLayer), network(kReroundedLayer, {{10, transposed}}));
  EXPECT_TRUE(judgement.violated());
  EXPECT_THAT(judgement.detail, testing::HasSubstr("at m10["));
}

TEST(Anchors, AcceptANameThatMovedToAnotherValue) {
  const std::string relu_first = R"(
  %m@ = MatMul %x@, %w
  %r@ = Relu %m@
  %q@ = QuantizeLinear %r@, %step, %zero
  %y@ = DequantizeLinear %q@, %step, %zero)";
  const std::string relu_last = R"(
  %m@ = MatMul %x@, %w
  %q@ = QuantizeLinear %m@, %step, %zero
  %d@ = DequantizeLinear %q@, %step, %zero
  %y@ = Relu %d@)";
  EXPECT_FALSE(judged(network(kLayer, {{5, relu_first}}), network(kReroundedLayer, {{5, relu_last}})).violated());
}

}  // namespace
}  // namespace irvet
