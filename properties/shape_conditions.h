#pragma once

#include <functional>
#include <optional>
#include <string>

#include "properties/contract.h"

// Conditions on shapes and dtypes, for contracts.
namespace irvet {

/// What some dims of one operand must satisfy, wherever an operator is applied.
struct DimClaim {
  std::string op;
  size_t operand = 0;
  /// A negative axis counts from the end. An operand that lacks one of them breaks the claim.
  Sizes axes;
  /// Is given the dims of those axes.
  std::function<Cond(const Shape&)> holds;
};

/// The claim holds at all sizes at which the program is valid. The solver decides it, and a dim that is known only at
/// run time leaves it inconclusive. As a need, it makes the generator draw multiples of a size if that would meet it.
///
///     every_dims("square-kernels", {"Conv", 1, {-2, -1}, [](const Shape& kernel) { return kernel[0] == kernel[1]; }})
Condition every_dims(std::string name, const DimClaim& claim);

/// Such as `dim_divides_by("Conv", 0, 1, 4)`: every Conv's channels divide by 4.
Condition dim_divides_by(const std::string& op, size_t operand, int64_t axis, int64_t divisor);

/// No tensor has this dtype. Its name is such as `no-f64`.
Condition no_dtype(DType dtype);

/// Why some of these conditions could hold together only for want of anything that they speak of: no program that
/// meets them all could apply an operator that one of them is about, unless to an empty tensor.
std::optional<std::string> find_contradiction(const Conditions& conditions);

}  // namespace irvet
