#include <functional>

#include "tests/laws/law.h"
#include "verifier/ir/dim_expr.h"

namespace irvet {
namespace {

rc::Gen<SizeMap> some_sizes() {
  const auto size = rc::gen::resize(rc::kNominalSize, rc::gen::mapcat(rc::gen::element(4, 4, 10, 1000), [](int end) {
                                      return rc::gen::inRange<int64_t>(0, end);
                                    }));
  return rc::gen::apply([](int64_t n, int64_t m, int64_t k) { return SizeMap{{"N", n}, {"M", m}, {"K", k}}; }, size,
                        size, size);
}

/// The case is discarded if the dim divides by 0 there, or is so large that a product could overflow.
int64_t value_at(const Dim& dim, const SizeMap& sizes) {
  const Dim value = dim.substitute(sizes);
  RC_PRE(value.is_constant());
  RC_PRE(std::abs(value.value()) < INT32_MAX);
  return value.value();
}

int64_t rounded_down(int64_t a, int64_t b) { return static_cast<int64_t>(std::floor(static_cast<long double>(a) / b)); }

// By induction, then, a dim's normal form has the value of the expression that built it.
TEST(Dims, ArithmeticAgreesWithIntegers) {
  expect_law(10'000, [](const Dim& a, const Dim& b) {
    const SizeMap sizes = *some_sizes();
    const int64_t x = value_at(a, sizes);
    const int64_t y = value_at(b, sizes);
    const auto at = [&](const Dim& dim) { return to_text(dim.substitute(sizes)); };
    RC_ASSERT(at(a + b) == std::to_string(x + y));
    RC_ASSERT(at(a - b) == std::to_string(x - y));
    RC_ASSERT(at(a * b) == std::to_string(x * y));
    RC_ASSERT(at(min(a, b)) == std::to_string(std::min(x, y)));
    RC_ASSERT(at(max(a, b)) == std::to_string(std::max(x, y)));
    if (y == 0) return;
    RC_ASSERT(at(floor_div(a, b)) == std::to_string(rounded_down(x, y)));
    RC_ASSERT(at(ceil_div(a, b)) == std::to_string(-rounded_down(-x, y)));
    RC_ASSERT(at(floor_mod(a, b)) == std::to_string(x - y * rounded_down(x, y)));
  });
}

TEST(Dims, ConditionsAgreeWithIntegers) {
  expect_law(5'000, [](const Dim& a, const Dim& b, const Dim& c) {
    const SizeMap sizes = *some_sizes();
    const int64_t x = value_at(a, sizes);
    const int64_t y = value_at(b, sizes);
    const int64_t z = value_at(c, sizes);
    const auto all_of_them = [](const auto& p, const auto& q, const auto& r) {
      return std::vector{p == q,          p != q,          (p < q),          p <= q,          (p > q),           p >= q,
                         p == q && q < r, p < q || q == r, p <= q && q <= r, p != q || p > r, !(p == r || q > r)};
    };
    const std::vector<Cond> conditions = all_of_them(a, b, c);
    const std::vector<bool> truths = all_of_them(x, y, z);
    for (size_t i = 0; i < truths.size(); ++i) {
      RC_ASSERT(to_text(conditions[i].substitute(sizes)) == to_text(Cond(truths[i])));
      RC_ASSERT(to_text(if_then_else(conditions[i], a, c).substitute(sizes)) == std::to_string(truths[i] ? x : z));
    }
  });
}

TEST(Dims, BoundsEncloseEveryValue) {
  expect_law(10'000, [](const Dim& dim) {
    const int64_t value = value_at(dim, *some_sizes());
    RC_ASSERT(bounds_of(dim).low <= value);
    RC_ASSERT(value <= bounds_of(dim).high);
    RC_ASSERT(value >= 0 || !never_negative(dim));
  });
}

TEST(Dims, EqualPolynomialsAreWrittenAlike) {
  expect_law(3'000, [](const Dim& a, const Dim& b, const Dim& c) {
    RC_PRE(!(a * b * c).is_unknown());
    RC_ASSERT(to_text(a + b) == to_text(b + a));
    RC_ASSERT(to_text(a * b) == to_text(b * a));
    RC_ASSERT(to_text((a + b) + c) == to_text(a + (b + c)));
    RC_ASSERT(to_text((a * b) * c) == to_text(a * (b * c)));
    RC_ASSERT(to_text(a * (b + c)) == to_text(a * b + a * c));
    RC_ASSERT(to_text(a + b - b) == to_text(a));
  });
}

TEST(Dims, TheNormalFormIsAFixedPoint) {
  expect_law(10'000, [](const Dim& dim) { RC_ASSERT(to_text(dim.substitute({})) == to_text(dim)); });
}

TEST(Types, AJoinCoversBothSides) {
  expect_law(3'000, [](const Type& a, const Type& b) {
    RC_ASSERT(consistent(a, a));
    RC_ASSERT(consistent(a, b) == consistent(b, a));
    RC_ASSERT(to_text(join(a, a)) == to_text(a));
    const Type both = join(a, b);
    RC_ASSERT(both.is_none() == join(b, a).is_none());
    RC_ASSERT(both.is_none() || (consistent(both, a) && consistent(both, b)));
  });
}

}  // namespace
}  // namespace irvet
