#pragma once

#include <functional>
#include <string>

#include "families/onnx/onnx.h"
#include "passes/foreign/onnx_tools.h"

// How programs go to a target that works on ONNX, and come back.
namespace irvet {

/// The export, lifted again. Throws Unsupported.
Module spelled_in_onnx(const Module& program, const Spelling& spelling);

/// What a pass returned. Throws PassFailure if that breaks a rule that the IR cannot show.
Module lift_onnx_result(std::string bytes, OnnxDialect dialect, OnnxTools& tools, bool observes_types);

/// As `import_onnx`, with what only ONNX's own tools know: the operators that the runtime adds to the standard domain,
/// and the types of opaque results that the model does not state. They are asked for only if that is needed, and may
/// be null.
OnnxImport lift_onnx(std::string bytes, const std::string& folder, OnnxDialect dialect,
                     const std::function<OnnxTools*()>& tools, bool observes_types);

}  // namespace irvet
