#pragma once

#include <cstdint>
#include <set>
#include <string_view>
#include <vector>

#include "generators/case.h"

// What a case may have that real models seldom do. A bug that needs one of these matters less.
namespace irvet {

enum class Oddity : uint8_t { EmptyTensor, SpecialValue, RareDType, OldEdition };

/// Such as `an empty tensor`.
std::string_view to_text(Oddity oddity);

/// Those of a case that is written in a family with these editions, which may be null. A special value is an
/// infinity, a NaN, a zero with a sign, or a number far from 1.
std::set<Oddity> oddities_of(const Case& test_case, const Editions* editions);

/// Valid cases that run, and that are like this one but may lack the oddity.
std::vector<Case> cases_without(Oddity oddity, const Case& test_case, const Editions* editions);

}  // namespace irvet
