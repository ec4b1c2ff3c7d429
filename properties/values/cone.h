#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "verifier/ir/module.h"

namespace irvet {

struct Located {
  const Function* function = nullptr;
  const Binding* binding = nullptr;
};

/// The bindings that these variables of a function depend on, in the order in which they are written: also those in
/// their blocks, and in the functions that they call.
std::vector<Located> cone_of(const Module& program, const Function& function, const Vars& vars);

/// For each of main's results, whether it depends on such a binding.
std::vector<bool> results_behind(const Module& program, const std::function<bool(const Located&)>& is_wanted);

}  // namespace irvet
