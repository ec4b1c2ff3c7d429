#include "verifier/tensor/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>
#include <type_traits>
#include <utility>

#include "verifier/support/hash.h"
#include "verifier/support/strings.h"
#include "verifier/tensor/lanes.h"
#include "verifier/tensor/workspace.h"

namespace irvet {
namespace {

static_assert(std::endian::native == std::endian::little, "stored elements are copied as they are");

constexpr size_t kHugePage = size_t{2} << 20;

/// Page faults cost more than most kernels do, and huge pages have few.
std::shared_ptr<void> allocate_huge_pages(size_t bytes) {
  const size_t whole_pages = (bytes + kHugePage - 1) / kHugePage * kHugePage;
  void* memory = std::aligned_alloc(kHugePage, whole_pages);
  if (memory == nullptr) return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(memory, whole_pages, MADV_HUGEPAGE);
#endif
  return {memory, std::free};
}

/// Null if the allocator refuses.
std::shared_ptr<void> allocate(const Workspace& workspace, size_t bytes) {
  if (workspace.allocate == nullptr) {
    if (bytes >= 4 * kHugePage) return allocate_huge_pages(bytes);
    try {
      return std::make_shared_for_overwrite<uint64_t[]>(bytes / sizeof(uint64_t) + 1);
    } catch (const std::bad_alloc&) {
      return nullptr;
    }
  }
  void* memory = workspace.allocate(bytes, workspace.user);
  if (memory == nullptr) return nullptr;
  return {memory, [release = workspace.release, user = workspace.user](void* elements) {
            if (release != nullptr) release(elements, user);
          }};
}

float f16_value(uint16_t bits) {
  const int exponent = (bits >> 10) & 31;
  const uint32_t fraction = bits & 1023U;
  const uint32_t wide_exponent = exponent == 31 ? 255 : exponent + 112;
  const float magnitude = exponent == 0 ? static_cast<float>(fraction) * 0x1p-24F
                                        : std::bit_cast<float>(wide_exponent << 23 | fraction << 13);
  return (bits >> 15) != 0 ? -magnitude : magnitude;
}

uint16_t f16_bits(float value) {
  const uint32_t sign = std::signbit(value) ? 0x8000 : 0;
  const float magnitude = std::abs(value);
  if (std::isnan(value)) return sign | 0x7e00;
  if (std::isinf(value)) return sign | 0x7c00;
  if (magnitude < 0x1p-14F) return sign | static_cast<uint32_t>(magnitude * 0x1p24F);
  return sign | ((std::bit_cast<uint32_t>(magnitude) >> 13) - (112 << 10));
}

template <class T>
T lane_from_double(DType dtype, double value) {
  if constexpr (std::is_integral_v<T>) {
    return saturate_to(dtype, value);
  } else {
    return static_cast<T>(round_to(dtype, value));
  }
}

/// Equal for equal elements, with all NaNs alike.
template <class T>
uint64_t identity_bits(T lane) {
  if constexpr (std::is_integral_v<T>) {
    return lane;
  } else {
    return std::isnan(lane) ? ~uint64_t{0} : std::bit_cast<uint64_t>(static_cast<double>(lane));
  }
}

template <class T>
std::string shortest_text(T value) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

std::string narrow_float_text(DType dtype, double value) {
  // Whole numbers read better in full, as 2048 and not 2050.
  if (value == std::trunc(value) && std::abs(value) < 1e5) return shortest_text(value);
  for (int decimals = 0;; ++decimals) {
    std::array<char, 32> text{};
    char* end =
        std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::scientific, decimals).ptr;
    double read = 0;
    std::from_chars(text.data(), end, read);
    if (round_to(dtype, read) == value) return shortest_text(read);
  }
}

}  // namespace

int64_t saturate_to(DType dtype, double value) {
  if (dtype == DType::Bool) return value != 0 ? 1 : 0;
  if (std::isnan(value)) return 0;
  const double clamped = std::clamp(value, lowest_value(dtype), highest_value(dtype));
  if (dtype == DType::U64) return clamped >= 0x1p64 ? -1 : static_cast<int64_t>(static_cast<uint64_t>(clamped));
  return clamped >= 0x1p63 ? std::numeric_limits<int64_t>::max() : static_cast<int64_t>(clamped);
}

int64_t element_count(std::span<const int64_t> shape) {
  int64_t count = 1;
  for (const int64_t size : shape) {
    if (__builtin_mul_overflow(count, size, &count)) count = std::numeric_limits<int64_t>::max();
  }
  return count;
}

Sizes strides_of(std::span<const int64_t> shape) {
  Sizes strides(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) strides[axis] = element_count(shape.subspan(axis + 1));
  return strides;
}

Tensor::Tensor() : dtype_(DType::F32), shape_{0}, size_(0) {}

Tensor::Tensor(DType dtype, Sizes shape) : dtype_(dtype), shape_(std::move(shape)), size_(element_count(shape_)) {
  ensure(std::ranges::all_of(shape_, [](int64_t size) { return size >= 0; }), "a tensor's sizes are not negative");
}

Tensor Tensor::uninitialized(DType dtype, Sizes shape) {
  Tensor tensor(dtype, std::move(shape));
  if (tensor.size_ == 0) return tensor;
  const Workspace& workspace = current_workspace();
  const size_t lane_bytes = lane_of(dtype) == Lane::Float ? 4 : 8;
  if (static_cast<size_t>(tensor.size_) > workspace.max_tensor_bytes / lane_bytes) {
    throw OutOfMemory("a tensor of {}{} would exceed the memory limit of {} bytes", to_text(dtype),
                      to_text(tensor.shape_), workspace.max_tensor_bytes);
  }
  tensor.data_ = allocate(workspace, tensor.size_ * lane_bytes);
  if (!tensor.data_) throw OutOfMemory("no memory for a tensor of {}{}", to_text(dtype), to_text(tensor.shape_));
  return tensor;
}

Tensor Tensor::filled(DType dtype, Sizes shape, double value) {
  Tensor tensor = uninitialized(dtype, std::move(shape));
  with_lane(dtype,
            [&]<class T>(T) { std::ranges::fill(tensor.mutable_lanes<T>(), lane_from_double<T>(dtype, value)); });
  return tensor;
}

Tensor Tensor::from_doubles(DType dtype, Sizes shape, std::span<const double> values) {
  ensure(element_count(shape) == std::ssize(values), "a tensor gets one value for each element");
  Tensor tensor = uninitialized(dtype, std::move(shape));
  with_lane(dtype, [&]<class T>(T) {
    std::ranges::transform(values, tensor.mutable_lanes<T>().begin(),
                           [&](double value) { return lane_from_double<T>(dtype, value); });
  });
  return tensor;
}

Tensor Tensor::from_ints(DType dtype, Sizes shape, std::span<const int64_t> values) {
  ensure(element_count(shape) == std::ssize(values), "a tensor gets one value for each element");
  Tensor tensor = uninitialized(dtype, std::move(shape));
  with_lane(dtype, [&]<class T>(T) {
    std::ranges::transform(values, tensor.mutable_lanes<T>().begin(), [&](int64_t value) {
      if constexpr (std::is_integral_v<T>) return wrap_to(dtype, value);
      return lane_from_double<T>(dtype, static_cast<T>(value));
    });
  });
  return tensor;
}

Tensor Tensor::from_bytes(DType dtype, Sizes shape, std::string_view bytes) {
  const size_t width = bit_width(dtype) / 8;
  if (bytes.size() % width != 0 || static_cast<int64_t>(bytes.size() / width) != element_count(shape)) {
    throw InputError("{} bytes of data do not fit a tensor of {}{}", bytes.size(), to_text(dtype), to_text(shape));
  }
  Tensor tensor = uninitialized(dtype, std::move(shape));
  if (width == 8 || dtype == DType::F32) {
    std::copy_n(bytes.data(), bytes.size(), static_cast<char*>(tensor.data_.get()));
    return tensor;
  }
  for (int64_t i = 0; i < tensor.size_; ++i) {
    uint32_t bits = 0;
    std::memcpy(&bits, &bytes[i * width], width);
    if (is_float(dtype)) {
      tensor.mutable_lanes<float>()[i] = dtype == DType::F16 ? f16_value(bits) : std::bit_cast<float>(bits << 16);
    } else {
      tensor.mutable_lanes<int64_t>()[i] = wrap_to(dtype, bits);
    }
  }
  return tensor;
}

Tensor Tensor::list(const Sizes& values) { return from_ints(DType::I64, {std::ssize(values)}, values); }

double Tensor::as_double(int64_t index) const {
  if (lane_of(dtype_) == Lane::Float) return lanes<float>()[index];
  if (lane_of(dtype_) == Lane::Double) return lanes<double>()[index];
  return int_value(dtype_, lanes<int64_t>()[index]);
}

int64_t Tensor::as_int(int64_t index) const {
  return is_float(dtype_) ? saturate_to(DType::I64, as_double(index)) : lanes<int64_t>()[index];
}

std::vector<double> Tensor::to_doubles() const {
  std::vector<double> values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = as_double(i);
  return values;
}

Sizes Tensor::to_ints() const {
  Sizes values(size_);
  for (int64_t i = 0; i < size_; ++i) values[i] = as_int(i);
  return values;
}

std::string Tensor::to_bytes() const {
  const size_t width = bit_width(dtype_) / 8;
  if (size_ == 0) return "";
  if (width == 8 || dtype_ == DType::F32) return {static_cast<const char*>(data_.get()), size_ * width};
  const auto bits_of = [&](int64_t i) -> uint32_t {
    if (!is_float(dtype_)) return lanes<int64_t>()[i];
    const float value = lanes<float>()[i];
    if (dtype_ == DType::F16) return f16_bits(value);
    return std::isnan(value) ? 0x7fc0 : std::bit_cast<uint32_t>(value) >> 16;
  };
  std::string bytes(size_ * width, '\0');
  for (int64_t i = 0; i < size_; ++i) {
    const uint32_t bits = bits_of(i);
    std::memcpy(&bytes[i * width], &bits, width);
  }
  return bytes;
}

Tensor Tensor::reshaped(Sizes shape) const {
  Tensor tensor(dtype_, std::move(shape));
  ensure(tensor.size_ == size_, "a reshape keeps the number of elements");
  tensor.data_ = data_;
  return tensor;
}

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (data_ == other.data_) return true;
  return with_lane(dtype_, [&]<class T>(T) {
    return std::memcmp(data_.get(), other.data_.get(), size_ * sizeof(T)) == 0 ||
           std::ranges::equal(lanes<T>(), other.lanes<T>(), {}, identity_bits<T>, identity_bits<T>);
  });
}

uint64_t Tensor::hash() const {
  constexpr int64_t kSamples = 256;
  auto hash = static_cast<uint64_t>(dtype_);
  for (const int64_t size : shape_) hash = hash_combine(hash, size);
  with_lane(dtype_, [&]<class T>(T) {
    for (int64_t i = 0; i < size_; i += size_ / kSamples + 1) hash = hash_combine(hash, identity_bits(lanes<T>()[i]));
  });
  return hash;
}

std::string element_text(const Tensor& tensor, int64_t index) {
  const DType dtype = tensor.dtype();
  if (dtype == DType::Bool) return tensor.as_int(index) != 0 ? "true" : "false";
  if (dtype == DType::U64) return std::to_string(static_cast<uint64_t>(tensor.as_int(index)));
  if (is_int(dtype)) return std::to_string(tensor.as_int(index));
  const double value = tensor.as_double(index);
  if (std::isnan(value)) return "nan";
  if (dtype == DType::F64 || std::isinf(value)) return shortest_text(value);
  return dtype == DType::F32 ? shortest_text(static_cast<float>(value)) : narrow_float_text(dtype, value);
}

}  // namespace irvet
