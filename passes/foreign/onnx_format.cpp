#include "passes/foreign/onnx_format.h"

#include "passes/pass.h"

namespace irvet {

Module spelled_in_onnx(const Module& program, const Spelling& spelling) {
  const OnnxImport lifted = import_onnx(export_onnx(program, spelling));
  if (lifted.error) throw InternalError("irvet's own export is invalid: {}", to_text(*lifted.error));
  return checked(lifted.module);
}

Module lift_onnx_result(std::string bytes, OnnxDialect dialect) {
  OnnxImport lifted;
  try {
    // ONNX looks for the external data of a model in memory in the current folder.
    lifted = import_onnx(std::move(bytes), ".", dialect);
  } catch (const InputError& error) {
    throw PassFailure("well-formed", fmt::format("its result is {}", error.what()), "onnx.model");
  }
  if (!lifted.error) return lifted.module;
  PassFailure failure("well-formed", to_text(*lifted.error), lifted.error->label);
  failure.output = lifted.module.shared_source();
  throw PassFailure(std::move(failure));
}

}  // namespace irvet
