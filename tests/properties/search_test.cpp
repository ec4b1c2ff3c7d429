// Pairs that differ only where random inputs do not go, each with its equal twin.
#include "tests/properties/support.h"

namespace irvet {
namespace {

struct Rarity {
  std::string name;
  std::string params;
  std::string before;
  std::string wrong;
  std::string right;
};

std::string with_table(const std::string& at_700, const std::string& last) {
  std::string elements;
  for (int i = 0; i < 1000; ++i) elements += (i > 0 ? ", " : "") + (i == 700 ? at_700 : std::to_string(i));
  return "%t = const f32[1000] {" + elements + "} \n" + last;
}

std::vector<Rarity> rarities() {
  const std::string same = "%y = Identity %x";
  const std::string twice_negated = "%n = Neg %x \n %y = Neg %n";
  const auto branch = [](const std::string& rare) {
    return fmt::format(R"(
      %a = const i64[] {{16000}}
      %b = const i64[] {{77}}
      %is_a = Equal %rate, %a
      %y = if %is_a {{
        %twice = Add %mode, %mode
        %sum = Add %twice, %mode
        %k = const i64[] {{3}}
        %c = Mul %b, %k
        %is_b = Equal %sum, %c
        %inner = if %is_b {{ %r = {}  yield %r }} {{ yield %x }}
        yield %inner
      }} {{ yield %x }})",
                       rare);
  };
  const auto behind_product = [](const std::string& bound) {
    return "%w = const f32[4,4] {0.37} \n %p = MatMul %x, %w \n %low = const f32[] {811} \n %high = const f32[] {" +
           bound + "} \n %a = Greater %p, %low \n %b = Less %p, %high \n %y = And %a, %b";
  };
  const auto norm = [](const std::string& epsilon) {
    return "%g = const f32[4] {1} \n %y = LayerNormalization %x, %g, epsilon=" + epsilon;
  };
  const std::string lookup = "%seven = const i64[] {7} \n %j = Add %i, %seven \n %y = Gather %t, %j";
  const std::string prefix = "%zero = const i64[1] {0} \n %n = Shape %x \n %p = Slice %t, %zero, %n \n";
  const std::string cumulated = "%f = Cast %mask, to=f32 \n %axis = const i64[] {1} \n %c = CumSum %f, %axis \n";
  return {
      {"AClipFarOut", "%x: f32[4]", same, "%c = const f32[] {6e8} \n %y = Min %x, %c", twice_negated},
      {"AnI64ThroughF64", "%x: i64[1]", same, "%f = Cast %x, to=f64 \n %y = Cast %f, to=i64",
       "%u = Cast %x, to=u64 \n %y = Cast %u, to=i64"},
      {"ABranchInsideARareOne", "%x: f32[3], %rate: i64[], %mode: i64[]", branch("Neg %x"), branch("Abs %x"),
       branch("Neg %x \n %unused = Abs %x")},
      {"AWindowBehindAProduct", "%x: f32[1,4]", behind_product("812"), behind_product("812.5"),
       behind_product("812") + "\n %unused = Neg %x"},
      {"AnEpsilon", "%x: f32[2,4]", norm("1e-20"), norm("1e-19"), "%unused = Neg %x \n" + norm("1e-20")},
      {"OneRowOfATable", "%i: i64[2]", with_table("700", lookup), with_table("0", lookup),
       with_table("700", "%unused = Neg %i \n" + lookup)},
      {"APositionFarIn", "%x: f32[N]", with_table("700", prefix + "%y = Add %x, %p"),
       with_table("0", prefix + "%y = Add %x, %p"), with_table("700", prefix + "%y = Add %p, %x")},
      {"ASizeThroughU8", "%x: f32[N]", "%y = Size %x", "%n = Size %x \n %u = Cast %n, to=u8 \n %y = Cast %u, to=i64",
       "%n = Size %x \n %y = Identity %n"},
      {"AnExponentialThatOverflows", "%x: f32[4]", "%y = Softplus %x",
       "%one = const f32[] {1} \n %e = Exp %x \n %s = Add %e, %one \n %y = Log %s", "%s = Softplus %x \n %y = Abs %s"},
      {"AMaskWithAHole", "%mask: i64[1,6]", cumulated + "%y = Mul %c, %f",
       cumulated + "%count = const f32[1,6] {1, 2, 3, 4, 5, 6} \n %y = Mul %count, %f", cumulated + "%y = Mul %f, %c"},
      {"ANaNThatIsReplaced", "%x: f32[4]", "%n = IsNaN %x \n %z = const f32[] {0} \n %y = Where %n, %z, %x", same,
       "%n = IsNaN %x \n %k = Not %n \n %z = const f32[] {0} \n %y = Where %k, %x, %z"},
      {"AnIndexFromTheEnd", "%i: i64[2]", with_table("700", "%y = Gather %t, %i"),
       with_table("700", "%j = Abs %i \n %y = Gather %t, %j"),
       with_table("700", "%j = Identity %i \n %y = Gather %t, %j")},
      {"AnEquationOfTwoInputs", "%x: i32[1], %z: i32[1]", same,
       "%k = const i32[] {7919} \n %s = Add %x, %z \n %d = Sub %x, %z \n %m = const i32[] {1231} \n %a = Equal %s, %k "
       "\n"
       "%b = Equal %d, %m \n %both = And %a, %b \n %y = Where %both, %z, %x",
       twice_negated},
  };
}

class RareDifference : public testing::TestWithParam<Rarity> {};
INSTANTIATE_TEST_SUITE_P(All, RareDifference, testing::ValuesIn(rarities()),
                         [](const auto& each) { return each.param.name; });

TEST_P(RareDifference, IsFoundWithInputsThatShowItAgain) {
  const Rarity& pair = GetParam();
  const Module before = parse_checked(taking(pair.params, pair.before));
  const Module wrong = parse_module(taking(pair.params, pair.wrong));
  Random random(1);
  const std::vector<Inputs> plain = generate_inputs(before, random, 2);
  ASSERT_FALSE(judge_pair(before, wrong, plain).judgement.violated());
  const Judgement found = judge_pair(before, wrong, plain, thorough()).judgement;
  ASSERT_EQ(outcome_of(found), "same-values") << found.detail;
  EXPECT_TRUE(judge_pair(before, wrong, {found.inputs.value()}).judgement.violated());
}

TEST_P(RareDifference, IsNotSeenInItsTwin) {
  const Rarity& pair = GetParam();
  const Judgement twin =
      judge_texts(taking(pair.params, pair.before), taking(pair.params, pair.right), thorough()).judgement;
  EXPECT_EQ(outcome_of(twin), "tested") << twin.detail;
}

TEST(Search, ACampaignTriesTheConstantsThatOnlyOneProgramComparesAgainst) {
  const std::string clipped = taking("%x: f32[16]", "%c = const f32[] {6e8} \n %y = Min %x, %c");
  const Module before = parse_checked(taking("%x: f32[16]", "%y = Identity %x"));
  const std::vector<Inputs> plain{{Tensor::filled(DType::F32, {16}, 1)}};
  EXPECT_TRUE(judge_pair(before, parse_module(clipped), plain).judgement.held());
  EXPECT_TRUE(judge_pair(before, parse_module(clipped), plain, {.inputs = {Search::Quick}}).judgement.violated());
}

TEST(Search, KeepsToTheUsersRanges) {
  const auto up_to = [](double high) {
    return judge_texts(with_x("%y = Identity %x"), with_x("%c = const f32[] {255} \n %y = Min %x, %c"),
                       thorough({.inputs = {.ranges = {{"x", {0, high}}}}}));
  };
  EXPECT_TRUE(up_to(255).covered.values_proved);
  const Judgement beyond = up_to(255.5).judgement;
  ASSERT_TRUE(beyond.violated());
  EXPECT_TRUE((Range{0, 255.5}).contains(*beyond.inputs->front()));
}

TEST(Search, ABranchThatNoInputTakesIsNamedAndHoldsOnlyIfItIsUnchanged) {
  const auto program = [](const std::string& rare, const std::string& usual) {
    return taking("%x: f32[4]", fmt::format(R"(
      %s = Softmax %x
      %log = LogSoftmax %x
      %rounded = Exp %log
      %most = ReduceMax %s, keepdims=0
      %two = const f32[] {{2}}
      %never = Greater %most, %two
      %y = if %never {{ %a = {}  yield %a }} {{ %b = {}  yield %b }})",
                                            rare, usual));
  };
  const std::string before = program("Neg %x", "Add %s, %x");
  const PairJudgement unchanged = judge_texts(before, program("Neg %x", "Add %rounded, %x"), thorough());
  EXPECT_EQ(outcome_of(unchanged.judgement), "tested");
  EXPECT_THAT(unchanged.covered.branches_not_taken, testing::Contains("the then branch of %y in the original"));
  EXPECT_EQ(judged(before, program("Abs %x", "Add %s, %x"), thorough()), "inconclusive");
}

TEST(Search, FindsTheSizesThatABranchNeeds) {
  const auto program = [](const std::string& op) {
    return taking("%x: f32[1,1,N], %rate: i64[]", fmt::format(R"(
      %rare = const i64[] {{16000}}
      %is_rare = Equal %rate, %rare
      %y = if %is_rare {{
        %p = MaxPool %x, kernel_shape=[500]
        %a = {} %p
        yield %a
      }} {{ yield %x }})",
                                                              op));
  };
  EXPECT_EQ(judged(program("Neg"), program("Abs"), thorough()), "same-values");
}

TEST(Search, AnElementThatNoRunDecidesHoldsOnlyIfItStaysAsItWas) {
  const auto quotient = [](const std::string& divisors) {
    return taking("%x: i32[2]", "%d = const i32[2] {0, 3} \n %q = Div %x, %d \n %k = const i32[2] {" + divisors +
                                    "} \n %y = Add %q, %k");
  };
  EXPECT_EQ(judged(quotient("1, 1"), quotient("2, 1"), thorough()), "inconclusive");
}

TEST(Search, SaysWhichSizesItRanAndWhatItAssumed) {
  const std::string params = "%x: f32[N], %mask: f32[N]";
  const std::string start = "%m = Mul %x, %mask \n %c = const f32[] {3} \n";
  const Coverage covered = judge_texts(taking(params, start + "%y = Div %m, %c"),
                                       taking(params, start + "%r = Reciprocal %c \n %y = Mul %m, %r"), thorough())
                               .covered;
  EXPECT_GT(*covered.sizes.at("N").rbegin(), 64);
  EXPECT_THAT(covered.assumed, testing::ElementsAre("mask holds 0 and 1"));
}

}  // namespace
}  // namespace irvet
