#include "generators/values.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <ranges>

namespace irvet {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kSmallLimit = 4;

/// Nearly normal, from one draw and with no call into libm, whose last bits differ between machines.
double draw_bell(Random& random) {
  const uint64_t bits = random.next();
  const uint64_t sum = (bits & 0xffff) + ((bits >> 16) & 0xffff) + ((bits >> 32) & 0xffff) + (bits >> 48);
  return (static_cast<double>(sum) - 131070.5) / 37837.227;
}

double draw_plain(Random& random) {
  return random.pick({0.0, 0.0, 1.0, 1.0, 1.0, -1.0, -1.0, 2.0, 0.5, -0.0, -0.5, -2.0, 3.0, 6.0});
}

double draw_extreme(Random& random, DType dtype) {
  const double size = random.pick({kInfinity, kInfinity, highest_value(dtype), 65504.0, 7e4, 1e5, 3e9, 1e20, 300.0,
                                   2049.0, 16777217.0, 1e-3, 1e-5, 1e-8, 1e-9, 1e-12, 1e-30});
  return random.chance(0.35) ? -size : size;
}

double draw_float(Random& random, DType dtype, Profile profile) {
  switch (profile) {
    case Profile::Normal:
      return draw_bell(random) * 1.5;
    case Profile::Dyadic:
      return static_cast<double>(random.between(-5, 5)) / 2;
    case Profile::Special:
      if (random.chance(0.35)) return draw_extreme(random, dtype);
      return random.chance(0.6) ? draw_plain(random) : draw_bell(random);
    case Profile::Large:
      return draw_bell(random) * random.pick({8.0, 8.0, 100.0, 100.0, dtype == DType::F16 ? 1e4 : 1e5});
    case Profile::Tiny:
      return draw_bell(random) / 512;
    case Profile::Positive:
      return 0.05 + 2 * random.unit();
    case Profile::Negative:
      return -0.05 - 2 * random.unit();
  }
  return 0;
}

double into_domain(double value, Domain domain) {
  if (domain == Domain::Small) return std::clamp(value, -kSmallLimit, kSmallLimit);
  if (domain != Domain::Any && value == 0) return 1;
  return domain == Domain::Positive ? std::abs(value) : value;
}

int64_t highest_int(DType dtype) {
  const int bits = value_bits(dtype) - (lowest_value(dtype) < 0 ? 1 : 0);
  return bits >= 63 ? std::numeric_limits<int64_t>::max() : (int64_t{1} << bits) - 1;
}

/// The dtype's own limits, and the first values that a narrower dtype loses.
int64_t draw_extreme_int(Random& random, DType dtype) {
  const int64_t highest = highest_int(dtype);
  if (kSignedInts.contains(dtype) && random.chance(0.15)) return -highest - 1;
  const int64_t size =
      std::min(highest, (int64_t{1} << random.pick({7, 8, 11, 16, 24, 31, 32, 53})) + random.between(0, 1));
  return random.pick({highest, size, size, -size});
}

int64_t draw_int(Random& random, DType dtype, Profile profile) {
  switch (profile) {
    case Profile::Normal:
      return random.between(-9, 9);
    case Profile::Special:
      return random.chance(0.4) ? draw_extreme_int(random, dtype) : random.between(-2, 2);
    case Profile::Large:
      return random.between(-1, 1) * random.between(0, std::min<int64_t>(highest_int(dtype), 1000));
    case Profile::Positive:
      return random.between(1, 7);
    case Profile::Negative:
      return random.between(-7, -1);
    default:
      return random.between(-2, 2);
  }
}

int64_t into_domain(int64_t value, DType dtype, Domain domain) {
  if (kPacked.contains(dtype)) return wrap_to(dtype, value);
  const bool needs_sign = domain == Domain::Positive || !kSignedInts.contains(dtype);
  if (needs_sign && value < 0) value = -std::max(value, -highest_int(dtype));
  if (domain == Domain::Small) return value % static_cast<int64_t>(kSmallLimit);
  return domain != Domain::Any && value == 0 ? 1 : value;
}

template <class Lanes, class Element>
Tensor tabulate(DType dtype, Sizes shape, const Element& element) {
  Tensor tensor = Tensor::uninitialized(dtype, std::move(shape));
  for (Lanes& lane : tensor.mutable_lanes<Lanes>()) lane = static_cast<Lanes>(element());
  return tensor;
}

template <class Element>
Tensor tabulate_floats(DType dtype, Sizes shape, const Element& element) {
  if (dtype == DType::F64) return tabulate<double>(dtype, std::move(shape), element);
  return tabulate<float>(dtype, std::move(shape), [&] { return round_to(dtype, element()); });
}

}  // namespace

Tensor draw_tensor(Random& random, DType dtype, Sizes shape, Profile profile, Domain domain) {
  if (dtype == DType::Bool) return draw_between(random, dtype, std::move(shape), 0, 1);
  if (is_float(dtype)) {
    return tabulate_floats(dtype, std::move(shape),
                           [&] { return into_domain(draw_float(random, dtype, profile), domain); });
  }
  return tabulate<int64_t>(dtype, std::move(shape),
                           [&] { return into_domain(draw_int(random, dtype, profile), dtype, domain); });
}

Tensor draw_between(Random& random, DType dtype, Sizes shape, int64_t low, int64_t high) {
  const auto element = [&] { return random.between(low, high); };
  if (is_float(dtype)) return tabulate_floats(dtype, std::move(shape), [&] { return static_cast<double>(element()); });
  return tabulate<int64_t>(dtype, std::move(shape), [&] { return wrap_to(dtype, element()); });
}

Tensor draw_uniform(Random& random, DType dtype, Sizes shape, bool extreme, Domain domain) {
  if (dtype == DType::Bool) return Tensor::filled(dtype, std::move(shape), random.chance(0.5) ? 1 : 0);
  if (is_float(dtype)) {
    return Tensor::filled(dtype, std::move(shape),
                          into_domain(extreme ? draw_extreme(random, dtype) : draw_plain(random), domain));
  }
  const int64_t value = extreme ? draw_extreme_int(random, dtype) : static_cast<int64_t>(draw_plain(random));
  return tabulate<int64_t>(dtype, std::move(shape), [&] { return into_domain(value, dtype, domain); });
}

Tensor refill(const Tensor& tensor, DType dtype, Sizes shape) {
  if (tensor.size() == 0) return Tensor::filled(dtype, std::move(shape), 1);
  int64_t next = 0;
  if (!is_float(tensor.dtype()) && !is_float(dtype)) {
    return tabulate<int64_t>(dtype, std::move(shape),
                             [&] { return wrap_to(dtype, tensor.as_int(next++ % tensor.size())); });
  }
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = tensor.as_double(next++ % tensor.size());
  return Tensor::from_doubles(dtype, std::move(shape), values);
}

Tensor with_element(const Tensor& tensor, int64_t index, const Tensor& scalar) {
  if (is_float(tensor.dtype())) {
    std::vector<double> values = tensor.to_doubles();
    values[index] = scalar.as_double(0);
    return Tensor::from_doubles(tensor.dtype(), tensor.shape(), values);
  }
  Sizes values = tensor.to_ints();
  values[index] = scalar.as_int(0);
  return Tensor::from_ints(tensor.dtype(), tensor.shape(), values);
}

bool is_uniform(const Tensor& tensor) {
  const auto is_like_first = [&](int64_t i) {
    if (!is_float(tensor.dtype())) return tensor.as_int(i) == tensor.as_int(0);
    return std::bit_cast<uint64_t>(tensor.as_double(i)) == std::bit_cast<uint64_t>(tensor.as_double(0));
  };
  return tensor.size() > 0 && std::ranges::all_of(std::views::iota(int64_t{1}, tensor.size()), is_like_first);
}

bool is_in_domain(const Tensor& tensor, Domain domain) {
  if (domain == Domain::Any) return true;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (into_domain(tensor.as_double(i), domain) != tensor.as_double(i)) return false;
  }
  return true;
}

Number number_at(const Tensor& tensor, int64_t index) {
  if (is_float(tensor.dtype())) return tensor.as_double(index);
  if (tensor.dtype() == DType::U64) return static_cast<Number>(static_cast<uint64_t>(tensor.as_int(index)));
  return static_cast<Number>(tensor.as_int(index));
}

std::vector<Number> numbers_of(const Tensor& tensor) {
  std::vector<Number> values(tensor.size());
  for (int64_t i = 0; i < tensor.size(); ++i) values[i] = number_at(tensor, i);
  return values;
}

Number nearest_in(DType dtype, Number value) {
  if (is_float(dtype)) return round_to(dtype, static_cast<double>(value));
  if (std::isnan(value)) return 0;
  const int bits = dtype == DType::Bool ? 1 : value_bits(dtype) - (lowest_value(dtype) < 0 ? 1 : 0);
  return std::clamp<Number>(std::trunc(value), lowest_value(dtype), std::ldexp(Number{1}, bits) - 1);
}

Tensor tensor_of(DType dtype, Sizes shape, std::span<const Number> values) {
  auto next = values.begin();
  if (is_float(dtype)) return tabulate_floats(dtype, std::move(shape), [&] { return static_cast<double>(*next++); });
  return tabulate<int64_t>(dtype, std::move(shape), [&] {
    const Number value = nearest_in(dtype, *next++);
    return value < 0 ? static_cast<int64_t>(value) : static_cast<int64_t>(static_cast<uint64_t>(value));
  });
}

}  // namespace irvet
