#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "verifier/ir/module.h"

namespace irvet {

/// The parts of the language beyond straight-line tensor operators on static shapes.
enum class Feature : uint8_t {
  NamedSizes,
  UnknownDims,  ///< In inputs, or from operators and loops whose shapes depend on values.
  Defaults,     ///< Parameters with a default.
  DeadCode,
  Tuples,
  Lets,
  Ifs,
  Loops,
  Calls,      ///< Of the module's other functions.
  Closures,   ///< Function values: lambda, closure and apply.
  Recursion,  ///< With Calls or Closures.
  DataTypes,
  Effects,
};

/// What generated programs must keep to. A contract's needs and a target's limits compile to this.
struct Constraints {
  std::set<Feature> forbidden;
  /// Of every tensor in the program. Operands that steer, and conditions, are i64 and bool regardless.
  DTypeSet dtypes = kAnyDType;
  std::set<std::string, std::less<>> forbidden_ops;
  /// Operators with a dtype of their subject that the target cannot run. They are made rarely.
  std::set<std::pair<std::string, DType>> unwanted_kernels;
  /// Every new size is a multiple of this.
  int64_t size_multiple = 1;
  /// Conditions that the fields above cannot say, on the typed program. It is drawn again until they hold.
  std::vector<std::function<bool(const Module&)>> filters;

  /// Also keeps to the other's.
  void merge(const Constraints& other);
};

/// What ONNX can express.
Constraints onnx_constraints();

}  // namespace irvet
