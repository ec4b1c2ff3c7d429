#include <gtest/gtest.h>

#include "verifier/ir/dim_expr.h"

namespace irvet {
namespace {

const Dim kN = Dim::named("N");
const Dim kM = Dim::named("M");
const Dim kK = Dim::named("K");

TEST(Dim, FoldsPolynomials) {
  EXPECT_EQ(to_text((kN + 1) * (kN - 1)), "N*N-1");
  EXPECT_TRUE((kN * kM - kM * kN).is(0));
  EXPECT_EQ(to_text(2 * kN + 1), "2*N+1");
}

TEST(Dim, DividesExactly) {
  EXPECT_EQ(to_text(floor_div(kN * kM * kK, kN * kK)), "M");
  EXPECT_EQ(to_text(floor_div(kN * kM + kM + 2 * kN + 2, kN + 1)), "M+2");
  EXPECT_EQ(to_text(floor_div(6 * kN * kM, 4 * kN)), "(3*M)//2");
  EXPECT_TRUE(floor_mod(kN * kM * kK, kM).is(0));
}

TEST(Dim, WritesEqualQuotientsAlike) {
  EXPECT_EQ(to_text(ceil_div(kN, 2)), "(N+1)//2");
  EXPECT_EQ(to_text(floor_div(kN - 1, 2) + 1), "(N+1)//2");
  EXPECT_EQ(to_text(floor_div(floor_div(kN, 2), 3)), "N//6");
  EXPECT_TRUE(floor_div(-7, 2).is(-4));
  EXPECT_TRUE(ceil_div(7, -2).is(-3));
}

TEST(Dim, FoldsTheLimitsOfSlice) {
  EXPECT_EQ(to_text(min(4096 * kN * kM, INT64_MAX)), "4096*M*N");
  EXPECT_TRUE(max(kN * kM + INT64_MIN, -1).is(-1));
  EXPECT_TRUE(max(kN - INT64_MAX, 0).is(0));
  EXPECT_EQ(to_text(max(kN - min(kN, 1), 0)), "N-min(N,1)");
  EXPECT_EQ(to_text(ceil_div(kN, INT64_MAX)), "min(N,1)");
  EXPECT_EQ(to_text(min(kN, INT32_MAX)), "min(N,2147483647)");
}

TEST(Dim, KeepsRepeatedBroadcastsSmall) {
  Dim size = kN;
  for (int i = 0; i < 100; ++i) size = if_then_else(size == 1, i % 2 == 0 ? kM : kK, size);
  EXPECT_EQ(to_text(size), "ite(N==1,ite(M==1,K,M),N)");
}

TEST(Dim, OverflowAndDivisionByZeroAreUnknown) {
  EXPECT_TRUE((Dim(INT64_MAX) + 1).is_unknown());
  EXPECT_TRUE((-Dim(INT64_MIN)).is_unknown());
  EXPECT_TRUE((kN * INT64_MAX * 2).is_unknown());
  EXPECT_TRUE(floor_div(INT64_MIN, -1).is_unknown());
  EXPECT_TRUE(floor_div(kN, kM).substitute({{"M", 0}}).is_unknown());
}

TEST(Cond, HasThreeValues) {
  const Cond unknown = Dim::unknown() == Dim::unknown();
  EXPECT_TRUE(unknown.is_unknown());
  EXPECT_TRUE((unknown && false).is_false());
  EXPECT_TRUE((unknown || true).is_true());
  EXPECT_TRUE((unknown && kN == 1).is_unknown());
  EXPECT_TRUE((!unknown).is_unknown());
}

TEST(Cond, KnowsThatSizesAreNotNegative) {
  EXPECT_TRUE((kN * kM + 1 > 0).is_true());
  EXPECT_TRUE((2 * kN == 3).is_false());
  EXPECT_TRUE((kN == 0 || kN > 0).is_true());
  EXPECT_EQ(to_text(kN + 1 > kM + 3), "M<=N-3");
}

}  // namespace
}  // namespace irvet
