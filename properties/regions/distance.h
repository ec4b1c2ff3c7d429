#pragma once

#include <array>
#include <cstdint>

#include "verifier/numerics/array.h"
#include "verifier/numerics/numerics.h"

// How far apart values are. Each difference is a share of its element's size plus its tensor's typical size, so that
// neither a masked element nor one near zero outweighs the rest.
namespace irvet {

/// How far apart counterparts may be. Unrelated values are about 0.6 apart.
inline constexpr double kNear = 0.3;

/// A few elements of a tensor, at places that depend on their number alone.
struct Fingerprint {
  explicit Fingerprint(const Tensor& tensor);

  std::array<double, 64> elements{};
  /// The median magnitude of those that are finite and not 0.
  double typical = 0;
};

/// Root mean squares. The tensors have as many elements.
double distance_between(const Fingerprint& a, const Fingerprint& b);
double distance_between(const Tensor& a, const Tensor& b);

/// How a tensor lies in the bounds of a value with as many elements.
struct Fit {
  /// Root mean squares over the elements whose radius is finite.
  double error = 0;
  double bound = 0;
  double worst_radii = 0;
  int64_t worst_element = 0;
  /// Whether most elements have a finite radius, and the others are close.
  bool is_bounded = false;
  /// Whether, besides, the bounds or else the error itself are narrow.
  bool is_telling = false;
  /// It has an infinity or a NaN where the value is a number.
  bool overflows = false;

  /// Whether a correct run could have given the tensor, by bounds that would have shown a fault.
  bool holds() const;
};
Fit fit_of(const Array& bounds, const Tensor& tensor, Numerics budget);

}  // namespace irvet
