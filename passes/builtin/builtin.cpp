#include "passes/builtin/builtin.h"

#include "passes/builtin/simplify.h"
#include "passes/builtin/to_mixed_precision.h"

namespace irvet {

const Passes& builtin_passes() {
  static const Passes passes{
      cse_pass(),
      dce_pass(),
      fold_batchnorm_pass(),
      fold_constants_pass(),
      from_anf_pass(),
      fuse_ops_pass(),
      fuse_pad_pass(),
      inline_pass(),
      lift_lambdas_pass(),
      lower_loops_pass(),
      quantize_pass(),
      simplify_pass(),
      to_anf_pass(),
      to_mixed_precision_pass(),
      to_mixed_precision_pass({.low = DType::BF16}),
  };
  return passes;
}

Passes default_pipeline() {
  return {to_anf_pass(), inline_pass(), fold_constants_pass(), simplify_pass(), fuse_pad_pass(), fold_batchnorm_pass(),
          cse_pass(),    dce_pass()};
}

}  // namespace irvet
