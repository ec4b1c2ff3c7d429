#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "verifier/ir/module.h"

namespace irvet {

/// Whether to tell apart the operators that make an operand. There are so many that most any program then looks new.
enum class Feeders : uint8_t { Alike, ByName };

/// What a rewrite may depend on in these operators of a typed program: attributes, dtypes, ranks, kinds of size and of
/// operand, and other readers.
std::set<uint64_t> features_of(const Module& program, const std::set<const Binding*>& operators, Feeders feeders);

/// The same for a family's own program, from the steps that a pass has removed and those that it has made.
std::set<uint64_t> own_features(const Module& before, const Module& after);

}  // namespace irvet
