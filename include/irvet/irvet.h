#pragma once

// What a project with passes of its own needs. docs/cpp.md is the guide.

#include "driver/cli.h"
#include "driver/test_pass.h"
#include "passes/context.h"
#include "properties/shape_conditions.h"
#include "verifier/eval/evaluate.h"
#include "verifier/ir/rewrite.h"
#include "verifier/ops/checks.h"
#include "verifier/ops/kernel_call.h"
#include "verifier/text/text.h"
