#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "driver/catalog.h"

namespace irvet {

struct CodeReached {
  std::vector<uint64_t> branches;
  /// Those that the code which ran mentions.
  std::vector<double> numbers;
};

/// Runs each pass that is written in Python once more on the program, as that was spelled for it, and watches its
/// code. The call that is judged is never watched. python/irvet/worker/coverage.py is the other side.
CodeReached code_reached(Catalog& catalog, const Strings& pipeline, const Module& spelled);

}  // namespace irvet
