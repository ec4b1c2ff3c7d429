#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "verifier/tensor/tensor.h"

namespace irvet {

using Floats = std::vector<double>;
using Strings = std::vector<std::string>;

/// An attribute's value. Floats are f32 values, as in ONNX: Attrs and OpRegistry round those that they are given.
using Attr = std::variant<int64_t, double, std::string, Sizes, Floats, Strings, DType, Tensor>;

/// The alternatives of Attr, in its order.
enum class AttrKind : uint8_t { Int, Float, String, Ints, Floats, Strings, DType, Tensor };

inline AttrKind kind_of(const Attr& attr) { return static_cast<AttrKind>(attr.index()); }

/// Equality in which NaNs are alike, and 0 and -0 are not.
bool identical(const Attr& a, const Attr& b);

/// Rounds a Float or Floats attribute to f32.
void round_floats(Attr& attr);

/// The attributes that a binding states, sorted by name. Defaults are in the operator's record.
class Attrs {
 public:
  using Entry = std::pair<std::string, Attr>;

  Attrs() = default;
  Attrs(std::initializer_list<Entry> entries);

  const Attr* find(std::string_view name) const;
  void set(std::string_view name, Attr value);
  void erase(std::string_view name);

  bool empty() const { return entries_.empty(); }
  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }

 private:
  std::vector<Entry> entries_;
};

}  // namespace irvet
