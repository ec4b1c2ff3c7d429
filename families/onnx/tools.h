#pragma once

#include <string>
#include <vector>

#include "families/onnx/onnx.h"
#include "families/runtime.h"

namespace irvet {

class Link;

/// The checker and the inference of `onnx` and the loader of ONNX Runtime, as far as a worker has them.
class OnnxTools : public FormatTools {
 public:
  explicit OnnxTools(Link& worker) : worker_(worker) {}

  std::vector<Refusal> refusals(const Module& program) override;
  NamedTypes inferred_types(const Module& program) override;
  bool rejects_types(const Module& program) override;

  /// Whether the checker accepts the model, and it has operators that the runtime adds to ONNX's own domain.
  bool needs_runtimes_operators(const Module& program);
  /// The types that the runtime, or else inference, finds for the model's values.
  NamedTypes observed_types(const Module& program);

 private:
  Link& worker_;
};

}  // namespace irvet
