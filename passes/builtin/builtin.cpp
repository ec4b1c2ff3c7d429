#include "passes/builtin/builtin.h"

namespace irvet {

const Passes& builtin_passes() {
  static const Passes passes{cse_pass(), dce_pass(), fold_constants_pass()};
  return passes;
}

Passes default_pipeline() { return {fold_constants_pass(), cse_pass(), dce_pass()}; }

}  // namespace irvet
