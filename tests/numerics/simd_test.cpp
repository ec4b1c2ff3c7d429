// The Highway path against the scalar one, on every instruction set of the machine.
#include "verifier/numerics/simd.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>
#include <rapidcheck/gtest.h>

#include "generators/rapidcheck.h"
#include "tests/numerics/arrays.h"
#include "verifier/numerics/compare.h"

namespace irvet {
namespace {

template <class Check>
void on_every_instruction_set(const Check& check) {
  hwy::SetSupportedTargetsForTest(0);
  for (int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
    const int64_t target = targets & -targets;
    // The baseline stays, as the fallback for an instruction set that the kernels are not compiled for.
    hwy::SetSupportedTargetsForTest(target | HWY_STATIC_TARGET);
    RC_LOG() << hwy::TargetName(target) << '\n';
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Each of these draws a value that RapidCheck shows and shrinks.

DType any_float() { return *rc::gen::element(DType::F32, DType::F32, DType::F64, DType::F16, DType::BF16); }

int64_t between(int64_t low, int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

Tensor wild_tensor(DType dtype, const Sizes& shape) { return *arbitrary_tensors(dtype, shape); }

Tensor tame_tensor(DType dtype, const Sizes& shape) { return *arbitrary_tensors(dtype, shape, Profile::Normal); }

/// Some sizes become 1.
Sizes broadcastable(Sizes shape) {
  for (int64_t& size : shape) size = between(0, 3) == 3 ? 1 : size;
  return shape;
}

void assert_same(const Array& fast, const Array& plain) {
  RC_ASSERT(compare_exactly(plain.mid, fast.mid).first_difference == "");
  RC_ASSERT(radii(fast) == radii(plain));
}

RC_GTEST_PROP(Simd, BinaryValuesAndRadiiAreBitIdentical, ()) {
  const DType dtype = any_float();
  const Sizes shape{between(1, 4), between(0, 70)};
  const Tensor a = wild_tensor(dtype, broadcastable(shape));
  const Tensor b = wild_tensor(dtype, broadcastable(shape));
  const bool are_one = between(0, 4) == 4;
  on_every_instruction_set([&] {
    for (const std::optional<Numerics> bounds : {std::optional<Numerics>(), {Numerics::Rounding}, {Numerics::F16}}) {
      for (const Binary function : {Binary::Add, Binary::Sub, Binary::Mul, Binary::Div, Binary::Min, Binary::Max}) {
        const auto run = [&](bool simd) {
          const Arithmetic math({bounds, simd});
          const Array x = math.mul(math.leaf(a), math.scalar(dtype, 0.7));
          return math.binary(function, x, are_one ? x : math.leaf(b));
        };
        assert_same(run(true), run(false));
      }
    }
  });
}

RC_GTEST_PROP(Simd, ExactUnaryFunctionsAreBitIdentical, ()) {
  const Tensor x = wild_tensor(any_float(), {between(0, 70)});
  on_every_instruction_set([&] {
    for (const std::optional<Numerics> bounds : {std::optional<Numerics>(), {Numerics::Rounding}}) {
      const Arithmetic fast({bounds, true});
      const Arithmetic plain({bounds, false});
      for (const Unary function : {Unary::Abs, Unary::Neg, Unary::Relu, Unary::Sqrt}) {
        assert_same(fast.unary(function, fast.leaf(x)), plain.unary(function, plain.leaf(x)));
      }
    }
  });
}

RC_GTEST_PROP(Simd, OtherFunctionsAreWithinTheStatedUlps, ()) {
  const Array x = Arithmetic().leaf(wild_tensor(DType::F32, {between(0, 500)}));
  on_every_instruction_set([&] {
    for (const Unary function : {Unary::Erf, Unary::Exp, Unary::Log, Unary::Sigmoid, Unary::Tanh}) {
      const Tensor fast = Arithmetic().unary(function, x).mid;
      const Tensor plain = Arithmetic({.simd = false}).unary(function, x).mid;
      for (int64_t i = 0; i < x.size(); ++i) {
        const float expected = plain.lanes<float>()[i];
        const float actual = fast.lanes<float>()[i];
        if (actual == expected || (std::isnan(actual) && std::isnan(expected))) continue;
        const float ulp = std::nextafter(std::abs(expected), INFINITY) - std::abs(expected);
        RC_ASSERT(std::abs(actual - expected) / ulp <= simd::kFunctionUlps);
      }
    }
  });
}

RC_GTEST_PROP(Simd, ExtremesAreBitIdentical, ()) {
  const Array x = Arithmetic().leaf(wild_tensor(any_float(), {2, between(1, 30), between(1, 30)}));
  const Sizes axes{between(0, 2)};
  on_every_instruction_set([&] {
    for (const Reduction reduction : {Reduction::Min, Reduction::Max}) {
      assert_same(Arithmetic().reduce(reduction, x, axes), Arithmetic({.simd = false}).reduce(reduction, x, axes));
    }
  });
}

/// Both the concrete result and the midpoints of the Highway path lie within the scalar path's bounds.
template <class Run>
void assert_within_scalar_bounds(const Run& run) {
  const Array plain = run(Arithmetic({Numerics::Rounding, false}));
  const Array fast = run(bounded());
  const Agreement agreement = compare_within_bounds(plain, run(Arithmetic()).mid);
  RC_ASSERT(agreement.first_difference == "");
  RC_ASSERT(agreement.worst_radii < kAllowedRadii);
  RC_ASSERT(compare_within_bounds(plain, fast.mid).first_difference == "");
  for (int64_t i = 0; i < plain.size(); ++i) {
    const double radius = plain.radius->as_double(i);
    RC_ASSERT(std::abs(fast.radius->as_double(i) - radius) <= 1e-9 * radius);
  }
}

RC_GTEST_PROP(Simd, SumsAndProductsAreWithinTheirRadii, ()) {
  const DType dtype = any_float();
  // One size in turn spans several blocks.
  Sizes sizes{between(1, 10), between(1, 10), between(1, 30)};
  const int64_t factor = *rc::gen::element(1, 5, 40);
  sizes[between(0, 2)] *= factor;
  const Tensor a = tame_tensor(dtype, {sizes[0], sizes[1]});
  const Tensor b = tame_tensor(dtype, {sizes[1], sizes[2]});
  const Sizes axes{between(0, 1)};
  on_every_instruction_set([&] {
    assert_within_scalar_bounds([&](const Arithmetic& math) { return math.matmul(math.leaf(a), math.leaf(b)); });
    assert_within_scalar_bounds(
        [&](const Arithmetic& math) { return math.reduce(Reduction::Sum, math.leaf(b), axes); });
  });
}

RC_GTEST_PROP(Simd, ConvolutionsAreWithinTheirRadii, ()) {
  const DType dtype = any_float();
  ConvGeometry geometry{.groups = between(1, 2)};
  Sizes weights{geometry.groups * between(1, 10), between(1, 20)};
  Sizes input{between(1, 2), geometry.groups * weights[1]};
  for (int64_t axes = between(1, 2); axes > 0; --axes) {
    geometry.strides.push_back(between(1, 2));
    geometry.dilations.push_back(between(1, 2));
    geometry.pads_begin.push_back(between(0, 2));
    geometry.output_sizes.push_back(between(1, 9));
    weights.push_back(between(1, 3));
    input.push_back(between(1, 9));
  }
  const Tensor x = tame_tensor(dtype, input);
  const Tensor w = tame_tensor(dtype, weights);
  on_every_instruction_set([&] {
    assert_within_scalar_bounds(
        [&](const Arithmetic& math) { return math.conv(math.leaf(x), math.leaf(w), geometry); });
  });
}

}  // namespace
}  // namespace irvet
