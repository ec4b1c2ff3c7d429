"""A pass that emits the operator of fused_ops.ir, which no runtime has."""

from __future__ import annotations

import onnx


def fuse(model: onnx.ModelProto) -> onnx.ModelProto:
    """Fuses a product of matrices with the LeakyRelu after it. The seeded bug: that one's default slope is 0.01."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    tensors = {value.name: value.type.tensor_type for value in [*graph.input, *graph.value_info]}
    ranks = {name: len(tensor.shape.dim) for name, tensor in tensors.items()}
    ranks.update({tensor.name: len(tensor.dims) for tensor in graph.initializer})
    products = {node.output[0]: node for node in graph.node if node.op_type == "MatMul"}
    for node in model.graph.node:
        product = products.get(node.input[0]) if node.op_type == "LeakyRelu" else None
        if product and all(ranks.get(name) == 2 for name in product.input):
            slope = next((attribute.f for attribute in node.attribute), 0.0)
            node.CopyFrom(onnx.helper.make_node("Dense", product.input, node.output, domain="com.acme", slope=slope))
    if any(node.domain == "com.acme" for node in model.graph.node):
        model.opset_import.add(domain="com.acme", version=1)
    return model
