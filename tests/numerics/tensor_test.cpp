#include "verifier/tensor/tensor.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "tests/numerics/arrays.h"
#include "verifier/numerics/movement.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

using testing::ElementsAre;

TEST(DType, RoundsToEvenOnce) {
  EXPECT_EQ(round_to(DType::F16, 2049), 2048);
  EXPECT_EQ(round_to(DType::F16, 2051), 2052);
  // In f32 this would first become the tie 2049.
  EXPECT_EQ(round_to(DType::F16, 2049 + 0x1p-20), 2050);
  EXPECT_EQ(round_to(DType::F16, 65519.9), 65504);
  EXPECT_EQ(round_to(DType::F16, -65520), -kInf);
  EXPECT_EQ(round_to(DType::F16, 0x1p-25), 0);
  EXPECT_EQ(round_to(DType::F16, 0x1.01p-25), 0x1p-24);
  EXPECT_EQ(round_to(DType::BF16, 257), 256);
  EXPECT_EQ(round_to(DType::BF16, 259), 260);
  EXPECT_EQ(round_to(DType::BF16, 3.4e38), kInf);
  EXPECT_TRUE(std::signbit(round_to(DType::F16, -1e-30)));
  EXPECT_TRUE(std::isnan(round_to(DType::BF16, kNaN)));
}

TEST(DType, WrapsAndKnowsLosslessCasts) {
  EXPECT_EQ(wrap_to(DType::I8, 200), -56);
  EXPECT_EQ(wrap_to(DType::U16, -1), 65535);
  EXPECT_EQ(wrap_to(DType::Bool, 256), 1);
  EXPECT_TRUE(is_lossless_cast(DType::U8, DType::BF16));
  EXPECT_TRUE(is_lossless_cast(DType::U32, DType::I64));
  EXPECT_TRUE(is_lossless_cast(DType::BF16, DType::F32));
  EXPECT_FALSE(is_lossless_cast(DType::I32, DType::F32));
  EXPECT_FALSE(is_lossless_cast(DType::I8, DType::U64));
  EXPECT_FALSE(is_lossless_cast(DType::BF16, DType::F16));
  EXPECT_FALSE(is_lossless_cast(DType::F16, DType::I64));
}

TEST(Tensor, EveryNarrowFloatSurvivesBytesAndText) {
  for (const DType dtype : {DType::F16, DType::BF16}) {
    for (int bits = 0; bits < 65536; ++bits) {
      const std::string bytes{static_cast<char>(bits), static_cast<char>(bits >> 8)};
      const Tensor tensor = Tensor::from_bytes(dtype, {}, bytes);
      if (std::isnan(tensor.as_double(0))) continue;
      ASSERT_EQ(tensor.to_bytes(), bytes);
      ASSERT_EQ(Tensor::scalar(dtype, std::strtod(element_text(tensor, 0).c_str(), nullptr)), tensor);
    }
  }
  EXPECT_EQ(Tensor::from_bytes(DType::F16, {}, std::string("\x00\xbe", 2)).as_double(0), -1.5);
  EXPECT_EQ(element_text(Tensor::scalar(DType::F16, 0.1), 0), "0.1");
}

TEST(Tensor, ConvertsIntegers) {
  EXPECT_THAT(vector_of({-1.9, 300, kNaN, -kInf}, DType::I8).to_ints(), ElementsAre(-1, 127, 0, -128));
  EXPECT_EQ(element_text(Tensor::scalar(DType::U64, 1e30), 0), "18446744073709551615");
  EXPECT_THAT(Tensor::from_bytes(DType::I16, {1}, "\xfe\xff").to_ints(), ElementsAre(-2));
  EXPECT_THROW(Tensor::from_bytes(DType::I16, {2}, "abc"), InputError);
}

TEST(Tensor, TellsZerosApartButNotNaNs) {
  EXPECT_NE(vector_of({0.0}), vector_of({-0.0}));
  EXPECT_EQ(vector_of({kNaN}), vector_of({-kNaN}));
  EXPECT_EQ(vector_of({kNaN}).hash(), vector_of({-kNaN}).hash());
}

TEST(Workspace, RefusesALargeTensorBeforeAllocating) {
  int live = 0;
  const auto allocate = [](size_t bytes, void* count) {
    ++*static_cast<int*>(count);
    return std::malloc(bytes);
  };
  const auto release = [](void* memory, void* count) {
    --*static_cast<int*>(count);
    std::free(memory);
  };
  Tensor survivor;
  {
    const WorkspaceScope scope({allocate, release, &live, 40});
    survivor = counting({10});
    EXPECT_THROW(counting({11}), OutOfMemory);
  }
  EXPECT_EQ(live, 1);
  survivor = counting({11});
  EXPECT_EQ(live, 0);
  EXPECT_THROW(Tensor::uninitialized(DType::F32, {int64_t{1} << 40, int64_t{1} << 40}), OutOfMemory);
}

TEST(Movement, MovesElements) {
  const Array x = Arithmetic().leaf(counting({2, 3}));
  const Array fill = Arithmetic().scalar(DType::F32, 9);
  EXPECT_THAT(values(transpose(x, Sizes{1, 0})), ElementsAre(0, 3, 1, 4, 2, 5));
  EXPECT_THAT(values(slice(x, 1, 2, 2, -2)), ElementsAre(2, 0, 5, 3));
  EXPECT_THAT(values(broadcast_to(slice(x, 1, 1, 1), {2, 2})), ElementsAre(1, 1, 4, 4));
  EXPECT_THAT(values(gather(x, {3}, Sizes{5, -1, 0}, &fill)), ElementsAre(5, 9, 0));
  EXPECT_THAT(values(take(x, 0, Sizes{-1, 1}, &fill)), ElementsAre(9, 9, 9, 3, 4, 5));
  EXPECT_THAT(values(concat(std::vector{x, slice(x, 1, 0, 0), slice(x, 1, 0, 1)}, 1)),
              ElementsAre(0, 1, 2, 0, 3, 4, 5, 3));
  EXPECT_THROW(slice(x, 0, 1, 2), InternalError);
}

TEST(Movement, TransposesLargeArrays) {
  const Array moved = transpose(Arithmetic().leaf(counting({3, 37, 2, 50})), Sizes{0, 3, 2, 1});
  for (int64_t i = 0; i < moved.size(); ++i) {
    ASSERT_EQ(moved.mid.as_int(i), i / 3700 * 3700 + i % 37 * 100 + i / 37 % 2 * 50 + i / 74 % 50);
  }
}

TEST(Movement, MovesRadiiAlong) {
  const Array known = bounded().leaf(vector_of({1, 2}, DType::I32));
  const Array open = bounded().unspecified(DType::I32, {1});
  EXPECT_THAT(radii(concat(std::vector{known, open}, 0)), ElementsAre(0, 0, kInf));
  EXPECT_THAT(radii(take(known, 0, Sizes{-1, 0}, &open)), ElementsAre(kInf, 0));
  EXPECT_THROW(decided_value(open), Undecided);
}

}  // namespace
}  // namespace irvet
