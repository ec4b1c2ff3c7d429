#pragma once

#include <cstdint>
#include <optional>
#include <set>

#include "families/spelling.h"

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

/// What a family can express, and in which ways.
struct Language {
  std::set<Feature> lacks;
  DTypeSet dtypes = kAnyDType;
  /// Its tensor operators, unless it has all of the standard ones.
  std::optional<Strings> operators;
  Spellings spellings;
};

}  // namespace irvet
