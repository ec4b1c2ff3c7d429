#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "verifier/check/check.h"
#include "verifier/solver/smt.h"

namespace irvet {

/// The program with a name of its own for each unknown dim of main's parameters, since those are independent sizes.
/// The name depends only on the position, so the two programs of a pair agree on it. Not yet typed.
Module name_unknown_sizes(const Module& module);

enum class ShapeVerdict : uint8_t {
  Proved,         ///< For all sizes at which the original is valid.
  Refuted,        ///< Replayed through the type rules at the sizes given.
  DataDependent,  ///< Nothing was refuted, but some rank, dim or constraint is known only at run time.
  Unknown,        ///< The solver gave up.
};

struct ShapeAnswer {
  ShapeVerdict verdict = ShapeVerdict::Proved;
  /// The smallest sizes that refute it, under the names of `name_unknown_sizes`. With DataDependent they are empty,
  /// or are sizes that may refute it, which only a run can tell.
  SizeMap sizes;
  /// For a report: the sizes, and the broken constraint's label or both shapes. Or why it is not known.
  std::string detail;
  /// The broken constraint's label, if that is the refutation.
  std::string label;
  /// By position: what the parameters that are branch conditions or trip counts must hold for the refutation.
  std::map<size_t, int64_t> steering;
};

/// Whether, wherever `before` is valid, `after` is valid too and its results have the same dims. Both are well-typed,
/// have as many results, and have had their unknown sizes named. An opaque node is taken to be valid, and to have the
/// types that it states.
ShapeAnswer same_shapes(const Inference& before, const Inference& after, const SolverOptions& options = {});

/// A few sizes at which `before` is valid and at which a dim or constraint of either program changes its behaviour,
/// small enough to run. The programs are as for `same_shapes`.
std::vector<SizeMap> boundary_sizes(const Inference& before, const Inference& after);

}  // namespace irvet
