#include "verifier/numerics/simd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "verifier/numerics/values.h"

// Vectors of unknown size cannot be array elements, and SSSE3 would only lengthen the build.
#define HWY_DISABLED_TARGETS (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3)
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "verifier/numerics/simd.cpp"
#include <hwy/foreach_target.h>
// foreach_target.h must come first: it includes this file again for each instruction set.
#include <hwy/aligned_allocator.h>
#include <hwy/cache_control.h>
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace irvet::simd::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
using Tag = hn::ScalableTag<T>;
template <class T>
using Vector = hn::Vec<Tag<T>>;
template <class T>
constexpr int64_t kLanes = hn::MaxLanes(Tag<T>());

template <class T>
HWY_INLINE Vector<T> all(T value) {
  return hn::Set(Tag<T>(), value);
}

template <class T>
HWY_INLINE Vector<T> load(const T* from) {
  return hn::LoadU(Tag<T>(), from);
}

template <class T>
HWY_INLINE Vector<T> load(Row<T> row, int64_t index) {
  return row.step == 0 ? all(*row.data) : load(row.data + index);
}

HWY_INLINE Vector<double> load_wide(const float* from) {
  return hn::PromoteTo(Tag<double>(), hn::LoadU(hn::Rebind<float, Tag<double>>(), from));
}

template <class T>
HWY_INLINE void store(Vector<T> vector, T* to) {
  hn::StoreU(vector, Tag<T>(), to);
}

/// Highway's Min and Max treat NaN and the zeros differently on each instruction set.
template <Binary kFunction, class V>
HWY_INLINE V apply(V a, V b) {
  if constexpr (kFunction == Binary::Add) return a + b;
  if constexpr (kFunction == Binary::Sub) return a - b;
  if constexpr (kFunction == Binary::Mul) return a * b;
  if constexpr (kFunction == Binary::Div) return a / b;
  const auto first_wins = hn::Or(kFunction == Binary::Max ? a > b : a < b, hn::IsNaN(a));
  return hn::IfThenElse(a == b, kFunction == Binary::Max ? hn::And(a, b) : hn::Or(a, b),
                        hn::IfThenElse(first_wins, a, b));
}

// Functions of one operand.

template <size_t kCount>
HWY_INLINE Vector<float> polynomial(Vector<float> x, const std::array<float, kCount>& highest_first) {
  Vector<float> value = all(highest_first[0]);
  HWY_UNROLL(8)
  for (size_t i = 1; i < kCount; ++i) value = hn::MulAdd(value, x, all(highest_first[i]));
  return value;
}

/// Least-squares fits: of erf(x) / x in x^2 up to 1, and of log(erfc(x)) in x - 1 up to 4, where erf reaches 1.
HWY_INLINE Vector<float> erf(Vector<float> x) {
  constexpr std::array kNear{7.88249711e-05F, -0.000801885499F, 0.00518931194F, -0.0268543288F,
                             0.112835975F,    -0.376126269F,    1.12837917F};
  constexpr std::array kFar{0.00018655171F, -0.00182963569F, 0.00989525301F, -0.0415030535F,
                            -0.843117797F,  -2.63896686F,    -1.84960552F};
  const Vector<float> one = all(1.0F);
  const Vector<float> capped = hn::IfThenElse(hn::Abs(x) < all(4.0F), hn::Abs(x), all(4.0F));
  const Vector<float> far = one - hn::Exp(Tag<float>(), polynomial(capped - one, kFar));
  return hn::IfThenElse(hn::Abs(x) > one, hn::CopySign(far, x), x * polynomial(x * x, kNear));
}

/// Outside their ranges Highway's functions give plausible numbers, which are turned into NaN here. Exp and Tanh are
/// not given such operands at all, since their portable code would convert them to integers.
template <Unary kFunction, class T>
HWY_INLINE Vector<T> apply(Vector<T> x) {
  const Tag<T> tag;
  const Vector<T> nan = all(std::numeric_limits<T>::quiet_NaN());
  if constexpr (kFunction == Unary::Abs) {
    return hn::Abs(x);
  } else if constexpr (kFunction == Unary::Neg) {
    return hn::Neg(x);
  } else if constexpr (kFunction == Unary::Relu) {
    return hn::IfThenZeroElse(x <= hn::Zero(tag), x);
  } else if constexpr (kFunction == Unary::Sqrt) {
    return hn::Sqrt(x);
  } else if constexpr (kFunction == Unary::Erf) {
    return erf(x);
  } else if constexpr (kFunction == Unary::Log) {
    return hn::IfThenElse(hn::And(x > all(1e-37F), x < all(1e38F)), hn::Log(tag, x), nan);
  } else if constexpr (kFunction == Unary::Exp) {
    const auto fits = hn::Abs(x) < all(80.0F);
    return hn::IfThenZeroElse(x < all(-110.0F), hn::IfThenElse(fits, hn::Exp(tag, hn::IfThenElseZero(fits, x)), nan));
  } else if constexpr (kFunction == Unary::Sigmoid) {
    return all(1.0F) / (all(1.0F) + apply<Unary::Exp, T>(hn::Neg(hn::IfThenElse(x < all(-80.0F), nan, x))));
  } else {
    const auto fits = hn::And(hn::Abs(x) > all(1e-30F), hn::Abs(x) < all(40.0F));
    return hn::IfThenElse(fits, hn::Tanh(tag, hn::IfThenElseZero(fits, x)), nan);
  }
}

template <Unary kFunction, class T>
Coverage map(std::span<const T> x, std::span<T> out) {
  auto is_nan = hn::FirstN(Tag<T>(), 0);
  // The last few elements take the same code as the others, through a padded copy.
  std::array<T, kLanes<T>> padded;
  for (int64_t i = 0; i < std::ssize(x); i += kLanes<T>) {
    const int64_t left = std::ssize(x) - i;
    const bool is_whole = left >= kLanes<T>;
    if (!is_whole) std::fill(std::copy_n(&x[i], left, padded.begin()), padded.end(), T{1});
    const Vector<T> y = apply<kFunction, T>(load(is_whole ? &x[i] : padded.data()));
    is_nan = hn::Or(is_nan, hn::IsNaN(y));
    store(y, is_whole ? &out[i] : padded.data());
    if (!is_whole) std::copy_n(padded.begin(), left, &out[i]);
  }
  return hn::AllFalse(Tag<T>(), is_nan) ? Coverage::All : Coverage::AllButNaN;
}

template <class T>
Coverage exact_unary(Unary function, std::span<const T> x, std::span<T> out) {
  switch (function) {
    case Unary::Abs:
      return map<Unary::Abs>(x, out);
    case Unary::Neg:
      return map<Unary::Neg>(x, out);
    case Unary::Relu:
      return map<Unary::Relu>(x, out);
    case Unary::Sqrt:
      return map<Unary::Sqrt>(x, out);
    default:
      return Coverage::None;
  }
}

Coverage unary_f32(Unary function, std::span<const float> x, std::span<float> out) {
  switch (function) {
    case Unary::Erf:
      return map<Unary::Erf>(x, out);
    case Unary::Exp:
      return map<Unary::Exp>(x, out);
    case Unary::Log:
      return map<Unary::Log>(x, out);
    case Unary::Sigmoid:
      return map<Unary::Sigmoid>(x, out);
    case Unary::Tanh:
      return map<Unary::Tanh>(x, out);
    default:
      return exact_unary(function, x, out);
  }
}

// Functions of two operands.

template <Binary kFunction, class T>
int64_t map(Row<T> a, Row<T> b, std::span<T> out) {
  int64_t i = 0;
  for (; i + kLanes<T> <= std::ssize(out); i += kLanes<T>) store(apply<kFunction>(load(a, i), load(b, i)), &out[i]);
  return i;
}

template <class T>
int64_t binary_row(Binary function, Row<T> a, Row<T> b, std::span<T> out) {
  switch (function) {
    case Binary::Add:
      return map<Binary::Add>(a, b, out);
    case Binary::Sub:
      return map<Binary::Sub>(a, b, out);
    case Binary::Mul:
      return map<Binary::Mul>(a, b, out);
    case Binary::Div:
      return map<Binary::Div>(a, b, out);
    case Binary::Min:
      return map<Binary::Min>(a, b, out);
    case Binary::Max:
      return map<Binary::Max>(a, b, out);
    default:
      return 0;
  }
}

// Radii. These repeat the ordinary case of the rules in ball.cpp, step for step, and leave the others to them.

struct BallVector {
  Vector<double> mid;
  Vector<double> radius;
};

HWY_INLINE Vector<double> square(Vector<double> x) { return x * x; }

HWY_INLINE Vector<double> combined_square(Vector<double> first, Vector<double> second, const Operands& operands) {
  return operands.are_one ? square(first + second) : square(first) + square(second);
}

/// The radius is NaN or infinite where the case is not the ordinary one.
template <Binary kFunction>
HWY_INLINE BallVector apply(const BallVector& a, const BallVector& b, const Operands& operands,
                            const Precision& precision) {
  const Vector<double> mid = apply<kFunction>(a.mid, b.mid);
  Vector<double> propagated = combined_square(a.radius, b.radius, operands);
  if constexpr (kFunction == Binary::Min || kFunction == Binary::Max) {
    const Vector<double> first = a.radius - hn::Abs(mid - a.mid) * all(1 / kAllowedRadii);
    const Vector<double> second = b.radius - hn::Abs(mid - b.mid) * all(1 / kAllowedRadii);
    return {mid, apply<Binary::Max>(first, second)};
  } else if constexpr (kFunction == Binary::Mul) {
    propagated = combined_square(hn::Abs(a.mid) * b.radius, hn::Abs(b.mid) * a.radius, operands) +
                 square(all(kAllowedRadii) * a.radius * b.radius);
  } else if constexpr (kFunction == Binary::Div) {
    const Vector<double> nearest = hn::Abs(b.mid) - all(kAllowedRadii) * b.radius;
    const auto is_clear = hn::And(nearest * all(precision.largest) >= all(1.0), hn::IsFinite(nearest));
    propagated = square(a.radius / nearest) + square(mid * b.radius / nearest) + square(a.mid * all(precision.tiny));
    propagated = hn::IfThenElse(is_clear, propagated, all(kUndecided));
  }
  const Vector<double> tiny = hn::IfThenElseZero(hn::Abs(mid) + propagated > all(0.0), all(precision.tiny));
  const Vector<double> local = all((kFunction == Binary::Div ? 2 : 1) * precision.unit) * hn::Abs(mid) + tiny;
  return {mid, hn::Sqrt(propagated + square(local))};
}

template <Binary kFunction>
int64_t map(BallRow a, BallRow b, Operands operands, Precision precision, std::span<double> mids, double* radii) {
  int64_t i = 0;
  for (; i + kLanes<double> <= std::ssize(mids); i += kLanes<double>) {
    const BallVector y =
        apply<kFunction>({load(a.mids, i), load(a.radii, i)}, {load(b.mids, i), load(b.radii, i)}, operands, precision);
    store(y.mid, &mids[i]);
    store(y.radius, radii + i);
    if (hn::AllTrue(Tag<double>(), hn::Abs(y.mid) + all(kAllowedRadii) * y.radius <= all(precision.largest))) continue;
    for (int64_t j = i; j < i + kLanes<double>; ++j)
      radii[j] = binary_ball(kFunction, a[j], b[j], operands, precision).radius;
  }
  return i;
}

int64_t binary_ball_row(Binary function, BallRow a, BallRow b, const Operands& operands, const Precision& precision,
                        std::span<double> mids, double* radii) {
  switch (function) {
    case Binary::Add:
      return map<Binary::Add>(a, b, operands, precision, mids, radii);
    case Binary::Sub:
      return map<Binary::Sub>(a, b, operands, precision, mids, radii);
    case Binary::Mul:
      return map<Binary::Mul>(a, b, operands, precision, mids, radii);
    case Binary::Div:
      return map<Binary::Div>(a, b, operands, precision, mids, radii);
    case Binary::Min:
      return map<Binary::Min>(a, b, operands, precision, mids, radii);
    case Binary::Max:
      return map<Binary::Max>(a, b, operands, precision, mids, radii);
    default:
      return 0;
  }
}

bool leaf_row(std::span<const float> x, Precision precision, double* mids, double* radii) {
  auto is_normal = hn::FirstN(Tag<double>(), kLanes<double>);
  for (int64_t next = 0; next < std::ssize(x); next += kLanes<double>) {
    // The last vector overlaps the one before it.
    const int64_t i = std::min(next, std::ssize(x) - kLanes<double>);
    if (i < 0) return false;
    const Vector<double> mid = load_wide(&x[i]);
    const Vector<double> size = hn::Abs(mid);
    const auto is_zero = size == all(0.0);
    store(mid, mids + i);
    store(hn::IfThenZeroElse(is_zero, all(precision.unit) * size + all(precision.tiny)), radii + i);
    is_normal =
        hn::And(is_normal, hn::Or(is_zero, hn::And(size >= all(precision.tiny), size <= all(precision.largest))));
  }
  return hn::AllTrue(Tag<double>(), is_normal);
}

// Reductions, in f64.

/// Folds `count` vectors that are `step` apart.
template <Binary kStep>
HWY_INLINE std::array<double, kLanes<double>> fold_vectors(const float* x, int64_t count, int64_t step) {
  Vector<double> total = load_wide(x);
  for (int64_t i = 1; i < count; ++i) total = apply<kStep>(total, load_wide(x + i * step));
  std::array<double, kLanes<double>> totals;
  store(total, totals.data());
  return totals;
}

template <Binary kStep>
float fold_row(const float* x, int64_t count) {
  const auto step = [](double a, double b) { return kStep == Binary::Add ? a + b : value_of(kStep, a, b); };
  const auto totals = fold_vectors<kStep>(x, count / kLanes<double>, kLanes<double>);
  double total = totals[0];
  for (const double part : std::span(totals).subspan(1)) total = step(total, part);
  for (int64_t i = count - count % kLanes<double>; i < count; ++i) total = step(total, x[i]);
  return static_cast<float>(total);
}

template <Binary kStep>
bool fold(std::span<const float> x, int64_t count, int64_t inner, std::span<float> out) {
  if ((inner == 1 ? count : inner) < kLanes<double>) return false;
  for (int64_t block = 0; block * inner < std::ssize(out); ++block) {
    const float* from = &x[block * count * inner];
    if (inner == 1) {
      out[block] = fold_row<kStep>(from, count);
      continue;
    }
    for (int64_t i = 0; i < inner; i += kLanes<double>) {
      // The last vector overlaps the one before it.
      const int64_t first = std::min(i, inner - kLanes<double>);
      std::ranges::copy(fold_vectors<kStep>(from + first, count, inner), &out[block * inner + first]);
    }
  }
  return true;
}

bool reduce_f32(Reduction reduction, std::span<const float> x, int64_t count, int64_t inner, std::span<float> out) {
  if (reduction == Reduction::Sum) return fold<Binary::Add>(x, count, inner, out);
  if (reduction == Reduction::Min) return fold<Binary::Min>(x, count, inner, out);
  return reduction == Reduction::Max && fold<Binary::Max>(x, count, inner, out);
}

// Matrix products. A tile of the result stays in registers, its rows of the left factor in L1, and a packed block of
// the right factor in L2.

constexpr int64_t kTileRows = HWY_TARGET <= HWY_AVX3 || HWY_ARCH_ARM_A64 ? 8 : 4;
constexpr int64_t kTileVectors = 3;
template <class T>
constexpr int64_t kTileColumns = kTileVectors * kLanes<T>;
/// Each block of the depth is summed from 0, which also keeps the rounding error of long sums low.
constexpr int64_t kBlockDepth = 128;
template <class T>
constexpr int64_t kBlockColumns = 3456 / sizeof(T);

template <class T>
struct Tile {
  const T* left;
  int64_t left_stride;
  /// [depth, kTileColumns]
  const T* right;
  int64_t depth;
  T* out;
  int64_t out_stride;
  int64_t columns;
  /// Whether `out` holds the sums of earlier blocks.
  bool adds;
};

template <class T>
HWY_INLINE void write_sums(Vector<T> sums, T* out, int64_t count, bool adds) {
  if (count >= kLanes<T>) return store(adds ? sums + load(out) : sums, out);
  std::array<T, kLanes<T>> lanes;
  store(sums, lanes.data());
  for (int64_t i = 0; i < count; ++i) out[i] = adds ? lanes[i] + out[i] : lanes[i];
}

template <int64_t kRows, int64_t kVectors, class T>
HWY_NOINLINE void multiply_tile(const Tile<T> tile) {
  Vector<T> sums[kRows * kVectors];
  HWY_UNROLL(24)
  for (int64_t i = 0; i < kRows * kVectors; ++i) sums[i] = hn::Zero(Tag<T>());
  for (int64_t k = 0; k < tile.depth; ++k) {
    const T* right = tile.right + k * kTileColumns<T>;
    HWY_UNROLL(8)
    for (int64_t row = 0; row < kRows; ++row) {
      const Vector<T> left = all(tile.left[row * tile.left_stride + k]);
      HWY_UNROLL(3)
      for (int64_t v = 0; v < kVectors; ++v) {
        sums[row * kVectors + v] = hn::MulAdd(left, load(right + v * kLanes<T>), sums[row * kVectors + v]);
      }
    }
  }
  HWY_UNROLL(24)
  for (int64_t i = 0; i < kRows * kVectors; ++i) {
    const int64_t column = i % kVectors * kLanes<T>;
    const int64_t count = i % kVectors + 1 < kVectors ? kLanes<T> : tile.columns - column;
    write_sums(sums[i], tile.out + i / kVectors * tile.out_stride + column, count, tile.adds);
  }
}

/// Moves the tile along all `tile.columns` of a block.
template <int64_t kRows, class T>
void multiply_rows(Tile<T> tile) {
  for (; tile.columns > 0; tile.columns -= kTileColumns<T>) {
    if (tile.columns > 2 * kLanes<T>) {
      multiply_tile<kRows, 3>(tile);
    } else if (tile.columns > kLanes<T>) {
      multiply_tile<kRows, 2>(tile);
    } else {
      multiply_tile<kRows, 1>(tile);
    }
    tile.right += tile.depth * kTileColumns<T>;
    tile.out += kTileColumns<T>;
  }
}

/// Lays a block of the right factor out as panels of [depth, kTileColumns], with the last vector padded with zeros.
template <class T>
void pack(const RightFactor<T>& right, int64_t top, int64_t depth, int64_t first, int64_t width, T* panels) {
  std::array<T, kBlockColumns<T>> scratch;
  for (int64_t k = 0; k < depth; ++k) {
    const T* row = right.row(top + k, first, width, scratch.data());
    for (int64_t j = 0; j < width; j += kLanes<T>) {
      T* to = panels + (j / kTileColumns<T> * depth + k) * kTileColumns<T> + j % kTileColumns<T>;
      const bool is_whole = j + kLanes<T> <= width;
      store(is_whole ? load(row + j) : hn::Zero(Tag<T>()), to);
      if (!is_whole) std::copy(row + j, row + width, to);
    }
  }
}

/// The rows of a tile are too short for the processor to foresee, and weights are seldom in the cache.
template <class T>
HWY_INLINE void prefetch_next_rows(const Tile<T>& tile) {
  constexpr int64_t kLine = 64 / sizeof(T);
  for (int64_t row = kTileRows; row < 2 * kTileRows; ++row) {
    for (int64_t k = 0; k < tile.depth; k += kLine) hwy::Prefetch(tile.left + row * tile.left_stride + k);
  }
}

template <class T>
void multiply_blocks(const MatrixProduct<T>& product) {
  const int64_t panel_columns = std::min(product.columns + kTileColumns<T>, kBlockColumns<T>);
  const int64_t panel_size = std::min(product.depth, kBlockDepth) * panel_columns;
  HWY_ALIGN std::array<T, 1024> few;
  hwy::AlignedFreeUniquePtr<T[]> many;
  if (panel_size > std::ssize(few)) many = hwy::AllocateAligned<T>(panel_size);
  T* panels = many ? many.get() : few.data();
  for (int64_t first = 0; first < product.columns; first += kBlockColumns<T>) {
    const int64_t width = std::min(kBlockColumns<T>, product.columns - first);
    for (int64_t top = 0; top < product.depth; top += kBlockDepth) {
      const int64_t depth = std::min(kBlockDepth, product.depth - top);
      pack(product.right, top, depth, first, width, panels);
      for (int64_t row = 0; row < product.rows;) {
        const Tile<T> tile{product.left + row * product.depth + top,    product.depth,   panels, depth,
                           product.out + row * product.columns + first, product.columns, width,  top > 0};
        const bool is_whole = row + kTileRows <= product.rows;
        if (row + 2 * kTileRows <= product.rows) prefetch_next_rows(tile);
        is_whole ? multiply_rows<kTileRows>(tile) : multiply_rows<1>(tile);
        row += is_whole ? kTileRows : 1;
      }
    }
  }
}

// Dispatch needs plain functions.
Coverage unary_f64(Unary function, std::span<const double> x, std::span<double> out) {
  return exact_unary(function, x, out);
}
int64_t binary_f32(Binary function, Row<float> a, Row<float> b, std::span<float> out) {
  return binary_row(function, a, b, out);
}
int64_t binary_f64(Binary function, Row<double> a, Row<double> b, std::span<double> out) {
  return binary_row(function, a, b, out);
}
void multiply_f32(const MatrixProduct<float>& product) { multiply_blocks(product); }
void multiply_f64(const MatrixProduct<double>& product) { multiply_blocks(product); }

}  // namespace
}  // namespace irvet::simd::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace irvet::simd {

HWY_EXPORT(unary_f32);
HWY_EXPORT(unary_f64);
HWY_EXPORT(binary_f32);
HWY_EXPORT(binary_f64);
HWY_EXPORT(binary_ball_row);
HWY_EXPORT(leaf_row);
HWY_EXPORT(reduce_f32);
HWY_EXPORT(multiply_f32);
HWY_EXPORT(multiply_f64);

Coverage unary(Unary function, std::span<const float> x, std::span<float> out) {
  return HWY_DYNAMIC_DISPATCH(unary_f32)(function, x, out);
}

Coverage unary(Unary function, std::span<const double> x, std::span<double> out) {
  return HWY_DYNAMIC_DISPATCH(unary_f64)(function, x, out);
}

int64_t binary(Binary function, Row<float> a, Row<float> b, std::span<float> out) {
  return HWY_DYNAMIC_DISPATCH(binary_f32)(function, a, b, out);
}

int64_t binary(Binary function, Row<double> a, Row<double> b, std::span<double> out) {
  return HWY_DYNAMIC_DISPATCH(binary_f64)(function, a, b, out);
}

int64_t binary_balls(Binary function, BallRow a, BallRow b, const Operands& operands, const Precision& precision,
                     std::span<double> mids, double* radii) {
  return HWY_DYNAMIC_DISPATCH(binary_ball_row)(function, a, b, operands, precision, mids, radii);
}

bool leaf_balls(std::span<const float> x, const Precision& precision, double* mids, double* radii) {
  return HWY_DYNAMIC_DISPATCH(leaf_row)(x, precision, mids, radii);
}

bool reduce(Reduction reduction, std::span<const float> x, int64_t count, int64_t inner, std::span<float> out) {
  return HWY_DYNAMIC_DISPATCH(reduce_f32)(reduction, x, count, inner, out);
}

void multiply(const MatrixProduct<float>& product) { HWY_DYNAMIC_DISPATCH(multiply_f32)(product); }
void multiply(const MatrixProduct<double>& product) { HWY_DYNAMIC_DISPATCH(multiply_f64)(product); }

}  // namespace irvet::simd
#endif
