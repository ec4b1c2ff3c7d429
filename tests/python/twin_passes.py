"""Twenty passes that each forget one side condition, as NAME, with their correct twins, as NAME_twin.

A rule rewrites one node of the main graph in place. `careful` says whether it checks the condition.
"""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

NAMES = []
FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)


class Graph:
    def __init__(self, model):
        self.proto = model.graph
        self.opset = next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), 0)
        self.producers = {name: node for node in self.proto.node for name in node.output}
        self.initializers = {tensor.name: tensor for tensor in self.proto.initializer}
        self.inputs = {value.name for value in self.proto.input}
        self.model = model
        self.types = None

    def source(self, node, op, operand=0):
        found = self.producers.get(node.input[operand]) if operand < len(node.input) else None
        return found if found is not None and found.op_type == op and not found.domain else None

    def constant(self, node, operand, defaults_too=False):
        name = node.input[operand] if operand < len(node.input) else ""
        if name in self.initializers and (defaults_too or name not in self.inputs):
            return numpy_helper.to_array(self.initializers[name])
        maker = self.source(node, "Constant", operand)
        return numpy_helper.to_array(maker.attribute[0].t) if maker and maker.attribute[0].name == "value" else None

    def type(self, name):
        if self.types is None:
            graph = onnx.shape_inference.infer_shapes(self.model).graph
            self.types = {
                value.name: value.type.tensor_type for value in [*graph.input, *graph.value_info, *graph.output]
            }
        return self.types.get(name, onnx.TypeProto.Tensor())

    def dtype(self, name):
        return self.type(name).elem_type

    def shape(self, name):
        """None unless every dim is a number."""
        tensor = self.type(name)
        known = tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim)
        return [dim.dim_value for dim in tensor.shape.dim] if known else None


def attribute(node, name, default=None):
    return next((helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name), default)


def become(node, op, inputs, **attributes):
    inputs = list(inputs)
    node.op_type = op
    del node.input[:], node.attribute[:]
    node.input.extend(inputs)
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())


def rule(*ops):
    def register(rewrite):
        def run(model, careful):
            graph = Graph(model)
            for node in model.graph.node:
                if node.op_type in ops and not node.domain:
                    rewrite(graph, node, careful)
            return model

        NAMES.append(rewrite.__name__)
        globals()[f"{rewrite.__name__}_twin"] = lambda model: run(model, True)
        return lambda model: run(model, False)

    return register


# An attribute is ignored.


@rule("Softmax")
def softmax_of_log_softmax(graph, node, careful):
    inner = graph.source(node, "LogSoftmax")
    if inner and graph.dtype(inner.input[0]) in FLOATS:
        if not careful or attribute(inner, "axis") == attribute(node, "axis"):
            node.input[0] = inner.input[0]


@rule("ArgMax")
def argmax_of_neg(graph, node, careful):
    if (inner := graph.source(node, "Neg")) and graph.dtype(inner.input[0]) in FLOATS:
        names = ["axis", "keepdims", "select_last_index"] if careful else ["axis", "keepdims"]
        kept = {name: attribute(node, name) for name in names if attribute(node, name) is not None}
        become(node, "ArgMin", inner.input, **kept)


@rule("Concat")
def nested_concat(graph, node, careful):
    inner = graph.source(node, "Concat")
    if inner and (not careful or attribute(inner, "axis") == attribute(node, "axis")):
        become(node, "Concat", [*inner.input, *node.input[1:]], axis=attribute(node, "axis"))


@rule("MaxPool")
def unit_pool(graph, node, careful):
    if len(node.output) == 1 and set(attribute(node, "kernel_shape")) == {1} and not any(attribute(node, "pads", [])):
        if not careful or set(attribute(node, "strides", [1])) == {1}:
            become(node, "Identity", node.input)


# A constant's value or sign.


@rule("Relu")
def relu_of_leaky_relu(graph, node, careful):
    if (inner := graph.source(node, "LeakyRelu")) and (not careful or attribute(inner, "alpha", 0.01) > 0):
        node.input[0] = inner.input[0]


@rule("Relu")
def relu_of_scaled_abs(graph, node, careful):
    product = graph.source(node, "Mul")
    if product and graph.source(product, "Abs") and graph.dtype(node.input[0]) in FLOATS:
        scale = graph.constant(product, 1)
        if scale is not None and np.isfinite(scale).all() and (not careful or (scale > 0).all()):
            become(node, "Identity", node.input)


@rule("Pow")
def square(graph, node, careful):
    exponent = graph.constant(node, 1)
    if exponent is not None and exponent.size > 0 and graph.dtype(node.input[0]) in FLOATS:
        shape = graph.shape(node.input[0])
        looked_at = exponent if careful else exponent.flat[0]
        if shape is not None and shape == graph.shape(node.output[0]) and np.all(looked_at == 2):
            become(node, "Mul", [node.input[0]] * 2)


@rule("Slice")
def whole_slice(graph, node, careful):
    starts, ends, steps = (graph.constant(node, operand) for operand in (1, 2, 4))
    if starts is not None and ends is not None and (starts == 0).all() and (ends >= 2**31 - 1).all():
        has_steps = len(node.input) > 4 and node.input[4]
        if graph.shape(node.input[0]) is not None and (
            not careful or not has_steps or (steps is not None and (steps == 1).all())
        ):
            become(node, "Identity", node.input[:1])


# A dtype.


@rule("Cast")
def cast_and_back(graph, node, careful):
    if (inner := graph.source(node, "Cast")) and graph.dtype(inner.input[0]) == attribute(
        node, "to"
    ) == TensorProto.INT32:
        wide = [TensorProto.INT64, TensorProto.DOUBLE]
        if attribute(inner, "to") in (wide if careful else [*wide, TensorProto.INT16, TensorProto.INT8]):
            become(node, "Identity", inner.input)


@rule("Mul")
def divide_and_multiply(graph, node, careful):
    if (inner := graph.source(node, "Div")) and (factor := graph.constant(node, 1)) is not None:
        divisor = graph.constant(inner, 1)
        if divisor is not None and factor.ndim == divisor.ndim == 0 and factor == divisor and factor in (2, 4):
            if not careful or factor.dtype in (np.float32, np.float64):
                become(node, "Identity", inner.input[:1])


# A rank, a broadcast or a size.


@rule("Where")
def where_of_equal_arms(graph, node, careful):
    shape = graph.shape(node.input[1])
    if node.input[1] == node.input[2] and shape is not None and (not careful or shape == graph.shape(node.output[0])):
        become(node, "Identity", node.input[1:2])


@rule("Flatten")
def flatten_of_matrix(graph, node, careful):
    shape = graph.shape(node.input[0])
    if shape is not None and len(shape) == 2 and (not careful or attribute(node, "axis", 1) in (1, -1)):
        become(node, "Identity", node.input)


@rule("Transpose")
def transpose_that_keeps_the_shape(graph, node, careful):
    shape, perm = graph.shape(node.input[0]), attribute(node, "perm")
    if shape is not None and perm is not None and [shape[axis] for axis in perm] == shape:
        moved = [axis for axis in perm if shape[axis] != 1]
        if not careful or moved == sorted(moved):
            become(node, "Identity", node.input)


@rule("Reshape")
def reshape_to_the_same_dims(graph, node, careful):
    target, tensor = graph.constant(node, 1), graph.type(node.input[0])
    if target is not None and tensor.HasField("shape") and len(target) == len(tensor.shape.dim) and (target != 0).all():
        pairs = zip(tensor.shape.dim, target, strict=True)
        if all(dim.dim_value == size if dim.HasField("dim_value") else not careful for dim, size in pairs):
            become(node, "Identity", node.input[:1])


# The graph around the match.


@rule("Neg")
def neg_of_sub(graph, node, careful):
    """It swaps the Sub's operands, which its other readers see."""
    if (inner := graph.source(node, "Sub")) and graph.dtype(node.input[0]) in (
        TensorProto.INT32,
        TensorProto.INT64,
        *FLOATS,
    ):
        swapped = inner.input[::-1]
        if careful:
            become(node, "Sub", swapped)
        else:
            become(inner, "Sub", swapped)
            become(node, "Identity", node.input)


@rule("Tile")
def tile_by_ones(graph, node, careful):
    """An initializer that is also an input is no constant."""
    repeats = graph.constant(node, 1, defaults_too=not careful)
    if repeats is not None and (repeats == 1).all():
        become(node, "Identity", node.input[:1])


@rule("Sub", "Add")
def add_a_negation(graph, node, careful):
    """Only an Add may have the Neg on either side."""
    for side in (1, 0) if node.op_type == "Add" or not careful else (1,):
        if (inner := graph.source(node, "Neg", side)) and graph.dtype(inner.input[0]) in FLOATS:
            become(node, "Sub" if node.op_type == "Add" else "Add", [node.input[1 - side], inner.input[0]])
            return


@rule("Dropout")
def drop_dropout(graph, node, careful):
    """The mask is a second result."""
    if len(node.input) < 3 and (not careful or len(node.output) == 1):
        del node.output[1:]
        become(node, "Identity", node.input[:1])


# A spelling.


@rule("Max")
def max_with_zero(graph, node, careful):
    """Relu takes integers only from opset 14."""
    bound = graph.constant(node, 1) if len(node.input) == 2 else None
    if bound is not None and bound.ndim == 0 and bound == 0:
        if bound.dtype == np.float32 or (bound.dtype == np.int32 and (not careful or graph.opset >= 14)):
            become(node, "Relu", node.input[:1])


@rule("Gather")
def gather_of_every_index(graph, node, careful):
    """The indices may be out of order."""
    indices, shape = graph.constant(node, 1), graph.shape(node.input[0])
    if indices is not None and indices.ndim == 1 and shape is not None:
        size = shape[attribute(node, "axis", 0)]
        seen = list(indices) if careful else sorted(indices)
        if seen == list(range(size)):
            become(node, "Identity", node.input[:1])
