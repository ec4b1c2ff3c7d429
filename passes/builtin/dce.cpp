#include "passes/builtin/common.h"

namespace irvet {

PassPtr dce_pass() {
  PassInfo info{.name = "dce",
                .summary = "Remove bindings that nothing reads, and functions that main cannot reach",
                .contract = {.ensures = conditions({"no-dead-code"}),
                             .preserves = named_conditions_except({"no-dead-code"}),
                             .numerics = Numerics::Exact,
                             .idempotent = true},
                .opt_level = 1};
  return module_pass(std::move(info), [](const Module& module, PassContext&) { return without_dead_code(module); });
}

}  // namespace irvet
