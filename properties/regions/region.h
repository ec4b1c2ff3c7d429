#pragma once

#include <optional>
#include <string>
#include <vector>

#include "verifier/eval/value.h"

// What irvet tells of a model's parts. All names are the original's.
namespace irvet {

/// The operators between values that both programs have, where the result computes something else.
struct FailingRegion {
  /// In order. The last value is the one that differs.
  Strings nodes;
  Strings values;
  Strings operators;
  /// The constants that it reads, and the result lacks.
  Strings weights;
  /// Its worst element, and what it does to the model's results.
  std::string detail;
  /// The region of each program as a program of its own, and the inputs on which the two differ.
  Module before;
  Module after;
  Inputs inputs;
};

/// Of a region that the two programs compute differently, from the same operands.
struct RegionError {
  /// The value in which it ends, and that value's operator.
  std::string value;
  std::string op;
  /// Root mean squares over its decided elements, as shares of the value's own.
  double error = 0;
  double bound = 0;
  bool fails = false;
  /// The result has an infinity or a NaN where the original has a number.
  bool overflows = false;
};

/// How far one result is from the original's, in plain runs of the two programs.
struct Drift {
  std::string result;
  double largest = 0;
  /// The root mean square of the differences, as a share of the result's own.
  double relative = 0;
};

/// Of one set of inputs.
struct Measurements {
  std::vector<Drift> drift;
  /// In the original's order.
  std::vector<RegionError> regions;
};

}  // namespace irvet
