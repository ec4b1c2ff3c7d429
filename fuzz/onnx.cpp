// Any bytes are refused, or are a model that can be checked, printed and exported.
#include "families/onnx/onnx.h"

#include "fuzz/fuzz.h"
#include "verifier/text/text.h"

void irvet::fuzz(std::string_view bytes) {
  const OnnxImport lifted = import_onnx(std::string(bytes));
  to_text(lifted.module, {.max_elements = 8});
  if (lifted.error || check_well_formed(lifted.module)) return;
  const Inference typed = infer_types(lifted.module);
  if (!typed.error) export_onnx(typed.module, lifted.spelling);
}
