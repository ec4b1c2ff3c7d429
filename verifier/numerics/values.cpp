#include "verifier/numerics/values.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <type_traits>

#include "verifier/numerics/movement.h"
#include "verifier/numerics/simd.h"
#include "verifier/numerics/walk.h"
#include "verifier/tensor/lanes.h"

namespace irvet {
namespace {

// IEEE 754's maximum and minimum, in which -0 is below 0, so that the order of the operands never matters.
double maximum(double a, double b) {
  if (a == b) return std::signbit(a) ? b : a;
  return a > b || std::isnan(a) ? a : b;
}

double minimum(double a, double b) { return -maximum(-a, -b); }

double floored_remainder(double a, double b) {
  const double remainder = std::fmod(a, b);
  if (remainder == 0) return std::copysign(0.0, b);
  return (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

bool is_less(DType dtype, int64_t a, int64_t b) {
  return dtype == DType::U64 ? static_cast<uint64_t>(a) < static_cast<uint64_t>(b) : a < b;
}

uint64_t integer_power(DType dtype, int64_t base, int64_t exponent) {
  if (is_less(dtype, exponent, 0) && base != 1 && base != -1) return 0;
  uint64_t power = 1;
  auto factor = static_cast<uint64_t>(base);
  for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, factor *= factor) {
    if ((bits & 1) != 0) power *= factor;
  }
  return power;
}

uint64_t integer_division(Binary function, DType dtype, int64_t a, int64_t b) {
  const auto bits = static_cast<uint64_t>(a);
  if (b == 0) return 0;
  if (dtype == DType::U64) return function == Binary::Div ? bits / b : bits % b;
  // The lowest value over -1 would trap.
  if (b == -1) return function == Binary::Div ? -bits : 0;
  if (function == Binary::Div) return a / b;
  const int64_t remainder = a % b;
  return function == Binary::Mod && remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

template <class Out, class A, class B, class Function>
Tensor map_pairs(DType dtype, const Tensor& a, const Tensor& b, const Function& function) {
  Tensor result = Tensor::uninitialized(dtype, broadcast_sizes(a.shape(), b.shape()));
  Walk<2>::broadcasting(result.shape(), {a.shape(), b.shape()}).for_each([&](int64_t i, const auto& at) {
    result.mutable_lanes<Out>()[i] = function(a.lanes<A>()[at[0]], b.lanes<B>()[at[1]]);
  });
  return result;
}

template <class T>
void float_row(Binary function, Row<T> a, Row<T> b, std::span<T> out, int64_t first) {
  const auto apply = [&](const auto& operation) {
    for (int64_t i = first; i < std::ssize(out); ++i) out[i] = static_cast<T>(operation(a[i], b[i]));
  };
  switch (function) {
    case Binary::Add:
      return apply(std::plus<T>());
    case Binary::Sub:
      return apply(std::minus<T>());
    case Binary::Mul:
      return apply(std::multiplies<T>());
    case Binary::Div:
      return apply(std::divides<T>());
    default:
      return apply([&](double x, double y) { return value_of(function, x, y); });
  }
}

template <class T>
Tensor float_values(Binary function, const Tensor& a, const Tensor& b, bool simd) {
  Tensor result = Tensor::uninitialized(a.dtype(), broadcast_sizes(a.shape(), b.shape()));
  const auto walk = Walk<2>::broadcasting(result.shape(), {a.shape(), b.shape()});
  walk.for_each_row([&](int64_t first, const auto& at) {
    const Row<T> left{&a.lanes<T>()[at[0]], walk.steps()[0]};
    const Row<T> right{&b.lanes<T>()[at[1]], walk.steps()[1]};
    const std::span<T> out = result.mutable_lanes<T>().subspan(first, walk.row_length());
    float_row(function, left, right, out, simd ? simd::binary(function, left, right, out) : 0);
  });
  round_narrow_lanes(result);
  return result;
}

template <class T>
Tensor float_values(Unary function, const Tensor& x, bool simd) {
  Tensor result = Tensor::uninitialized(x.dtype(), x.shape());
  const std::span<const T> in = x.lanes<T>();
  const std::span<T> out = result.mutable_lanes<T>();
  const simd::Coverage coverage = simd ? simd::unary(function, in, out) : simd::Coverage::None;
  for (int64_t i = 0; coverage != simd::Coverage::All && i < x.size(); ++i) {
    if (coverage == simd::Coverage::None || std::isnan(out[i])) out[i] = static_cast<T>(value_of(function, in[i]));
  }
  round_narrow_lanes(result);
  return result;
}

Tensor int_values(Binary function, const Tensor& a, const Tensor& b) {
  const DType dtype = a.dtype();
  // Quantized models subtract a zero point from every weight.
  if (function == Binary::Sub && dtype == DType::I32) {
    return map_pairs<int64_t, int64_t, int64_t>(dtype, a, b,
                                                [](int64_t x, int64_t y) { return static_cast<int32_t>(x - y); });
  }
  return map_pairs<int64_t, int64_t, int64_t>(dtype, a, b,
                                              [&](int64_t x, int64_t y) { return value_of(function, dtype, x, y); });
}

/// The exponent has another dtype than the base.
Tensor mixed_power(const Tensor& base, const Tensor& exponent) {
  const DType dtype = base.dtype();
  if (is_int(dtype) && is_int(exponent.dtype())) {
    return map_pairs<int64_t, int64_t, int64_t>(dtype, base, exponent, [&](int64_t a, int64_t b) {
      return wrap_to(dtype, static_cast<int64_t>(integer_power(exponent.dtype(), a, b)));
    });
  }
  const Tensor wide_base = cast_values(base, DType::F64);
  return cast_values(float_values<double>(Binary::Pow, wide_base, cast_values(exponent, DType::F64), false), dtype);
}

template <class To, class From>
To cast_lane(DType from, DType to, From lane) {
  if constexpr (std::is_integral_v<From> && std::is_integral_v<To>) {
    return wrap_to(to, lane);
  } else if constexpr (std::is_integral_v<To>) {
    // Beyond the range the result is open. For the packed integers, ONNX's reference gives 0.
    if (kPackedInts.contains(to) && (lane <= lowest_value(to) - 1 || lane >= highest_value(to) + 1)) return 0;
    return saturate_to(to, lane);
  } else if constexpr (std::is_integral_v<From>) {
    return from == DType::U64 ? static_cast<To>(static_cast<uint64_t>(lane)) : static_cast<To>(lane);
  } else if constexpr (sizeof(To) < sizeof(From)) {
    return static_cast<To>(to == DType::F32 ? lane : round_to(to, lane));
  } else {
    return lane;
  }
}

}  // namespace

double value_of(Unary function, double x) {
  switch (function) {
    case Unary::Abs:
      return std::abs(x);
    case Unary::Ceil:
      return std::ceil(x);
    case Unary::Cos:
      return std::cos(x);
    case Unary::Erf:
      return std::erf(x);
    case Unary::Exp:
      return std::exp(x);
    case Unary::Floor:
      return std::floor(x);
    case Unary::IsInf:
      return std::isinf(x) ? 1 : 0;
    case Unary::IsNaN:
      return std::isnan(x) ? 1 : 0;
    case Unary::Log:
      return std::log(x);
    case Unary::Neg:
      return -x;
    case Unary::Not:
      return x == 0 ? 1 : 0;
    case Unary::Relu:
      return maximum(x, 0);
    case Unary::Round:
      return std::nearbyint(x);
    case Unary::Sigmoid:
      return 1 / (1 + std::exp(-x));
    case Unary::Sign:
      return x == 0 || std::isnan(x) ? std::abs(x) : std::copysign(1.0, x);
    case Unary::Sin:
      return std::sin(x);
    case Unary::Softplus:
      return maximum(x, 0) + std::log1p(std::exp(-std::abs(x)));
    case Unary::Sqrt:
      return std::sqrt(x);
    case Unary::Tanh:
      return std::tanh(x);
  }
  throw InternalError("unknown unary function");
}

double value_of(Binary function, double a, double b) {
  switch (function) {
    case Binary::Add:
      return a + b;
    case Binary::Sub:
      return a - b;
    case Binary::Mul:
      return a * b;
    case Binary::Div:
      return a / b;
    case Binary::Mod:
      return floored_remainder(a, b);
    case Binary::Fmod:
      return std::fmod(a, b);
    case Binary::Pow:
      return std::pow(a, b);
    case Binary::Min:
      return minimum(a, b);
    case Binary::Max:
      return maximum(a, b);
    default:
      throw InternalError("a logical function has float operands");
  }
}

int64_t value_of(Unary function, DType dtype, int64_t x) {
  const int64_t negated = wrap_to(dtype, static_cast<int64_t>(-static_cast<uint64_t>(x)));
  switch (function) {
    case Unary::Abs:
      return is_less(dtype, x, 0) ? negated : x;
    case Unary::Neg:
      return negated;
    case Unary::Relu:
      return is_less(dtype, x, 0) ? 0 : x;
    case Unary::Ceil:
    case Unary::Floor:
    case Unary::Round:
      return x;
    default:
      return saturate_to(dtype, value_of(function, int_value(dtype, x)));
  }
}

int64_t value_of(Binary function, DType dtype, int64_t a, int64_t b) {
  const auto wrapped = [&](uint64_t bits) { return wrap_to(dtype, static_cast<int64_t>(bits)); };
  switch (function) {
    case Binary::Add:
      return wrapped(static_cast<uint64_t>(a) + b);
    case Binary::Sub:
      return wrapped(static_cast<uint64_t>(a) - b);
    case Binary::Mul:
      return wrapped(static_cast<uint64_t>(a) * b);
    case Binary::Div:
    case Binary::Mod:
    case Binary::Fmod:
      return wrapped(integer_division(function, dtype, a, b));
    case Binary::Pow:
      return wrapped(integer_power(dtype, a, b));
    case Binary::Min:
      return is_less(dtype, b, a) ? b : a;
    case Binary::Max:
      return is_less(dtype, a, b) ? b : a;
    case Binary::And:
      return a & b;
    case Binary::Or:
      return a | b;
    case Binary::Xor:
      return a ^ b;
  }
  throw InternalError("unknown binary function");
}

Tensor values_of(Unary function, const Tensor& x, bool simd) {
  const bool is_predicate = function == Unary::IsInf || function == Unary::IsNaN;
  Tensor result = with_lane(x.dtype(), [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      Tensor lanes = Tensor::uninitialized(x.dtype(), x.shape());
      std::ranges::transform(x.lanes<T>(), lanes.mutable_lanes<T>().begin(),
                             [&](int64_t lane) { return value_of(function, x.dtype(), lane); });
      return lanes;
    } else {
      return float_values<T>(function, x, simd);
    }
  });
  if (is_predicate) return cast_values(result, DType::Bool);
  return result;
}

Tensor values_of(Binary function, const Tensor& a, const Tensor& b, bool simd) {
  const DType dtype = a.dtype();
  if (function == Binary::Pow && b.dtype() != dtype) return mixed_power(a, b);
  ensure(b.dtype() == dtype, "the operands have one dtype");
  return with_lane(dtype, [&]<class T>(T) {
    if constexpr (std::is_integral_v<T>) {
      return int_values(function, a, b);
    } else {
      return float_values<T>(function, a, b, simd);
    }
  });
}

Tensor values_of(Comparison comparison, const Tensor& a, const Tensor& b) {
  ensure(a.dtype() == b.dtype(), "the operands have one dtype");
  return with_lane(a.dtype(), [&]<class T>(T) {
    return map_pairs<int64_t, T, T>(DType::Bool, a, b, [&](T x, T y) {
      if (x == y) return comparison != Comparison::Less;
      if (comparison == Comparison::Equal) return false;
      if constexpr (std::is_integral_v<T>) return is_less(a.dtype(), x, y);
      return x < y;
    });
  });
}

Tensor select_values(const Tensor& condition, const Tensor& if_true, const Tensor& if_false) {
  ensure(if_true.dtype() == if_false.dtype(), "the branches have one dtype");
  Tensor result = Tensor::uninitialized(
      if_true.dtype(), broadcast_sizes(condition.shape(), broadcast_sizes(if_true.shape(), if_false.shape())));
  const auto walk = Walk<3>::broadcasting(result.shape(), {condition.shape(), if_true.shape(), if_false.shape()});
  with_lane(result.dtype(), [&]<class T>(T) {
    walk.for_each([&](int64_t i, const auto& at) {
      const bool holds = condition.lanes<int64_t>()[at[0]] != 0;
      result.mutable_lanes<T>()[i] = holds ? if_true.lanes<T>()[at[1]] : if_false.lanes<T>()[at[2]];
    });
  });
  return result;
}

Tensor cast_values(const Tensor& x, DType to) {
  const DType from = x.dtype();
  if (from == to) return x;
  Tensor result = Tensor::uninitialized(to, x.shape());
  if (is_int(to) && is_lossless_cast(from, to)) {
    std::ranges::copy(x.lanes<int64_t>(), result.mutable_lanes<int64_t>().begin());
    return result;
  }
  with_lane(from, [&]<class From>(From) {
    with_lane(to, [&]<class To>(To) {
      std::ranges::transform(x.lanes<From>(), result.mutable_lanes<To>().begin(),
                             [&](From lane) { return cast_lane<To>(from, to, lane); });
    });
  });
  round_narrow_lanes(result);
  return result;
}

void round_narrow_lanes(Tensor& tensor) {
  if (lane_of(tensor.dtype()) != Lane::Float || tensor.dtype() == DType::F32) return;
  for (float& lane : tensor.mutable_lanes<float>()) lane = static_cast<float>(round_to(tensor.dtype(), lane));
}

}  // namespace irvet
