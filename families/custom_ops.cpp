#include "families/custom_ops.h"

#include "verifier/check/check.h"
#include "verifier/composites/composite.h"

namespace irvet {

Module as_runtimes_know_it(const Module& program) {
  if (!has_custom_op(program) || check_well_formed(program)) return program;
  const Inference typed = infer_types(program);
  if (typed.error) return program;
  const Module expanded = expand_custom_ops(typed.module);
  return expanded.is_copy_of(typed.module) ? program : expanded.with_source(nullptr);
}

}  // namespace irvet
