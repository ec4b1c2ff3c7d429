#pragma once

#include "verifier/numerics/arithmetic.h"

// Element-wise primitives of a bounded run that give integers or bools. The values are those of a concrete run; a
// radius is 0, infinite, or a fraction of a quantizer's step.
namespace irvet {

Array bounded_integers(Unary function, const Array& x);
Array bounded_integers(Binary function, const Array& a, const Array& b);
Array bounded_integers(Comparison comparison, const Array& a, const Array& b);
Array bounded_integer_cast(const Array& x, DType to);

}  // namespace irvet
