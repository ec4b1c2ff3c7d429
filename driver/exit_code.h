#pragma once

#include <cstdint>

#include "properties/verdict.h"

namespace irvet {

enum class ExitCode : uint8_t { Held = 0, Violated = 1, BadInput = 2, Undecided = 3, ToolFailed = 4 };

inline ExitCode exit_code(Verdict verdict) {
  if (verdict == Verdict::Violated) return ExitCode::Violated;
  if (verdict == Verdict::ToolError) return ExitCode::ToolFailed;
  return verdict <= Verdict::Tested ? ExitCode::Held : ExitCode::Undecided;
}

}  // namespace irvet
