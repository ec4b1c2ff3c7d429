#include "passes/foreign/onnx_format.h"

#include "passes/pass.h"
#include "verifier/ir/analysis.h"
#include "verifier/support/property.h"

namespace irvet {
namespace {

bool has_untyped_result(const Module& program) {
  const Function& main = program.main();
  const std::vector<int> uses = count_uses(main);
  bool found = false;
  for_each_binding(main.body, [&](const Binding& binding) {
    for (const Var result : binding.kind() == OpKind::Opaque ? binding.results : Vars()) {
      const Type& type = main.type(result);
      found |= uses[result.id] > 0 && (type.is_tensor() ? !type.has_rank() : type.is_none() || type.name().empty());
    }
  });
  return found;
}

}  // namespace

Module spelled_in_onnx(const Module& program, const Spelling& spelling) {
  const OnnxImport lifted =
      import_onnx(export_onnx(program, spelling), {},
                  has_op(program, OpKind::Opaque) ? OnnxDialect::Extended : OnnxDialect::Standard);
  if (lifted.error) throw InternalError("irvet's own export is invalid: {}", to_text(*lifted.error));
  return checked(lifted.module);
}

OnnxImport lift_onnx(std::string bytes, const std::string& folder, OnnxDialect dialect,
                     const std::function<OnnxTools*()>& tools, bool observes_types) {
  OnnxImport lifted = import_onnx(std::move(bytes), folder, dialect);
  const std::shared_ptr<const Source> source = lifted.module.shared_source();
  if (lifted.error && lifted.error->label == "onnx.opset" && tools() != nullptr &&
      tools()->needs_runtimes_operators(lifted.module))
    lifted = import_onnx(source->bytes, {}, dialect = OnnxDialect::Extended);
  if (!observes_types || lifted.error || !has_untyped_result(lifted.module) || tools() == nullptr) return lifted;
  OnnxImport typed = import_onnx(source->bytes, {}, dialect, tools()->observed_types(lifted.module));
  // An observed type is nobody's claim, so it must not make the model invalid.
  const bool is_valid = !typed.error && !check_well_formed(typed.module) && !infer_types(typed.module).error;
  return is_valid ? typed : lifted;
}

Module lift_onnx_result(std::string bytes, OnnxDialect dialect, OnnxTools& tools, bool observes_types) {
  OnnxImport lifted;
  try {
    // ONNX looks for the external data of a model in memory in the current folder.
    lifted = lift_onnx(std::move(bytes), ".", dialect, [&] { return &tools; }, observes_types);
  } catch (const InputError& error) {
    throw PassFailure(Property::kWellFormed, fmt::format("its result is {}", error.what()), "onnx.model");
  }
  if (!lifted.error) return lifted.module;
  PassFailure failure(Property::kWellFormed, to_text(*lifted.error), lifted.error->label);
  failure.output = lifted.module.shared_source();
  throw PassFailure(std::move(failure));
}

}  // namespace irvet
