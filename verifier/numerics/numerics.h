#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace irvet {

/// How far a pass may move float results, from the strictest to the loosest.
enum class Numerics : uint8_t {
  Exact,     ///< Not at all.
  Rounding,  ///< As far as rounding in the program's own dtypes could.
  F16,       ///< As far as running the program in f16 could.
  BF16,      ///< As far as running it in bf16 could.
  Int8,      ///< As far as symmetric per-tensor int8 operands of MatMul, Gemm and Conv could.
};

/// `exact`, `rounding`, `f16`, `bf16` or `int8`.
std::string_view to_text(Numerics numerics);
std::optional<Numerics> parse_numerics(std::string_view name);

}  // namespace irvet
