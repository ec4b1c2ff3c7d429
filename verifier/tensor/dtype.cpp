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

constexpr std::array<Description, kAllDTypes.size()> kDescriptions{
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

}  // namespace

std::string_view to_text(DType dtype) { return description_of(dtype).name; }

std::optional<DType> parse_dtype(std::string_view name) {
  for (const DType dtype : kAllDTypes) {
    if (to_text(dtype) == name) return dtype;
  }
  return std::nullopt;
}

int bit_width(DType dtype) { return description_of(dtype).bits; }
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
      return value;
  }
}

int64_t wrap_to(DType dtype, int64_t value) {
  if (dtype == DType::Bool) return value != 0 ? 1 : 0;
  const int spare = 64 - bit_width(dtype);
  const uint64_t raised = static_cast<uint64_t>(value) << spare;
  return kSignedInts.contains(dtype) ? static_cast<int64_t>(raised) >> spare : static_cast<int64_t>(raised >> spare);
}

bool is_lossless_cast(DType from, DType to) {
  if (is_float(from) && !is_float(to)) return false;
  const Description& source = description_of(from);
  const Description& target = description_of(to);
  return source.digits <= target.digits && source.lowest >= target.lowest && source.highest <= target.highest;
}

}  // namespace irvet
