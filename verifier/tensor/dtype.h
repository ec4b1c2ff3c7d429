#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

namespace irvet {

enum class DType : uint8_t {
  Bool,
  I8,
  I16,
  I32,
  I64,
  U8,
  U16,
  U32,
  U64,
  F16,
  BF16,
  F32,
  F64,
  // The packed dtypes hold quantized values. They are converted and moved, and nothing computes in them.
  I2,
  I4,
  U2,
  U4,
  F4E2M1,
  F8E4M3FN,
  F8E4M3FNUZ,
  F8E5M2,
  F8E5M2FNUZ,
};

/// All but the packed ones, which this and the sets below leave out unless their names say so.
inline constexpr std::array kAllDTypes{DType::Bool, DType::I8,  DType::I16, DType::I32, DType::I64,
                                       DType::U8,   DType::U16, DType::U32, DType::U64, DType::F16,
                                       DType::BF16, DType::F32, DType::F64};

class DTypeSet {
 public:
  constexpr DTypeSet() = default;
  constexpr DTypeSet(std::initializer_list<DType> dtypes) {
    for (const DType dtype : dtypes) bits_ |= 1U << static_cast<int>(dtype);
  }

  constexpr bool contains(DType dtype) const { return ((bits_ >> static_cast<int>(dtype)) & 1U) != 0; }
  constexpr bool empty() const { return bits_ == 0; }
  constexpr DTypeSet operator|(DTypeSet other) const { return DTypeSet(bits_ | other.bits_); }
  constexpr DTypeSet operator&(DTypeSet other) const { return DTypeSet(bits_ & other.bits_); }
  constexpr DTypeSet operator-(DTypeSet other) const { return DTypeSet(bits_ & ~other.bits_); }
  constexpr bool operator==(const DTypeSet&) const = default;

 private:
  constexpr explicit DTypeSet(uint32_t bits) : bits_(bits) {}
  uint32_t bits_ = 0;
};

inline constexpr DTypeSet kFloats{DType::F16, DType::BF16, DType::F32, DType::F64};
inline constexpr DTypeSet kSignedInts{DType::I8, DType::I16, DType::I32, DType::I64};
inline constexpr DTypeSet kUnsignedInts{DType::U8, DType::U16, DType::U32, DType::U64};
inline constexpr DTypeSet kInts = kSignedInts | kUnsignedInts;
inline constexpr DTypeSet kNumbers = kFloats | kInts;
inline constexpr DTypeSet kAnyDType = kNumbers | DTypeSet{DType::Bool};

inline constexpr DTypeSet kPackedInts{DType::I2, DType::I4, DType::U2, DType::U4};
inline constexpr DTypeSet kPackedFloat8s{DType::F8E4M3FN, DType::F8E4M3FNUZ, DType::F8E5M2, DType::F8E5M2FNUZ};
inline constexpr DTypeSet kPackedFloats = kPackedFloat8s | DTypeSet{DType::F4E2M1};
inline constexpr DTypeSet kPacked = kPackedInts | kPackedFloats;

constexpr bool is_float(DType dtype) { return (kFloats | kPackedFloats).contains(dtype); }
constexpr bool is_int(DType dtype) { return (kInts | kPackedInts).contains(dtype); }

/// The text form's name: `bool`, `i8`, `u64`, `bf16`, `f32`.
std::string_view to_text(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

/// Bits in a stored element. A bool has 8, and so has a packed dtype.
int bit_width(DType dtype);
/// Those of them that hold the value, and that a file has for a packed dtype.
int value_bits(DType dtype);

/// The finite limits. Those of the 64-bit integers are rounded.
double lowest_value(DType dtype);
double highest_value(DType dtype);

/// The nearest value of a float dtype, ties to even, with overflow to infinity. A packed float that has none overflows
/// to NaN, and one that lacks that too saturates.
double round_to(DType dtype, double value);

/// The value of a packed float with these bits, and the reverse.
float packed_float_value(DType dtype, uint8_t bits);
uint8_t packed_float_bits(DType dtype, float value);

/// The value of an integer dtype with the same low bits. For bool, whether the value is not 0.
int64_t wrap_to(DType dtype, int64_t value);

/// Whether a cast keeps every value of `from`.
bool is_lossless_cast(DType from, DType to);

}  // namespace irvet
