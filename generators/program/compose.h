#pragma once

#include <optional>
#include <span>

#include "generators/generator.h"
#include "generators/program/draft.h"

namespace irvet {

/// Fills an empty draft with these patterns, or with random operators if there are none, and gives main's results. It
/// may be refused.
Vars compose(Draft& draft, const Recipe& recipe, std::span<const Pattern* const> patterns);

/// The typed program with these results, and with a name for every size. The draft is spent. Gives nothing if the
/// program is not valid as a whole.
std::optional<Module> finish(Draft& draft, Vars results);

/// The program with these named sizes made unknown. Gives nothing if a result's rank then is too.
std::optional<Module> hide_sizes(const Module& program, const std::set<std::string>& names);

}  // namespace irvet
