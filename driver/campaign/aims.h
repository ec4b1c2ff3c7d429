#pragma once

#include <map>
#include <string>
#include <string_view>

#include "verifier/ir/attrs.h"

// What surveys have shown of the targets' passes, so that a campaign need not spend its first minute learning it again.
namespace irvet {

struct Aim {
  /// The share of all patterns on which the pass fires.
  double unaimed_rate = 0;
  /// The names of those on which it fires best. None if it fires on much of anything.
  Strings patterns;
};

/// By the pass's full name.
using Aims = std::map<std::string, Aim>;

/// Those in each family's folder `aims`.
const Aims& standard_aims();

/// A line for each pass: its name, its rate and its patterns.
std::string to_text(const Aims& aims);

}  // namespace irvet
