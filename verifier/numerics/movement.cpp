#include "verifier/numerics/movement.h"

#include <algorithm>
#include <cstdlib>
#include <utility>
#include <vector>

#include "verifier/numerics/walk.h"
#include "verifier/tensor/lanes.h"

namespace irvet {
namespace {

Tensor radius_or_zeros(const Array& x) { return x.radius ? *x.radius : Tensor::filled(DType::F64, x.shape(), 0); }

Tensor copy_along(const Walk<1>& walk, const Tensor& x, Sizes shape, int64_t offset) {
  Tensor result = Tensor::uninitialized(x.dtype(), std::move(shape));
  const int64_t length = walk.row_length();
  const int64_t step = walk.steps()[0];
  // A transpose is copied in strips, so that each cache line that is read serves several rows.
  const int64_t strip = std::abs(step) >= 16 && result.size() > 4096 ? 16 : length;
  with_lane(x.dtype(), [&]<class T>(T) {
    for (int64_t start = 0; start < length; start += strip) {
      const int64_t count = std::min(strip, length - start);
      walk.for_each_row([&](int64_t first, const Walk<1>::Offsets& at) {
        const T* from = x.lanes<T>().data() + offset + at[0] + start * step;
        T* to = result.mutable_lanes<T>().data() + first + start;
        if (step == 1) {
          std::copy_n(from, count, to);
        } else {
          for (int64_t i = 0; i < count; ++i) to[i] = from[i * step];
        }
      });
    }
  });
  return result;
}

Array copy_along(const Walk<1>& walk, const Array& x, Sizes shape, int64_t offset) {
  Array result{x.dtype, copy_along(walk, x.mid, std::move(shape), offset), std::nullopt, x.lineage};
  if (x.radius) result.radius = copy_along(walk, *x.radius, result.shape(), offset);
  return result;
}

/// x seen as [outer, size, inner], of which `indices` picks along the middle.
struct Picks {
  int64_t outer;
  int64_t size;
  int64_t inner;
  std::span<const int64_t> indices;
};

/// A null `fill` is zero.
Tensor pick(const Tensor& x, Sizes shape, const Picks& picks, const Tensor* fill) {
  Tensor result = Tensor::uninitialized(x.dtype(), std::move(shape));
  if (result.size() == 0) return result;
  with_lane(x.dtype(), [&]<class T>(T) {
    const T filler = fill != nullptr ? fill->lanes<T>()[0] : T{};
    T* to = result.mutable_lanes<T>().data();
    for (int64_t block = 0; block < picks.outer; ++block) {
      const T* from = x.lanes<T>().data() + block * picks.size * picks.inner;
      if (picks.inner == 1) {
        for (const int64_t index : picks.indices) *to++ = index < 0 ? filler : from[index];
        continue;
      }
      for (const int64_t index : picks.indices) {
        to =
            index < 0 ? std::fill_n(to, picks.inner, filler) : std::copy_n(from + index * picks.inner, picks.inner, to);
      }
    }
  });
  return result;
}

Array pick(const Array& x, Sizes shape, const Picks& picks, const Array* fill) {
  const int64_t lowest = fill != nullptr ? -1 : 0;
  ensure(std::ranges::all_of(picks.indices, [&](int64_t index) { return index >= lowest && index < picks.size; }),
         "picked indices are in range");
  ensure(fill == nullptr || (fill->size() == 1 && fill->mid.dtype() == x.mid.dtype()), "a fill is one like element");
  Array result{x.dtype, pick(x.mid, std::move(shape), picks, fill != nullptr ? &fill->mid : nullptr), std::nullopt,
               fill != nullptr ? x.lineage & fill->lineage : x.lineage};
  const Tensor* fill_radius = fill != nullptr && fill->radius ? &*fill->radius : nullptr;
  if (x.radius || fill_radius != nullptr) result.radius = pick(radius_or_zeros(x), result.shape(), picks, fill_radius);
  return result;
}

/// Copies `part` into `whole`, from `start` on along the axis.
void place(const Tensor& part, int64_t axis, int64_t start, Tensor& whole) {
  if (part.size() == 0) return;
  const int64_t inner = element_count(std::span(whole.shape()).subspan(axis + 1));
  const int64_t length = part.shape()[axis] * inner;
  with_lane(whole.dtype(), [&]<class T>(T) {
    for (int64_t block = 0; block * length < part.size(); ++block) {
      T* to = whole.mutable_lanes<T>().data() + (block * whole.shape()[axis] + start) * inner;
      std::copy_n(part.lanes<T>().data() + block * length, length, to);
    }
  });
}

}  // namespace

Array reshape(const Array& x, Sizes shape) {
  Array result{x.dtype, x.mid.reshaped(std::move(shape)), std::nullopt, x.lineage};
  if (x.radius) result.radius = x.radius->reshaped(result.shape());
  return result;
}

Array strided(const Array& x, Sizes shape, std::span<const int64_t> strides, int64_t offset) {
  ensure(strides.size() == shape.size(), "each axis has a stride");
  const int64_t count = element_count(shape);
  Walk<1> walk;
  if (count == 0) {
    walk.add_outer_axis(0, {0});
    return copy_along(walk, x, std::move(shape), 0);
  }
  int64_t first = offset;
  int64_t last = offset;
  for (size_t axis = shape.size(); axis-- > 0;) {
    walk.add_outer_axis(shape[axis], {strides[axis]});
    (strides[axis] < 0 ? first : last) += (shape[axis] - 1) * strides[axis];
  }
  ensure(first >= 0 && last < x.size(), "a strided view stays inside its array");
  const bool in_order = count == x.size() && walk.row_length() == count && (count == 1 || walk.steps()[0] == 1);
  return in_order ? reshape(x, std::move(shape)) : copy_along(walk, x, std::move(shape), offset);
}

Array transpose(const Array& x, std::span<const int64_t> perm) {
  Sizes shape(perm.size());
  Sizes strides(perm.size());
  for (size_t axis = 0; axis < perm.size(); ++axis) {
    shape[axis] = x.shape()[perm[axis]];
    strides[axis] = element_count(std::span(x.shape()).subspan(perm[axis] + 1));
  }
  return strided(x, std::move(shape), strides);
}

Array broadcast_to(const Array& x, const Sizes& shape) {
  if (x.size() == element_count(shape)) return reshape(x, shape);
  return copy_along(Walk<1>::broadcasting(shape, {x.shape()}), x, shape, 0);
}

Array slice(const Array& x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  Sizes shape = x.shape();
  Sizes strides = strides_of(shape);
  const int64_t offset = count > 0 ? start * strides[axis] : 0;
  shape[axis] = count;
  // A step that is taken at most once may be large enough to overflow.
  if (count > 1) strides[axis] *= step;
  return strided(x, std::move(shape), strides, offset);
}

Array gather(const Array& x, Sizes shape, std::span<const int64_t> indices, const Array* fill) {
  ensure(element_count(shape) == std::ssize(indices), "each gathered element has an index");
  return pick(x, std::move(shape), {1, x.size(), 1, indices}, fill);
}

Array take(const Array& x, int64_t axis, std::span<const int64_t> indices, const Array* fill) {
  const std::span<const int64_t> sizes = x.shape();
  const Picks picks{element_count(sizes.first(axis)), sizes[axis], element_count(sizes.subspan(axis + 1)), indices};
  Sizes shape = x.shape();
  shape[axis] = std::ssize(indices);
  return pick(x, std::move(shape), picks, fill);
}

Array concat(std::span<const Array> parts, int64_t axis) {
  ensure(!parts.empty(), "a concatenation has parts");
  if (parts.size() == 1) return parts[0];
  Sizes shape = parts[0].shape();
  shape[axis] = 0;
  for (const Array& part : parts) shape[axis] += part.shape()[axis];

  Array result{parts[0].dtype, Tensor::uninitialized(parts[0].mid.dtype(), shape), std::nullopt, parts[0].lineage};
  if (std::ranges::any_of(parts, [](const Array& part) { return part.radius.has_value(); })) {
    result.radius = Tensor::filled(DType::F64, shape, 0);
  }
  int64_t start = 0;
  for (const Array& part : parts) {
    shape[axis] = part.shape()[axis];
    ensure(part.shape() == shape && part.mid.dtype() == result.mid.dtype(), "parts differ only along the axis");
    place(part.mid, axis, start, result.mid);
    if (part.radius) place(*part.radius, axis, start, *result.radius);
    result.lineage = result.lineage & part.lineage;
    start += part.shape()[axis];
  }
  return result;
}

Sizes broadcast_sizes(const Sizes& a, const Sizes& b) {
  const Sizes& shorter = a.size() < b.size() ? a : b;
  Sizes shape = a.size() < b.size() ? b : a;
  for (size_t back = 1; back <= shorter.size(); ++back) {
    int64_t& size = shape[shape.size() - back];
    const int64_t other = shorter[shorter.size() - back];
    ensure(size == other || size == 1 || other == 1, "the shapes broadcast");
    if (size == 1) size = other;
  }
  return shape;
}

}  // namespace irvet
