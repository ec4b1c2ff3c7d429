#pragma once

#include <optional>

#include "verifier/support/error.h"
#include "verifier/tensor/tensor.h"

namespace irvet {

/// What a bounded run knows of a whole array from the way it was made. The defaults claim nothing.
struct Lineage {
  /// Nothing has been rounded yet, so steps such as Floor, Less and ArgMax can settle ties.
  bool exact = false;
  /// The zeros come from inputs or constants, so every correct run agrees on their signs.
  bool signed_zeros = false;
  /// It went through 16-bit floats or a quantizer, so even a wide bound says something.
  bool coarse = false;

  /// The lineage of an array that is made of both.
  Lineage operator&(Lineage other) const {
    return {exact && other.exact, signed_zeros && other.signed_zeros, coarse || other.coarse};
  }
};

/// A tensor as kernels see it, in either mode of evaluation.
///
/// In a concrete run `mid` is the value itself and there is no radius. In a bounded run a float's `mid` is f64,
/// and `radius` (f64, same shape) says how far a correct run may stray from each element. A missing radius is 0
/// everywhere, and an infinite one marks an element that is undecided.
struct Array {
  DType dtype = DType::F32;
  Tensor mid;
  std::optional<Tensor> radius;
  Lineage lineage;

  const Sizes& shape() const { return mid.shape(); }
  int64_t rank() const { return mid.rank(); }
  int64_t size() const { return mid.size(); }
};

/// Rounding or unspecified behaviour leaves open something that steers the run: a shape, an index or a branch.
class Undecided : public Error {
  using Error::Error;
};

/// The value itself, in the array's dtype, for use as indices, sizes or a condition. Throws Undecided if an integer
/// or bool element is undecided. Floats are rounded to their dtype.
Tensor decided_value(const Array& array);

}  // namespace irvet
