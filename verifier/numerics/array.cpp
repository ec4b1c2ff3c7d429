#include "verifier/numerics/array.h"

#include <algorithm>

namespace irvet {

Tensor decided_value(const Array& array) {
  if (is_float(array.dtype)) {
    if (array.mid.dtype() == array.dtype) return array.mid;
    return Tensor::from_doubles(array.dtype, array.shape(), array.mid.lanes<double>());
  }
  if (array.radius && std::ranges::any_of(array.radius->lanes<double>(), [](double radius) { return radius != 0; })) {
    throw Undecided("a size, an index or a condition depends on rounding or on unspecified behaviour");
  }
  return array.mid;
}

}  // namespace irvet
