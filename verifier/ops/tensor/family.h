#pragma once

// All that a file of records needs.
#include "verifier/ops/tensor/families.h"
#include "verifier/ops/tensor/kernels.h"
#include "verifier/ops/tensor/proposals.h"
#include "verifier/ops/tensor/rules.h"
#include "verifier/ops/tensor/specs.h"
