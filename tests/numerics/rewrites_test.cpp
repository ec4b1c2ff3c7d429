// The radius rules as a whole: correct rewrites stay within the bounds of the original, and faulty ones do not.
#include <gtest/gtest.h>

#include <algorithm>
#include <functional>

#include "tests/numerics/arrays.h"
#include "verifier/numerics/compare.h"
#include "verifier/numerics/movement.h"

namespace irvet {
namespace {

constexpr int64_t kSize = 12;

struct Inputs {
  const Arithmetic& math;
  Array x;
  Array y;
  Array z;

  Array number(double value) const { return math.scalar(x.dtype, value); }
  Array through(DType dtype, const Array& value) const { return math.cast(math.cast(value, dtype), x.dtype); }
  Array row_sums(const Array& value) const { return math.reduce(Reduction::Sum, value, Sizes{1}); }
};

using Program = std::function<Array(const Inputs&)>;

/// Normal, small, offset, on a grid or constant.
Tensor drawn(Random& random, DType dtype) {
  const Sizes shape{kSize, kSize};
  switch (random.index(6)) {
    case 0:
      return normal_tensor(random, dtype, shape, 0x1p-7);
    case 1:
      return normal_tensor(random, dtype, shape, 1, 100);
    case 2:
      return Tensor::from_ints(dtype, shape, normal_tensor(random, dtype, shape, 4).to_ints());
    case 3:
      return Tensor::filled(dtype, shape, random.normal());
    default:
      return normal_tensor(random, dtype, shape);
  }
}

struct Tally {
  double alarms = 0;
  double decided = 0;
};

/// The shares of cases that alarm and of elements that are decided.
Tally tally(const Program& before, const Program& after, DType dtype, Numerics budget = Numerics::Rounding) {
  constexpr int kCases = 300;
  Tally shares;
  Random random(1);
  for (int i = 0; i < kCases; ++i) {
    const std::array tensors{drawn(random, dtype), drawn(random, dtype), drawn(random, dtype)};
    const auto run = [&](const Program& program, const Arithmetic& math) {
      return program({math, math.leaf(tensors[0]), math.leaf(tensors[1]), math.leaf(tensors[2])});
    };
    const Agreement agreement = compare_within_bounds(run(before, bounded(budget)), run(after, Arithmetic()).mid);
    shares.alarms += agreement.differing > 0 ? 1.0 / kCases : 0;
    shares.decided += static_cast<double>(agreement.decided) / static_cast<double>(agreement.elements * kCases);
  }
  return shares;
}

void expect_holds(const Program& before, const Program& after) {
  for (const DType dtype : {DType::F16, DType::BF16, DType::F32, DType::F64}) {
    const Tally shares = tally(before, after, dtype);
    EXPECT_EQ(shares.alarms, 0) << to_text(dtype);
    EXPECT_GT(shares.decided, bit_width(dtype) > 16 ? 0.8 : 0.4) << to_text(dtype);
  }
}

Array product(const Inputs& in) { return in.math.matmul(in.x, in.y); }
Array affine(const Inputs& in) { return in.math.add(in.math.mul(in.x, in.y), in.z); }

TEST(CorrectRewrite, Reassociates) {
  expect_holds([](const Inputs& in) { return in.math.add(in.math.add(in.x, in.y), in.z); },
               [](const Inputs& in) { return in.math.add(in.x, in.math.add(in.y, in.z)); });
}

TEST(CorrectRewrite, Distributes) {
  expect_holds([](const Inputs& in) { return in.math.mul(in.math.add(in.x, in.y), in.z); },
               [](const Inputs& in) { return in.math.add(in.math.mul(in.x, in.z), in.math.mul(in.y, in.z)); });
}

TEST(CorrectRewrite, MultipliesByTheReciprocal) {
  expect_holds([](const Inputs& in) { return in.math.div(in.x, in.y); },
               [](const Inputs& in) { return in.math.mul(in.x, in.math.div(in.number(1), in.y)); });
}

TEST(CorrectRewrite, FoldsAScaleIntoExactWeights) {
  expect_holds([](const Inputs& in) { return in.math.mul(product(in), in.number(0.3)); },
               [](const Inputs& in) { return in.math.matmul(in.x, in.math.mul(in.y, in.number(0.3))); });
}

TEST(CorrectRewrite, FusesMultiplyAndAdd) {
  expect_holds(affine, [](const Inputs& in) {
    const auto wide = [&](const Array& value) { return in.math.cast(value, DType::F64); };
    return in.math.cast(affine({in.math, wide(in.x), wide(in.y), wide(in.z)}), in.x.dtype);
  });
}

TEST(CorrectRewrite, SumsOneTermAtATime) {
  expect_holds([](const Inputs& in) { return in.row_sums(affine(in)); },
               [](const Inputs& in) {
                 const Array terms = affine(in);
                 Array total = in.number(0);
                 for (int64_t i = 0; i < kSize; ++i) total = in.math.add(total, slice(terms, 1, i, 1));
                 return total;
               });
}

TEST(CorrectRewrite, SpellsOutSigmoid) {
  expect_holds([](const Inputs& in) { return in.math.unary(Unary::Sigmoid, in.x); },
               [](const Inputs& in) {
                 const Array decay = in.math.unary(Unary::Exp, in.math.unary(Unary::Neg, in.x));
                 return in.math.div(in.number(1), in.math.add(in.number(1), decay));
               });
}

TEST(Casts, MayBeRemovedButInsertedOnlyUnderABudget) {
  const Program narrowed = [](const Inputs& in) { return in.through(DType::F16, affine(in)); };
  EXPECT_EQ(tally(narrowed, affine, DType::F32).alarms, 0);
  EXPECT_GT(tally(affine, narrowed, DType::F32).alarms, 0.95);
  EXPECT_EQ(tally(affine, narrowed, DType::F32, Numerics::F16).alarms, 0);
  const Program coarser = [](const Inputs& in) { return in.through(DType::BF16, affine(in)); };
  EXPECT_GT(tally(affine, coarser, DType::F32, Numerics::F16).alarms, 0.5);
  EXPECT_EQ(tally(affine, coarser, DType::F32, Numerics::BF16).alarms, 0);
}

TEST(Sums, AllowForEqualErrorsInEqualTerms) {
  const Tensor tenths = Tensor::filled(DType::F32, {4096}, 0.1);
  const Arithmetic math = bounded();
  const Array narrowed = math.cast(math.cast(math.leaf(tenths), DType::F16), DType::F32);
  const Tensor of_narrowed = vector_of({4096 * round_to(DType::F16, 0.1)});
  EXPECT_EQ(compare_within_bounds(math.reduce(Reduction::Sum, narrowed, Sizes{0}), of_narrowed).differing, 0);

  float in_order = 0;
  for (const float tenth : tenths.lanes<float>()) in_order += tenth;
  const Array sum = math.reduce(Reduction::Sum, math.leaf(tenths), Sizes{0});
  EXPECT_EQ(compare_within_bounds(sum, vector_of({in_order})).differing, 0);
}

TEST(FaultyRewrite, MovesAConstantByOnePartInAHundredThousand) {
  const auto scaled = [](double factor) -> Program {
    return [=](const Inputs& in) { return in.math.mul(product(in), in.number(factor)); };
  };
  EXPECT_GT(tally(scaled(0.3), scaled(0.3 * (1 + 1e-5)), DType::F32).alarms, 0.99);
}

/// Symmetric per-tensor int8, dequantized with `error` times the right scale.
Array through_int8(const Inputs& in, const Array& x, double error) {
  const Array largest = in.math.reduce(Reduction::Max, in.math.unary(Unary::Abs, x), Sizes{0, 1});
  const Array step = in.math.div(largest, in.number(127));
  const Array levels = in.math.quantize(in.math.div(x, step), in.math.scalar(DType::I8, 0));
  return in.math.mul(in.math.cast(levels, x.dtype), in.math.mul(step, in.number(error)));
}

TEST(Int8Budget, AcceptsTheRightScaleOnly) {
  const auto layers = [](const Inputs& in, const auto& operand) {
    const Array hidden = in.math.unary(Unary::Relu, in.math.matmul(operand(in.x), operand(in.y)));
    return in.math.matmul(operand(hidden), operand(in.z));
  };
  const auto quantized = [&](double error) -> Program {
    return [=](const Inputs& in) { return layers(in, [&](const Array& x) { return through_int8(in, x, error); }); };
  };
  const Program plain = [&](const Inputs& in) { return layers(in, std::identity()); };
  const Tally right = tally(plain, quantized(1), DType::F32, Numerics::Int8);
  EXPECT_EQ(right.alarms, 0);
  EXPECT_GT(right.decided, 0.7);
  EXPECT_GT(tally(plain, quantized(1.05), DType::F32, Numerics::Int8).alarms, 0.85);
  EXPECT_GT(tally(plain, quantized(1), DType::F32).alarms, 0.85);
}

TEST(Int8Budget, LeavesEvenPaddingOpenWhenAnOperandHasNoStep) {
  const Arithmetic math = bounded(Numerics::Int8);
  const auto radius_over_padding = [&](double element) {
    const Array x = math.leaf(Tensor::filled(DType::F32, {1, 1, 1}, element));
    const Array weights = math.leaf(Tensor::filled(DType::F32, {1, 1, 1}, 1));
    return radii(math.conv(x, weights, {.strides = {1}, .dilations = {1}, .pads_begin = {0}, .output_sizes = {2}}))
        .at(1);
  };
  for (const double element : {kInf, 3e38, 1e-37}) EXPECT_EQ(radius_over_padding(element), kInf) << element;
  EXPECT_LT(radius_over_padding(1e30), 1e-30);
}

}  // namespace
}  // namespace irvet
