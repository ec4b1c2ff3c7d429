// ONNX's random operators.
#include <algorithm>

#include "verifier/onnx/onnx.h"
#include "verifier/onnx/opaque.h"
#include "verifier/ops/op.h"

namespace irvet {

std::string_view distribution_of(const Binding& binding) {
  constexpr std::pair<std::string_view, std::string_view> kDistributions[] = {
      {"Bernoulli", "uniform"},       {"Multinomial", "multinomial"}, {"RandomNormal", "normal"},
      {"RandomNormalLike", "normal"}, {"RandomUniform", "uniform"},   {"RandomUniformLike", "uniform"}};
  if (binding.op->traits.draws) return binding.operand(2) ? "dropout" : "";
  if (binding.kind() != OpKind::Opaque || !binding.attr<std::string>("domain").empty()) return {};
  const auto* row = std::ranges::find(kDistributions, binding.attr<std::string>("name"),
                                      &std::pair<std::string_view, std::string_view>::first);
  if (row == std::end(kDistributions)) return {};
  const onnx::ModelProto decoded = decode_opaque(binding);
  return std::ranges::count(decoded.graph().node(0).attribute(), "seed", &onnx::AttributeProto::name) > 0 ? ""
                                                                                                          : row->second;
}

Binding with_seed(Binding binding, uint16_t seed) {
  if (binding.kind() != OpKind::Opaque) {
    binding.attrs.set("seed", int64_t{seed});
    return binding;
  }
  onnx::ModelProto decoded = decode_opaque(binding);
  // ONNX Runtime's generator starts from a small seed with small numbers.
  constexpr double kSpread = 32003;
  write_attr("seed", (seed + 1) * kSpread, false, *decoded.mutable_graph()->mutable_node(0));
  binding.attrs.set("node", decoded.SerializeAsString());
  return binding;
}

}  // namespace irvet
