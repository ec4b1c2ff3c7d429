#include "verifier/solver/same_shapes.h"

#include <gmock/gmock.h>

#include "tests/solver/random_dims.h"
#include "verifier/ir/dim_expr.h"
#include "verifier/solver/size_search.h"
#include "verifier/text/parser.h"
#include "verifier/text/text.h"

namespace irvet {
namespace {

using testing::Contains;
using testing::HasSubstr;

Inference typed(const std::string& params, const std::string& body) {
  return infer_types(name_unknown_sizes(parse_checked("func @main(" + params + ") {\n" + body + "\nreturn %y\n}")));
}

ShapeAnswer compare(const std::string& params, const std::string& before, const std::string& after) {
  return same_shapes(typed(params, before), typed(params, after));
}

std::string first_rows(const std::string& of, int count, const std::string& result = "%y") {
  return fmt::format("%s = const i64[1] {{0}}\n%e = const i64[1] {{{}}}\n{} = Slice {}, %s, %e\n", count, result, of);
}

constexpr const char* kSame = "%y = Identity %x";

TEST(SameShapes, GivesTheSmallestSizesAndBothShapes) {
  const ShapeAnswer answer = compare("%x: f32[N,3]", first_rows("%x", 70000), kSame);
  EXPECT_EQ(answer.verdict, ShapeVerdict::Refuted);
  EXPECT_EQ(answer.detail, "at N=70001: result 0 is f32[70000,3] before and f32[70001,3] after");
}

TEST(SameShapes, NarrowingIsAFaultAndWideningIsNot) {
  const std::string with_dead_sum = "%dead = Add %x, %z\n%y = Identity %x";
  EXPECT_EQ(compare("%x: f32[?], %z: f32[?]", with_dead_sum, kSame).verdict, ShapeVerdict::Proved);
  const ShapeAnswer answer = compare("%x: f32[?], %z: f32[?]", kSame, with_dead_sum);
  EXPECT_EQ(answer.label, "broadcast.dims");
  EXPECT_THAT(answer.detail, HasSubstr("at input0_dim0=0, input1_dim0=2: "));
  EXPECT_THAT(answer.detail, HasSubstr("with no size 0, it first fails at input0_dim0=2, input1_dim0=3"));
}

TEST(SameShapes, BroadcastingIsAssociative) {
  EXPECT_EQ(compare("%a: f32[A], %b: f32[B], %c: f32[C]", "%t = Add %a, %b\n%y = Add %t, %c",
                    "%t = Add %c, %b\n%y = Add %t, %a")
                .verdict,
            ShapeVerdict::Proved);
}

TEST(SameShapes, AnOriginalThatIsNeverValidProvesNothing) {
  const std::string impossible =
      "%a = const f32[2,2] {1}\n%b = const f32[3,2] {1}\n%p = MatMul %x, %a\n%y = MatMul %x, %b";
  EXPECT_EQ(compare("%x: f32[1,N]", impossible, kSame).verdict, ShapeVerdict::Unknown);
}

TEST(SameShapes, ADimThatDependsOnDataIsNotProved) {
  EXPECT_EQ(compare("%x: f32[N]", "%y = NonZero %x", "%n = Neg %x\n%y = NonZero %n").verdict,
            ShapeVerdict::DataDependent);
}

TEST(SameShapes, OneComputationGivesOneDimThoughItDependsOnData) {
  EXPECT_EQ(compare("%x: f32[N]", "%y = NonZero %x", "%z = NonZero %x\n%y = Identity %z").verdict,
            ShapeVerdict::Proved);
}

TEST(SameShapes, AShapeThatAnInputGivesIsTheSameWhateverTheData) {
  const std::string params = "%x: f32[N,4], %to: i64[2], %other: i64[2]";
  const std::string reshaped = "%y = Reshape %x, %to";
  EXPECT_EQ(compare(params, reshaped, "%n = Neg %x\n%y = Reshape %n, %to").verdict, ShapeVerdict::Proved);
  EXPECT_EQ(compare(params, reshaped, "%y = Reshape %x, %other").verdict, ShapeVerdict::DataDependent);
}

TEST(SameShapes, FollowsClosuresAndTuples) {
  const auto applied = [](const std::string& body) {
    return "%f = lambda (%v: f32[?]) {\n" + body +
           "\nyield %r\n}\n%t = tuple %f\n%g = project %t, index=0\n%y = apply %g, %x";
  };
  EXPECT_EQ(compare("%x: f32[N]", applied("%r = Neg %v"), kSame).verdict, ShapeVerdict::Proved);
  EXPECT_THAT(compare("%x: f32[N]", applied(first_rows("%v", 900, "%r")), kSame).detail, HasSubstr("at N=901: "));
}

TEST(SameShapes, SplitsSqueezeIntoCases) {
  const ShapeAnswer answer =
      compare("%x: f32[N,1]", "%y = Squeeze %x", "%axes = const i64[1] {1}\n%y = Squeeze %x, %axes");
  EXPECT_EQ(answer.detail, "at N=1: result 0 is f32[] before and f32[1] after");
  EXPECT_EQ(compare("%x: f32[N,M]", "%t = Neg %x\n%y = Squeeze %t", "%t = Squeeze %x\n%y = Neg %t").verdict,
            ShapeVerdict::Proved);
}

TEST(SameShapes, FollowsBothBranches) {
  const auto branches = [](const std::string& otherwise) {
    return "%y = if %flag {\n%twice = Concat %x, %x, axis=0\nyield %twice\n} {\n" + otherwise + "\nyield %r\n}";
  };
  const std::string params = "%x: f32[N], %flag: bool[]";
  EXPECT_EQ(compare(params, branches("%r = Neg %x"), branches("%r = Abs %x")).verdict, ShapeVerdict::Proved);
  const ShapeAnswer answer = compare(params, branches(first_rows("%x", 900, "%r")), branches("%r = Abs %x"));
  EXPECT_THAT(answer.detail, HasSubstr("at N=901, input 1 = 0: "));
  EXPECT_EQ(answer.steering, (std::map<size_t, int64_t>{{1, 0}}));
}

TEST(SameShapes, AConditionThatIsComputedGivesOnlyASuspect) {
  const auto guarded = [](const std::string& body) {
    return "%never = Less %k, %k\n%y = if %never {\n" + body + "\nyield %r\n} {\nyield %x\n}";
  };
  const ShapeAnswer answer =
      compare("%x: f32[N], %k: f32[]", guarded(first_rows("%x", 9, "%r")), guarded("%r = Abs %x"));
  EXPECT_EQ(answer.verdict, ShapeVerdict::DataDependent);
  EXPECT_EQ(answer.sizes, (SizeMap{{"N", 10}}));
}

TEST(SameShapes, FollowsAGrowingValueAroundALoop) {
  const auto growing = [](const std::string& step) {
    return "%y = loop %count, _, %x (%i, %go, %state) {\n" + step + "\nyield %go, %next\n}";
  };
  const std::string params = "%x: f32[N], %count: i64[]";
  const std::string append = growing("%next = Concat %state, %x, axis=0");
  EXPECT_EQ(compare(params, append, growing("%next = Concat %x, %state, axis=0")).verdict, ShapeVerdict::Proved);
  const ShapeAnswer answer =
      compare(params, append, growing(first_rows("%x", 500, "%cut") + "%next = Concat %state, %cut, axis=0"));
  EXPECT_EQ(answer.detail, "at N=501, input 1 = 1: result 0 is f32[1002] before and f32[1001] after");
  // Doubling is beyond the induction, and must not pass for proved.
  EXPECT_NE(compare(params, append, growing("%next = Concat %state, %state, axis=0")).verdict, ShapeVerdict::Proved);
}

TEST(BoundarySizes, StraddleAClamp) {
  const std::string params = "%x: f32[N]";
  const std::string sum = "%y = ReduceSum %cut";
  const auto points =
      boundary_sizes(typed(params, first_rows("%x", 300, "%cut") + sum), typed(params, "%y = ReduceSum %x"));
  EXPECT_THAT(points, Contains(SizeMap{{"N", 301}}));
  EXPECT_THAT(points, Contains(SizeMap{{"N", 0}}));
}

TEST(SizeSearch, AgreesWithBruteForce) {
  const Shape names{Dim::named("M"), Dim::named("N")};
  int decided = 0;
  for (uint64_t seed = 0; seed < 300; ++seed) {
    RandomDims random(seed, names);
    const Conds conditions{random.cond(1), random.cond(2), names[0] <= 20, names[1] <= 20};
    if (std::ranges::any_of(conditions, &Cond::is_unknown)) continue;
    std::optional<int64_t> least;
    bool divides_by_zero = false;
    for (int64_t m = 0; m <= 20; ++m) {
      for (int64_t n = 0; n <= 20; ++n) {
        const SizeMap sizes{{"M", m}, {"N", n}};
        if (all_hold(conditions, sizes)) least = std::min(least.value_or(m + n), m + n);
        for (const Cond& condition : conditions) divides_by_zero |= condition.substitute(sizes).is_unknown();
      }
    }
    const FoundSizes found = smallest_sizes(conditions, "a test");
    if (divides_by_zero || found.satisfiable == Satisfiable::Unknown) continue;
    ++decided;
    ASSERT_EQ(found.found(), least.has_value()) << seed;
    if (least) {
      EXPECT_EQ(found.sizes.at("M") + found.sizes.at("N"), *least) << seed;
    }
  }
  EXPECT_GT(decided, 200);
}

TEST(DimText, ParsesBackToTheSameDim) {
  for (uint64_t seed = 0; seed < 3000; ++seed) {
    RandomDims random(seed,
                      {Dim::named("N"), Dim::named("min"), Dim::named("batch size"), seed % 8 == 0 ? INT64_MIN : 3});
    const std::string dim = to_text(random.dim(3));
    const std::string condition = to_text(random.cond(2));
    Lexer dim_lexer(dim, "dim");
    Lexer condition_lexer(condition, "condition");
    ASSERT_EQ(to_text(parse_dim(dim_lexer)), dim);
    ASSERT_EQ(to_text(parse_cond(condition_lexer)), condition);
  }
}

}  // namespace
}  // namespace irvet
