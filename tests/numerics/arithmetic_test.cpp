// Values and radii of single primitives, worked by hand.
#include "verifier/numerics/arithmetic.h"

#include <gmock/gmock.h>

#include "tests/numerics/arrays.h"
#include "verifier/numerics/compare.h"
#include "verifier/numerics/movement.h"

namespace irvet {
namespace {

using testing::_;
using testing::DoubleNear;
using testing::Each;
using testing::ElementsAre;
using testing::Lt;

constexpr double kUnit = 0x1p-24;

auto units(double count) { return DoubleNear(count * kUnit, count * kUnit * 1e-4); }

Array given(const std::vector<double>& numbers, DType dtype = DType::F32) {
  return Arithmetic().leaf(vector_of(numbers, dtype));
}

Array ball(const std::vector<double>& numbers, DType dtype = DType::F32) {
  return bounded().leaf(vector_of(numbers, dtype));
}

/// Nearly the same numbers, after a rounding.
Array rounded(const std::vector<double>& numbers) {
  const Array third = bounded().scalar(DType::F32, 1.0 / 3);
  return bounded().div(bounded().mul(ball(numbers), third), third);
}

TEST(Concrete, RoundsEachPrimitive) {
  const Arithmetic math;
  EXPECT_THAT(values(math.add(given({2048, 2050}, DType::F16), given({1}, DType::F16))), ElementsAre(2048, 2052));
  EXPECT_THAT(values(math.cast(given({257, 1e30}), DType::F16)), ElementsAre(257, kInf));
  EXPECT_THAT(values(math.unary(Unary::Round, given({0.5, 1.5, -2.5}))), ElementsAre(0, 2, -2));
  EXPECT_EQ(math.binary(Binary::Max, given({kNaN, 1, -0.0}), given({1, kNaN, 0})).mid, vector_of({kNaN, kNaN, 0}));
  EXPECT_THAT(values(math.binary(Binary::Pow, given({2, -2}), given({3}, DType::I64))), ElementsAre(8, -8));
}

TEST(Concrete, DividesAndWrapsIntegers) {
  const Arithmetic math;
  const Array a = given({-7, 7, -128, 5}, DType::I8);
  const Array b = given({2, -2, -1, 0}, DType::I8);
  EXPECT_THAT(values(math.div(a, b)), ElementsAre(-3, -3, -128, _));
  EXPECT_THAT(values(math.binary(Binary::Mod, a, b)), ElementsAre(1, -1, 0, _));
  EXPECT_THAT(values(math.binary(Binary::Fmod, a, b)), ElementsAre(-1, 1, 0, _));
  EXPECT_THAT(values(math.mul(a, a)), ElementsAre(49, 49, 0, 25));
  EXPECT_THAT(values(math.compare(Comparison::Less, given({1}, DType::U64), given({0x1p63}, DType::U64))),
              ElementsAre(1));
}

TEST(Concrete, ReducesAndRanks) {
  const Arithmetic math;
  const Array x = math.leaf(counting({2, 2, 2}));
  EXPECT_THAT(values(math.reduce(Reduction::Sum, x, Sizes{0, 2})), ElementsAre(10, 18));
  EXPECT_THAT(values(math.reduce(Reduction::Product, x, Sizes{1})), ElementsAre(0, 3, 24, 35));
  EXPECT_THAT(values(math.reduce(Reduction::Max, given({}), Sizes{0})), ElementsAre(-kInf));
  EXPECT_THAT(values(math.variance(given({1, 3}), given({2}), Sizes{0})), ElementsAre(1));
  EXPECT_THAT(values(math.best_indices(given({1, 5, 5, 3}), 0, 3, true, false)), ElementsAre(1, 2, 3));
  EXPECT_THAT(values(math.best_indices(given({1, 5, 1, 3}), 0, 1, false, true)), ElementsAre(2));
}

TEST(Concrete, MultipliesAndConvolves) {
  for (const DType dtype : {DType::F32, DType::F64, DType::I32}) {
    for (const bool simd : {false, true}) {
      const Arithmetic math({.simd = simd});
      const auto counted = [&](const Sizes& shape) { return math.leaf(counting(shape, dtype)); };
      EXPECT_THAT(values(math.matmul(counted({2, 2}), counted({2, 2, 1}))), ElementsAre(1, 3, 3, 13));
      EXPECT_THAT(values(math.matmul(counted({1, 0}), counted({0, 2}))), ElementsAre(0, 0));
      // [[0,1,2],[3,4,5],[6,7,8]] under [[0,1],[2,3]], padded above and to the left, with stride 2.
      EXPECT_THAT(values(math.conv(counted({1, 1, 3, 3}), counted({1, 1, 2, 2}), {{2, 2}, {1, 1}, {1, 1}, {2, 2}})),
                  ElementsAre(0, 8, 21, 43));
      // [0,1,2] under [0,1] and [3,4,5] under [2,3], dilated.
      EXPECT_THAT(values(math.conv(counted({1, 2, 3}), counted({2, 1, 2}), {{1}, {2}, {0}, {1}, 2})),
                  ElementsAre(2, 21));
    }
  }
}

TEST(Radius, FollowsTheRules) {
  const Arithmetic math = bounded();
  const Array three = ball({3});
  EXPECT_THAT(radii(ball({3, 0})), ElementsAre(units(3), 0));
  EXPECT_THAT(radii(math.add(three, ball({4}))), ElementsAre(units(std::sqrt(9 + 16 + 49))));
  EXPECT_THAT(radii(math.add(three, three)), ElementsAre(units(std::sqrt(36 + 36))));
  EXPECT_THAT(radii(math.mul(three, ball({4}))), ElementsAre(units(12 * std::sqrt(3))));
  EXPECT_THAT(radii(math.div(three, ball({4}))), ElementsAre(units(0.75 * std::sqrt(6))));
  EXPECT_THAT(radii(math.unary(Unary::Exp, three)), ElementsAre(units(std::exp(3) * 5)));
  EXPECT_THAT(radii(math.unary(Unary::Relu, ball({-3, 3}))), ElementsAre(0, units(3)));
  // The terms bring 9 + 16, and the roundings (1 + 2/4) (9 + 16 + 1).
  EXPECT_THAT(radii(math.reduce(Reduction::Sum, ball({3, -4}), Sizes{0})), ElementsAre(units(8)));
  const Array product = math.matmul(reshape(ball({3, -4}), {1, 2}), reshape(ball({1, 1}), {2, 1}));
  EXPECT_THAT(radii(product), ElementsAre(units(std::sqrt(50 + 39))));
  EXPECT_THAT(radii(bounded(Numerics::F16).leaf(vector_of({1024, 1e5}))), ElementsAre(DoubleNear(0.5, 1e-6), kInf));
}

TEST(Radius, IsInfiniteNearPolesOverflowAndNaN) {
  const Arithmetic math = bounded();
  const Array nearly_zero = math.sub(rounded({1}), ball({1}));
  EXPECT_THAT(radii(ball({kNaN})), Each(kInf));
  EXPECT_THAT(radii(math.div(ball({1}), nearly_zero)), Each(kInf));
  EXPECT_THAT(radii(math.unary(Unary::Sqrt, nearly_zero)), Each(kInf));
  EXPECT_THAT(radii(math.unary(Unary::Log, ball({-1, 0}))), Each(kInf));
  EXPECT_THAT(radii(math.unary(Unary::Exp, ball({89}))), Each(kInf));
  EXPECT_THAT(radii(math.mul(ball({kNaN, kInf, 1e20}), ball({0, 0, 1e20}))), Each(kInf));
  EXPECT_THAT(radii(math.reduce(Reduction::Sum, ball({6e4, -6e4, 6e4}, DType::F16), Sizes{0})), Each(kInf));
  EXPECT_THAT(radii(math.reduce(Reduction::Product, ball({1e-30, 1e30, 1e30}), Sizes{0})), Each(kInf));
  EXPECT_THAT(radii(math.reduce(Reduction::Max, ball({1, kNaN, 2}), Sizes{0})), Each(kInf));
  EXPECT_THAT(radii(math.where(ball({1, 0}, DType::Bool), ball({0}), ball({kNaN}))), ElementsAre(0, kInf));
}

TEST(Radius, IsInfiniteWhereIntegersAreOpen) {
  const Arithmetic math = bounded();
  EXPECT_THAT(radii(math.div(ball({1}, DType::I32), ball({0, 1}, DType::I32))), ElementsAre(kInf, 0));
  EXPECT_THAT(radii(math.add(ball({2147483647}, DType::I32), ball({1, 0}, DType::I32))), ElementsAre(kInf, 0));
  EXPECT_THAT(radii(math.mul(ball({0x1p62}, DType::I64), ball({4, -2}, DType::I64))), ElementsAre(kInf, 0));
  EXPECT_THAT(radii(math.add(ball({255}, DType::U8), ball({1}, DType::U8))), ElementsAre(0));
  EXPECT_THAT(radii(math.cast(ball({127.5, 128, kInf}), DType::I8)), ElementsAre(0, kInf, kInf));
}

TEST(ExactRegime, SettlesTiesOnlyIfNothingWasRounded) {
  const Arithmetic math = bounded();
  const Array exact = math.div(math.add(ball({1, 3, 4}), ball({3})), ball({2}));
  EXPECT_THAT(radii(math.compare(Comparison::Less, exact, ball({3}))), Each(0));
  EXPECT_THAT(radii(math.compare(Comparison::Less, rounded({2, 3}), ball({3}))), ElementsAre(0, kInf));
  EXPECT_THAT(radii(math.unary(Unary::Floor, exact)), Each(Lt(1e-6)));
  EXPECT_THAT(radii(math.unary(Unary::Floor, rounded({2, 2.5}))), ElementsAre(kInf, Lt(1e-6)));
  EXPECT_THAT(radii(math.best_indices(ball({5, 5, 1}), 0, 3, true, false)), Each(0));
  EXPECT_THAT(radii(math.best_indices(rounded({5, 5, 1}), 0, 3, true, false)), ElementsAre(kInf, kInf, 0));

  EXPECT_TRUE(math.reduce(Reduction::Sum, ball({1000, 1000, 47}, DType::F16), Sizes{0}).lineage.exact);
  // 2048 + 1 is rounded in f16, though the total is not.
  EXPECT_FALSE(math.reduce(Reduction::Sum, ball({2048, 1, -2048}, DType::F16), Sizes{0}).lineage.exact);
  EXPECT_FALSE(math.add(ball({1}, DType::F64), ball({0x1p-60}, DType::F64)).lineage.exact);
  EXPECT_FALSE(math.div(ball({6}), ball({3})).lineage.exact);
  EXPECT_FALSE(bounded(Numerics::BF16).leaf(vector_of({257})).lineage.exact);
}

TEST(Specials, KeepsExactInfinities) {
  const Arithmetic math = bounded();
  const Array quotient = math.div(ball({1}), ball({0.0, -0.0}));
  EXPECT_THAT(values(quotient), ElementsAre(kInf, -kInf));
  const Agreement merged = compare_within_bounds(math.add(quotient, ball({0.1})), vector_of({kInf, kInf}));
  EXPECT_EQ(merged.decided, 2);
  EXPECT_EQ(merged.differing_specials, 1);
}

TEST(Specials, LeavesTheSignOfAComputedZeroOpen) {
  const Arithmetic math = bounded();
  const Array zero = ball({-0.0});
  for (const Array& divisor :
       {math.add(zero, ball({0})), math.unary(Unary::Relu, zero), math.binary(Binary::Max, zero, ball({0})),
        math.reduce(Reduction::Sum, zero, Sizes{0}), math.mul(zero, ball({2}))}) {
    EXPECT_THAT(radii(math.div(ball({1}), divisor)), Each(kInf));
  }
}

TEST(Specials, DecidesAMaskedSoftmax) {
  const Arithmetic math = bounded();
  const Array mask = math.mul(math.sub(ball({1}), ball({1, 0})), ball({lowest_value(DType::F32)}));
  const Array scores = math.add(rounded({0.3, 0.7}), mask);
  const Array shifted = math.sub(scores, math.as_exact(math.reduce(Reduction::Max, scores, Sizes{0})));
  const Array weights = math.unary(Unary::Exp, shifted);
  EXPECT_THAT(values(weights), ElementsAre(1, 0));
  EXPECT_THAT(radii(weights), Each(Lt(1e-6)));
}

TEST(Quantize, AllowsOneStepAtABoundaryOnly) {
  const Array levels = bounded().quantize(rounded({2.5, 2.2, 400}), ball({10}, DType::U8));
  const auto differing = [&](const std::vector<double>& actual) {
    return compare_within_bounds(levels, vector_of(actual, DType::U8)).differing;
  };
  EXPECT_EQ(differing({12, 12, 255}), 0);
  EXPECT_EQ(differing({13, 12, 255}), 0);
  EXPECT_EQ(differing({15, 13, 254}), 3);
  EXPECT_THAT(values(Arithmetic().quantize(given({2.5, 3.5, -20}), given({10}, DType::U8))), ElementsAre(12, 14, 0));
}

TEST(Compare, ReportsTheFirstDifference) {
  const Agreement agreement = compare_within_bounds(
      reshape(ball({1, 1.5, kNaN, 2}), {2, 2}), vector_of({1 + 0x1p-23, 1.5 + 12 * 0x1p-23, 7, kNaN}).reshaped({2, 2}));
  EXPECT_EQ(agreement.decided, 3);
  EXPECT_EQ(agreement.differing, 2);
  EXPECT_EQ(agreement.differing_specials, 0);
  EXPECT_EQ(agreement.first_difference, "[0,1]: before 1.5, after 1.5000014 (12 ulps apart; allowed 3.6e-07)");
}

TEST(Compare, DoesNotCountVacuousBounds) {
  const Array noisy = bounded().sub(bounded().add(ball({0.3}), ball({1e6, 1})), ball({1e6, 1}));
  EXPECT_EQ(compare_within_bounds(noisy, vector_of({0.3, 0.3})).decided, 1);
}

TEST(Compare, ExactlyMeansBits) {
  const Array bounds = ball({0, 0, kNaN});
  EXPECT_EQ(compare_exactly(vector_of({0, kNaN, 1}), vector_of({-0.0, -kNaN, 2})).differing, 2);
  EXPECT_EQ(compare_exactly(vector_of({0, kNaN, 1}), vector_of({0, -kNaN, 2}), &bounds).differing, 0);
  const int64_t large = int64_t{1} << 60;
  EXPECT_EQ(compare_within_bounds(bounded().leaf(Tensor::list({large})), Tensor::list({large + 1})).differing, 1);
}

}  // namespace
}  // namespace irvet
