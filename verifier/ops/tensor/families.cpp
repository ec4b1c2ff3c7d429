#include "verifier/ops/tensor/families.h"

#include <utility>

#include "verifier/ops/kernel_call.h"

namespace irvet {
namespace {

/// Results with no elements need no kernel, which spares each kernel that case.
std::function<Arrays(KernelCall&)> unless_empty(std::function<Arrays(KernelCall&)> kernel) {
  return [kernel = std::move(kernel)](KernelCall& call) {
    Arrays results;
    for (size_t i = 0; i < call.result_count(); ++i) {
      Sizes shape = call.result_shape(i);
      if (element_count(shape) != 0) return kernel(call);
      results.push_back(call.math.leaf(Tensor::uninitialized(call.result_dtype(i), std::move(shape))));
    }
    return results;
  };
}

}  // namespace

void add_tensor_ops(OpRegistry& registry) {
  using namespace ops;
  for (const auto family : {bitwise_ops, convolution_ops, einsum_ops, elementwise_ops, indexing_ops, layout_ops,
                            matrix_ops, normalization_ops, pooling_ops, quantization_ops, reduction_ops, resize_ops,
                            selection_ops, shape_ops, slicing_ops, transcendental_ops}) {
    for (Op& op : family()) {
      if (!op.traits.data_dependent_shape) op.kernel = unless_empty(std::move(op.kernel));
      registry.add(std::move(op));
    }
  }
}

}  // namespace irvet
