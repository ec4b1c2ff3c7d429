#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "passes/pass.h"

namespace irvet {

/// When an f32 operator runs in the low dtype.
enum class Narrowing : uint8_t {
  Always,
  Follow,  ///< When each of its f32 operands is low already, a parameter or a constant.
  Never,
};
using NarrowingLists = std::map<std::string, Narrowing, std::less<>>;

/// Contractions always; reductions, norms and functions that grow or lose digits never; the other standard ones follow.
NarrowingLists default_narrowing_lists();

/// What happens at an operator that no list has. Unless it is an error, the operator follows.
enum class MissingOps : uint8_t { Error, Warn, Ignore };

/// The context's settings `to-mixed-precision.*` override all of these but `low`.
struct MixedPrecisionOptions {
  /// f16 or bf16.
  DType low = DType::F16;
  NarrowingLists lists = default_narrowing_lists();
  /// Whether operators of the always list take rounded operands but sum in f32.
  bool accumulate_in_f32 = false;
  MissingOps missing_ops = MissingOps::Warn;
  /// Without this, a result of main that was computed in the low dtype stays in it.
  bool keep_output_dtype = true;
};

/// `to-mixed-precision` for f16, or `to-mixed-precision-bf16`. Throws InputError for any other dtype.
///
/// Only tensor operators change. Whatever crosses into a branch's result, a carried value, a call, a tuple, a
/// constructor or `debug` keeps its dtype, so no type but those of operators' results has to follow.
PassPtr to_mixed_precision_pass(MixedPrecisionOptions options = {});

}  // namespace irvet
