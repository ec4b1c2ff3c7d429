#pragma once

#include "passes/pass.h"

namespace irvet {

/// Every built-in pass, in its default configuration.
const Passes& builtin_passes();

/// The built-in optimizer: the passes that keep the interface and round at most, in a good order.
Passes default_pipeline();

// Each is in the file of its name. docs/passes.md says what they do.
PassPtr cse_pass();
PassPtr dce_pass();
PassPtr fold_batchnorm_pass();
PassPtr fold_constants_pass();
PassPtr from_anf_pass();
PassPtr fuse_ops_pass();
PassPtr fuse_pad_pass();
PassPtr inline_pass();
PassPtr lift_lambdas_pass();
PassPtr lower_loops_pass();
PassPtr quantize_pass();
PassPtr to_anf_pass();

}  // namespace irvet
