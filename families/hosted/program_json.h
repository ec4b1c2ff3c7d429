#pragma once

#include <string>
#include <string_view>

#include "families/spelling.h"
#include "verifier/ir/module.h"

namespace irvet {

/// A valid, typed program as a hosted family's `lower` gets it. docs/families.md has the format. Throws Unsupported for
/// what that cannot say.
std::string program_json(const Module& program, const Spelling& spelling);

std::string hex_of(std::string_view bytes);

}  // namespace irvet
