#include "verifier/tensor/tensor.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <mutex>
#include <new>
#include <type_traits>
#include <utility>

#include "verifier/support/hash.h"
#include "verifier/support/mapped_file.h"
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

/// Has no branch, so that a loop over it is vectorised.
float f16_value(uint16_t bits) {
  const uint32_t magnitude = bits & 0x7fffU;
  const float subnormal = static_cast<float>(static_cast<int32_t>(magnitude)) * 0x1p-24F;
  const uint32_t normal = (magnitude << 13) + (magnitude >= 0x7c00 ? 224U << 23 : 112U << 23);
  const uint32_t wide = magnitude < 0x400 ? std::bit_cast<uint32_t>(subnormal) : normal;
  return std::bit_cast<float>(wide | (bits & 0x8000U) << 16);
}

/// Calls `visit` with a zero of the type that a stored element is read as, and what makes a lane of one.
template <class Visit>
decltype(auto) with_stored_element(DType dtype, const Visit& visit) {
  const auto to_int = [](auto element) { return static_cast<int64_t>(element); };
  switch (dtype) {
    case DType::Bool:
      return visit(uint8_t{}, [](uint8_t element) -> int64_t { return element != 0 ? 1 : 0; });
    case DType::I8:
      return visit(int8_t{}, to_int);
    case DType::I16:
      return visit(int16_t{}, to_int);
    case DType::I32:
      return visit(int32_t{}, to_int);
    case DType::U8:
      return visit(uint8_t{}, to_int);
    case DType::U16:
      return visit(uint16_t{}, to_int);
    case DType::U32:
      return visit(uint32_t{}, to_int);
    case DType::F16:
      return visit(uint16_t{}, [](uint16_t bits) { return f16_value(bits); });
    case DType::BF16:
      return visit(uint16_t{}, [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    case DType::F32:
      return visit(float{}, [](float element) { return element; });
    case DType::F64:
      return visit(double{}, [](double element) { return element; });
    case DType::I64:
    case DType::U64:
      return visit(int64_t{}, to_int);
    default:
      if (is_int(dtype)) return visit(uint8_t{}, [dtype](uint8_t bits) { return wrap_to(dtype, bits); });
      return visit(uint8_t{}, [dtype](uint8_t bits) { return packed_float_value(dtype, bits); });
  }
}

/// Stored elements need not be aligned.
template <class Element>
Element element_at(std::string_view bytes, size_t index) {
  Element element;
  std::memcpy(&element, bytes.data() + index * sizeof(Element), sizeof(Element));
  return element;
}

/// Gives the end of the lanes that it wrote.
void* widen_into(void* lanes, DType dtype, std::string_view bytes) {
  return with_stored_element(dtype, [&]<class Element>(Element zero, const auto& to_lane) -> void* {
    auto* out = static_cast<decltype(to_lane(zero))*>(lanes);
    const size_t count = bytes.size() / sizeof(Element);
    for (size_t i = 0; i < count; ++i) out[i] = to_lane(element_at<Element>(bytes, i));
    return out + count;
  });
}

template <class T>
T stored_lane(DType dtype, std::string_view bytes, int64_t index) {
  return with_stored_element(dtype, [&]<class Element>(Element, const auto& to_lane) {
    return static_cast<T>(to_lane(element_at<Element>(bytes, index)));
  });
}

void require_fit(DType dtype, const Sizes& shape, size_t bytes) {
  const size_t width = bit_width(dtype) / 8;
  if (bytes % width != 0 || static_cast<int64_t>(bytes / width) != element_count(shape))
    throw InputError("{} bytes of data do not fit a tensor of {}{}", bytes, to_text(dtype), to_text(shape));
}

/// Fewer are widened at once, which spares small programs all cost.
constexpr size_t kLeastStoredBytes = 4096;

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

uint64_t digest_of(std::string_view bytes) {
  uint64_t digest = 0;
  for_each_piece(bytes,
                 [&](std::string_view piece) { digest = hash_combine(digest, std::hash<std::string_view>()(piece)); });
  return digest;
}

uint64_t element_identity(const Tensor& tensor, int64_t index) {
  return is_float(tensor.dtype()) ? identity_bits(tensor.as_double(index)) : identity_bits(tensor.as_int(index));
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

struct Tensor::Stored {
  explicit Stored(Bytes elements) : bytes(std::move(elements)) {}

  Bytes bytes;
  // Each is made when it is first asked for, since it takes the pages of a mapped file into memory.
  mutable std::once_flag has_digest;
  mutable uint64_t digest = 0;
  mutable std::once_flag has_samples;
  mutable std::vector<uint64_t> samples;
};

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
  require_fit(dtype, shape, bytes.size());
  Tensor tensor = uninitialized(dtype, std::move(shape));
  void* next = tensor.data_.get();
  for_each_piece(bytes, [&](std::string_view piece) { next = widen_into(next, dtype, piece); });
  return tensor;
}

Tensor Tensor::constant(DType dtype, Sizes shape, std::string_view bytes) {
  if (bytes.size() < kLeastStoredBytes) return from_bytes(dtype, std::move(shape), bytes);
  return stored(dtype, std::move(shape), std::string(bytes));
}

Tensor Tensor::stored(DType dtype, Sizes shape, const Bytes& bytes) {
  if (bytes.size() < kLeastStoredBytes) return from_bytes(dtype, std::move(shape), bytes);
  require_fit(dtype, shape, bytes.size());
  Tensor tensor(dtype, std::move(shape));
  tensor.stored_ = std::make_shared<const Stored>(bytes);
  return tensor;
}

Tensor Tensor::widened() const {
  Tensor tensor = *this;
  tensor.stored_ = nullptr;
  if (data_ || !stored_) return tensor;
  const std::string_view bytes = stored_->bytes;
  const size_t width = bit_width(dtype_) / 8;
  if ((width != 8 && dtype_ != DType::F32) || reinterpret_cast<uintptr_t>(bytes.data()) % width != 0)
    return from_bytes(dtype_, shape_, bytes);
  // The elements are lanes as they lie.
  tensor.data_ = {const_cast<char*>(bytes.data()), [stored = stored_](void* /*lanes*/) { drop_pages(stored->bytes); }};
  return tensor;
}

Tensor Tensor::list(const Sizes& values) { return from_ints(DType::I64, {std::ssize(values)}, values); }

double Tensor::as_double(int64_t index) const {
  if (!data_) [[unlikely]] {
    return is_float(dtype_) ? stored_lane<double>(dtype_, stored_->bytes, index) : int_value(dtype_, as_int(index));
  }
  if (lane_of(dtype_) == Lane::Float) return lanes<float>()[index];
  if (lane_of(dtype_) == Lane::Double) return lanes<double>()[index];
  return int_value(dtype_, lanes<int64_t>()[index]);
}

int64_t Tensor::as_int(int64_t index) const {
  if (is_float(dtype_)) return saturate_to(DType::I64, as_double(index));
  return data_ ? lanes<int64_t>()[index] : stored_lane<int64_t>(dtype_, stored_->bytes, index);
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
  if (stored_) {
    std::string copy;
    copy.reserve(stored_->bytes.size());
    for_each_piece(stored_->bytes, [&](std::string_view piece) { copy += piece; });
    return copy;
  }
  if (width == 8 || dtype_ == DType::F32) return {static_cast<const char*>(data_.get()), size_ * width};
  const auto bits_of = [&](int64_t i) -> uint32_t {
    if (kPackedInts.contains(dtype_)) return lanes<int64_t>()[i] & ((1 << value_bits(dtype_)) - 1);
    if (!is_float(dtype_)) return lanes<int64_t>()[i];
    const float value = lanes<float>()[i];
    if (width == 1) return packed_float_bits(dtype_, value);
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

Bytes Tensor::bytes() const { return stored_ ? stored_->bytes : to_bytes(); }

Tensor Tensor::reshaped(Sizes shape) const {
  Tensor tensor(dtype_, std::move(shape));
  ensure(tensor.size_ == size_, "a reshape keeps the number of elements");
  tensor.data_ = data_;
  tensor.stored_ = stored_;
  return tensor;
}

bool Tensor::operator==(const Tensor& other) const {
  if (dtype_ != other.dtype_ || shape_ != other.shape_) return false;
  if (stored_ || other.stored_) {
    if (bytes() == other.bytes()) return true;
    for (int64_t i = 0; i < size_; ++i) {
      if (element_identity(*this, i) != element_identity(other, i)) return false;
    }
    return true;
  }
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
  if (!stored_) {
    with_lane(dtype_, [&]<class T>(T) {
      for (int64_t i = 0; i < size_; i += size_ / kSamples + 1) hash = hash_combine(hash, identity_bits(lanes<T>()[i]));
    });
    return hash;
  }
  std::call_once(stored_->has_samples, [&] {
    for (int64_t i = 0; i < size_; i += size_ / kSamples + 1) stored_->samples.push_back(element_identity(*this, i));
    drop_pages(stored_->bytes);
  });
  for (const uint64_t sample : stored_->samples) hash = hash_combine(hash, sample);
  return hash;
}

uint64_t Tensor::digest() const {
  if (stored_) std::call_once(stored_->has_digest, [&] { stored_->digest = digest_of(stored_->bytes); });
  const size_t width = bit_width(dtype_) / 8;
  uint64_t digest = stored_ ? stored_->digest
                    : width == 8 || dtype_ == DType::F32
                        ? digest_of({static_cast<const char*>(data_.get()), size_ * width})
                        : digest_of(to_bytes());
  for (const int64_t size : shape_) digest = hash_combine(digest, size);
  return hash_combine(digest, static_cast<uint64_t>(dtype_));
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
