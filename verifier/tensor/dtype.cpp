#include "verifier/tensor/dtype.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace irvet {
namespace {

struct Description {
  std::string_view name;
  int bits;
  /// Bits of magnitude that are held exactly.
  int digits;
  double lowest;
  double highest;
};

template <class T>
constexpr Description describe(std::string_view name) {
  using Limits = std::numeric_limits<T>;
  return {name, 8 * sizeof(T), Limits::digits, static_cast<double>(Limits::lowest()),
          static_cast<double>(Limits::max())};
}

constexpr std::array kDescriptions{
    describe<bool>("bool"),
    describe<int8_t>("i8"),
    describe<int16_t>("i16"),
    describe<int32_t>("i32"),
    describe<int64_t>("i64"),
    describe<uint8_t>("u8"),
    describe<uint16_t>("u16"),
    describe<uint32_t>("u32"),
    describe<uint64_t>("u64"),
    Description{"f16", 16, 11, -65504, 65504},
    Description{"bf16", 16, 8, -0x1.fep127, 0x1.fep127},
    describe<float>("f32"),
    describe<double>("f64"),
    Description{"i2", 2, 1, -2, 1},
    Description{"i4", 4, 3, -8, 7},
    Description{"u2", 2, 2, 0, 3},
    Description{"u4", 4, 4, 0, 15},
    Description{"f4e2m1", 4, 2, -6, 6},
    Description{"f8e4m3fn", 8, 4, -448, 448},
    Description{"f8e4m3fnuz", 8, 4, -240, 240},
    Description{"f8e5m2", 8, 3, -57344, 57344},
    Description{"f8e5m2fnuz", 8, 3, -57344, 57344},
};

const Description& description_of(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)]; }

// Rounds straight from the double: a detour through f32 would round twice.
double round_to_narrow(const Description& format, double smallest_normal, double value) {
  const double magnitude = std::abs(value);
  if (magnitude >= 2 * format.highest) return value * INFINITY;
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  const auto binade = std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) & kExponentBits);
  // The last bit of a sum with this number is the format's last bit.
  const double shifter = std::max(binade, smallest_normal) * static_cast<double>(uint64_t{1} << (53 - format.digits));
  const double rounded = (magnitude + shifter) - shifter;
  return std::copysign(rounded > format.highest ? INFINITY : rounded, value);
}

/// Such a format has one zero, and the bits of -0 are its one NaN.
bool has_unsigned_zero(DType dtype) { return dtype == DType::F8E4M3FNUZ || dtype == DType::F8E5M2FNUZ; }

/// Of the smallest normal number of a packed float.
int least_exponent(DType dtype) {
  const Description& format = description_of(dtype);
  return (has_unsigned_zero(dtype) ? 1 : 2) - (1 << (format.bits - format.digits - 1));
}

double round_to_packed(DType dtype, double value) {
  const Description& format = description_of(dtype);
  if (dtype == DType::F4E2M1) value = std::isnan(value) ? -0.0 : std::clamp(value, format.lowest, format.highest);
  const double rounded = round_to_narrow(format, std::ldexp(1, least_exponent(dtype)), value);
  if (std::isinf(rounded) && dtype != DType::F8E5M2) return NAN;
  return rounded == 0 && has_unsigned_zero(dtype) ? 0 : rounded;
}

}  // namespace

std::string_view to_text(DType dtype) { return description_of(dtype).name; }

std::optional<DType> parse_dtype(std::string_view name) {
  const auto* found = std::ranges::find(kDescriptions, name, &Description::name);
  if (found == kDescriptions.end()) return std::nullopt;
  return static_cast<DType>(found - kDescriptions.begin());
}

int bit_width(DType dtype) { return std::max(value_bits(dtype), 8); }
int value_bits(DType dtype) { return description_of(dtype).bits; }
double lowest_value(DType dtype) { return description_of(dtype).lowest; }
double highest_value(DType dtype) { return description_of(dtype).highest; }

double round_to(DType dtype, double value) {
  switch (dtype) {
    case DType::F16:
      return round_to_narrow(description_of(dtype), 0x1p-14, value);
    case DType::BF16:
      return round_to_narrow(description_of(dtype), 0x1p-126, value);
    case DType::F32:
      return static_cast<float>(value);
    default:
      return kPackedFloats.contains(dtype) ? round_to_packed(dtype, value) : value;
  }
}

float packed_float_value(DType dtype, uint8_t bits) {
  const Description& format = description_of(dtype);
  const int sign = 1 << (format.bits - 1);
  const int one = 1 << (format.digits - 1);
  const int exponent = (bits % sign) / one;
  const int fraction = bits % one;
  if (bits == sign && has_unsigned_zero(dtype)) return NAN;
  float size = std::ldexp(static_cast<float>(exponent > 0 ? one + fraction : fraction) / static_cast<float>(one),
                          least_exponent(dtype) + std::max(exponent - 1, 0));
  if (size > format.highest) size = dtype == DType::F8E5M2 && fraction == 0 ? INFINITY : NAN;
  return (bits & sign) != 0 ? -size : size;
}

uint8_t packed_float_bits(DType dtype, float value) {
  const Description& format = description_of(dtype);
  const int sign = 1 << (format.bits - 1);
  if (std::isnan(value)) return has_unsigned_zero(dtype) ? sign : sign - 1;
  // An infinity has the bits of the next power of two.
  const double size = std::min<double>(std::abs(value), 0x1p16);
  const int exponent = std::max(std::ilogb(size), least_exponent(dtype));
  const auto steps = static_cast<int>(std::ldexp(size, format.digits - 1 - exponent));
  return (std::signbit(value) ? sign : 0) + ((exponent - least_exponent(dtype)) << (format.digits - 1)) + steps;
}

int64_t wrap_to(DType dtype, int64_t value) {
  if (dtype == DType::Bool) return value != 0 ? 1 : 0;
  const int spare = 64 - value_bits(dtype);
  const uint64_t raised = static_cast<uint64_t>(value) << spare;
  return lowest_value(dtype) < 0 ? static_cast<int64_t>(raised) >> spare : static_cast<int64_t>(raised >> spare);
}

bool is_lossless_cast(DType from, DType to) {
  if (is_float(from) && !is_float(to)) return false;
  if (kPackedFloats.contains(to)) return from == to;
  const Description& source = description_of(from);
  const Description& target = description_of(to);
  return source.digits <= target.digits && source.lowest >= target.lowest && source.highest <= target.highest;
}

}  // namespace irvet
