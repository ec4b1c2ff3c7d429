#pragma once

#include <string>

#include "verifier/onnx/onnx.h"

// How programs go to a target that works on ONNX, and come back.
namespace irvet {

/// The export, lifted again. Throws Unsupported.
Module spelled_in_onnx(const Module& program, const Spelling& spelling);

/// What a pass returned. Throws PassFailure if that breaks a rule that the IR cannot show.
Module lift_onnx_result(std::string bytes, OnnxDialect dialect);

}  // namespace irvet
