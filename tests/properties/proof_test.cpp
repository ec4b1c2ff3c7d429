// Which pairs have their values proved.
#include "properties/values/proof.h"
#include "families/onnx/family.h"
#include "generators/generator.h"
#include "tests/properties/support.h"

namespace irvet {
namespace {

bool proves(const Module& before, const Module& after, const JudgeOptions& options = {}) {
  const std::vector<Inputs> no_inputs;
  Coverage covered;
  return prove_values({before, after, no_inputs, options, covered}).is_proved;
}

bool proves(const std::string& params, const std::string& before, const std::string& after,
            const JudgeOptions& options = {}) {
  return proves(parse_checked(taking(params, before)), parse_checked(taking(params, after)), options);
}

TEST(ValueProof, DecidesElementWisePairsAtAllSizes) {
  const std::string x = "%x: f32[N,4]";
  const std::string zero = "%z = const f32[] {0} \n";
  EXPECT_TRUE(proves(x, "%y = Relu %x", zero + "%y = Max %z, %x"));
  EXPECT_TRUE(proves(x, "%r = Relu %x \n %y = Relu %r", "%y = Relu %x"));
  EXPECT_TRUE(proves("%x: i32[N]", "%y = Identity %x", "%f = Cast %x, to=f64 \n %y = Cast %f, to=i32"));
  EXPECT_FALSE(proves("%x: i32[N]", "%y = Identity %x", "%f = Cast %x, to=f32 \n %y = Cast %f, to=i32"));
  EXPECT_FALSE(proves(x, "%y = Relu %x", "%y = Abs %x"));
}

TEST(ValueProof, WhatHoldsOnlyOverTheRealsIsNotProved) {
  const std::string params = "%a: f32[2], %b: f32[2], %c: f32[2]";
  const std::string before = "%s = Add %a, %b \n %y = Add %s, %c";
  const std::string after = "%s = Add %b, %c \n %y = Add %a, %s";
  const PairJudgement pair = judge_texts(taking(params, before), taking(params, after), thorough());
  EXPECT_FALSE(pair.judgement.violated());
  EXPECT_FALSE(pair.covered.values_proved);
}

TEST(ValueProof, TheSignOfZeroCountsWhereSomethingCanSeeIt) {
  const std::string x = "%x: f32[2]";
  const std::string plus_zero = "%z = const f32[] {0} \n %t = Add %x, %z \n";
  EXPECT_TRUE(proves(x, plus_zero + "%y = Identity %t", "%y = Identity %x"));
  EXPECT_FALSE(proves(x, plus_zero + "%y = Identity %t", "%y = Identity %x", {Numerics::Exact}));
  EXPECT_FALSE(proves(x, plus_zero + "%y = Reciprocal %t", "%y = Reciprocal %x"));
}

TEST(ValueProof, FollowsDataMovement) {
  const std::string x = "%x: f32[N,M,4]";
  const std::string twice = "%t = Transpose %x, perm=[1,0,2] \n %y = Transpose %t, perm=[0,2,1]";
  EXPECT_TRUE(proves(x, twice, "%y = Transpose %x, perm=[1,2,0]"));
  EXPECT_FALSE(proves("%x: f32[N,N,N]", twice, "%y = Transpose %x, perm=[2,0,1]"));
  const std::string halves = "%a, %b = Split %x, axis=2, num_outputs=2 \n";
  EXPECT_TRUE(proves(x, halves + "%y = Concat %a, %b, axis=2", "%y = Identity %x"));
  EXPECT_FALSE(proves(x, halves + "%y = Concat %b, %a, axis=2", "%y = Identity %x"));
  const auto rows = [](const std::string& which) {
    return "%i = const i64[4] {" + which + "} \n %y = Gather %x, %i, axis=2";
  };
  EXPECT_TRUE(proves(x, rows("0, 1, -2, 3"), "%y = Identity %x"));
  EXPECT_FALSE(proves(x, rows("0, 1, -1, 3"), "%y = Identity %x"));
}

TEST(ValueProof, CutsAwayWhatIsSharedAboveAndBelow) {
  const auto between = [](const std::string& middle) {
    return "%w = const f32[4,4] {0.3} \n %p = MatMul %x, %w \n" + middle + "\n %e = Mul %m, %m \n %y = Softmax %e";
  };
  const std::string negated = between("%n = Neg %p \n %m = Abs %n");
  EXPECT_TRUE(proves("%x: f32[N,4]", negated, between("%m = Abs %p")));
  EXPECT_FALSE(proves("%x: f32[N,4]", negated, between("%m = Relu %p")));
}

TEST(ValueProof, ReadsEachElementOfAConstant) {
  const auto clipped = [](const std::string& last) {
    return "%c = const f32[3] {1, 2, " + last + "} \n %y = Min %x, %c";
  };
  const std::string twice =
      "%a = const f32[3] {1, 5, 3} \n %b = const f32[3] {4, 2, 6} \n %t = Min %x, %a \n %y = Min %t, %b";
  EXPECT_TRUE(proves("%x: f32[N,3]", twice, clipped("3")));
  EXPECT_FALSE(proves("%x: f32[N,3]", twice, clipped("3.0000002")));
}

TEST(ValueProof, WhatTheOriginalLeavesOpenIsNotProved) {
  EXPECT_FALSE(
      proves("%x: f32[2]", "%y = Cast %x, to=i8", "%c = const f32[] {1000} \n %m = Min %x, %c \n %y = Cast %m, to=i8"));
}

TEST(ValueProof, AnotherDefaultIsAnotherProgram) {
  EXPECT_FALSE(proves(parse_checked(taking("%w: f32[] = {2}", "%y = Neg %w")),
                      parse_checked(taking("%w: f32[] = {3}", "%y = Neg %w"))));
}

TEST(ValueProof, NeverProvesAPairThatARunTellsApart) {
  const Generator generator(constraints_of(onnx_family().language()));
  int proved = 0;
  int refuted = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    Random random(seed);
    const Case drawn = generator.generate(random, {.ops = 3});
    Function main = drawn.program.main();
    Binding& victim = main.body.bindings[random.index(main.body.bindings.size())];
    if (victim.operands.size() < 2 || !victim.blocks.empty()) continue;
    std::swap(victim.operands[0], victim.operands[1]);
    const PairJudgement pair = judge_pair(drawn.program, drawn.program.with_function(std::move(main)), drawn.inputs);
    if (!pair.typed_after) continue;
    const bool is_proved = proves(drawn.program, *pair.typed_after);
    const bool differs = pair.judgement.violated() && pair.judgement.property == "same-values";
    EXPECT_FALSE(is_proved && differs) << to_text(drawn.program) << to_text(*pair.typed_after);
    proved += is_proved ? 1 : 0;
    refuted += differs ? 1 : 0;
  }
  EXPECT_GT(proved, 5);
  EXPECT_GT(refuted, 2);
}

}  // namespace
}  // namespace irvet
