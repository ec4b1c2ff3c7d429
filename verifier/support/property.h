#pragma once

namespace irvet {

/// The names of the properties that irvet itself checks. They are text, since users add their own.
struct Property {
  static constexpr const char* kNoCrash = "no-crash";
  static constexpr const char* kTerminates = "terminates";
  static constexpr const char* kWellFormed = "well-formed";
  static constexpr const char* kWellTyped = "well-typed";
  static constexpr const char* kRuns = "runs";
  static constexpr const char* kSameInterface = "same-interface";
  static constexpr const char* kSameDtypes = "same-dtypes";
  static constexpr const char* kSameShapes = "same-shapes";
  static constexpr const char* kSameValues = "same-values";
  static constexpr const char* kSameSpecials = "same-specials";
  static constexpr const char* kSameEffects = "same-effects";
  static constexpr const char* kSameAliasing = "same-aliasing";
  static constexpr const char* kSameMutation = "same-mutation";
  static constexpr const char* kDeterministic = "deterministic";
  static constexpr const char* kIdempotent = "idempotent";
};

}  // namespace irvet
