#include "verifier/numerics/numerics.h"

#include <algorithm>
#include <array>

namespace irvet {
namespace {

constexpr std::array<std::string_view, 5> kNames{"exact", "rounding", "f16", "bf16", "int8"};

}  // namespace

std::string_view to_text(Numerics numerics) { return kNames[static_cast<size_t>(numerics)]; }

std::optional<Numerics> parse_numerics(std::string_view name) {
  const auto* found = std::ranges::find(kNames, name);
  if (found == kNames.end()) return std::nullopt;
  return static_cast<Numerics>(found - kNames.begin());
}

}  // namespace irvet
