#pragma once

#include <cstddef>
#include <cstdint>

#include "verifier/support/error.h"

// What keeps any input from exhausting the stack, the memory or the time. docs/limits.md states them all.
namespace irvet {

/// A program is too large for irvet. A user's own is refused, and a pass's result is skipped.
class PastLimit : public Unsupported {
  using Unsupported::Unsupported;
};

/// Protobuf reads no more.
inline constexpr size_t kMaxFileBytes = (size_t{1} << 31) - 1;
/// A larger model is checked and loaded by its format's tools without its weights, of which they make several copies.
inline constexpr size_t kMaxLoadedBytes = size_t{256} << 20;
/// As NumPy's.
inline constexpr size_t kMaxTensorRank = 64;
/// Of blocks and calls together, of types, and of brackets.
inline constexpr int kMaxNesting = 500;
/// The types inside a tuple's or a function's type, at any depth.
inline constexpr size_t kMaxTypeParts = 100'000;
/// Each loop types its body again, and each call takes on its callee's conditions, so the steps can multiply.
inline constexpr int64_t kMaxTypingSteps = 5'000'000;
/// The statements that one use of a composite operator runs, with its loops and the composites that it uses.
inline constexpr int64_t kMaxCompositeSteps = 2'000'000;
/// Of composites that use composites.
inline constexpr int kMaxCompositeNesting = 20;
/// Each call of an ONNX function with other types or attributes makes one.
inline constexpr size_t kMaxFunctionInstances = 20'000;

}  // namespace irvet
