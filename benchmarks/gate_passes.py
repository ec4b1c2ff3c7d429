"""Twenty passes with two bugs each, for benchmarks/gate.py, which sets the two switches in its copies of this file.

A rule rewrites one node of the main graph in place. The second bug is of the kind that the rule's group is named for.
"""

# The condition that each bug lacks stands on a line of its own.
# ruff: noqa: SIM102
from __future__ import annotations

import os
import signal
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FIRST = True
SECOND = False

KINDS: dict[str, str] = {}
FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
INTEGERS = (TensorProto.INT32, TensorProto.INT64)

Node = onnx.NodeProto
Pass = Callable[[onnx.ModelProto], onnx.ModelProto]


class Graph:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = model
        self.opset = next((entry.version for entry in model.opset_import if not entry.domain), 0)
        self.producers = {name: node for node in model.graph.node for name in node.output}
        inputs = {value.name for value in model.graph.input}
        self.constants = {tensor.name: tensor for tensor in model.graph.initializer if tensor.name not in inputs}
        self.types: dict[str, Any] = {}

    def source(self, node: Node, *ops: str, operand: int = 0) -> Node | None:
        found = self.producers.get(node.input[operand]) if operand < len(node.input) else None
        return found if found is not None and found.op_type in ops and not found.domain else None

    def constant(self, node: Node, operand: int) -> Any:
        name = node.input[operand] if operand < len(node.input) else ""
        return numpy_helper.to_array(self.constants[name]) if name in self.constants else None

    def type(self, name: str) -> Any:
        if not self.types:
            graph = onnx.shape_inference.infer_shapes(self.model).graph
            self.types = {each.name: each.type.tensor_type for each in [*graph.input, *graph.value_info, *graph.output]}
        return self.types.get(name, onnx.TypeProto.Tensor())

    def dtype(self, name: str) -> int:
        return int(self.type(name).elem_type)

    def shape(self, name: str) -> list[int] | None:
        tensor = self.type(name)
        known = tensor.HasField("shape") and all(dim.HasField("dim_value") for dim in tensor.shape.dim)
        return [dim.dim_value for dim in tensor.shape.dim] if known else None


def attribute(node: Node, name: str, default: Any = None) -> Any:
    return next((helper.get_attribute_value(entry) for entry in node.attribute if entry.name == name), default)


def become(node: Node, op: str, inputs: Any, **attributes: Any) -> None:
    names = list(inputs)
    node.op_type = op
    del node.input[:], node.attribute[:]
    node.input.extend(names)
    node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items() if value is not None)


def rule(kind: str, *ops: str) -> Callable[[Callable[[Graph, Node], None]], Pass]:
    def register(rewrite: Callable[[Graph, Node], None]) -> Pass:
        def run(model: onnx.ModelProto) -> onnx.ModelProto:
            graph = Graph(model)
            for node in model.graph.node:
                if node.op_type in ops and not node.domain:
                    rewrite(graph, node)
            return model

        KINDS[rewrite.__name__] = kind
        return run

    return register


@rule("same operators", "Transpose")
def merge_transposes(graph: Graph, node: Node) -> None:
    """Composes in the wrong order. Then also takes a missing perm for the identity."""
    inner, shape = graph.source(node, "Transpose"), graph.shape(node.input[0])
    if inner and shape:
        unstated = list(range(len(shape)))[:: 1 if SECOND else -1]
        first, second = attribute(inner, "perm", unstated), attribute(node, "perm", unstated)
        perm = [second[axis] for axis in first] if FIRST else [first[axis] for axis in second]
        become(node, "Transpose", inner.input, perm=perm)


@rule("same operators", "Concat")
def nested_concat(graph: Graph, node: Node) -> None:
    """Ignores the inner axis. Then also flattens a second operand, and puts its parts first."""
    for side in (0, 1) if SECOND else (0,):
        inner = graph.source(node, "Concat", operand=side)
        if inner and (FIRST or attribute(inner, "axis") == attribute(node, "axis")):
            rest = [name for place, name in enumerate(node.input) if place != side]
            become(node, "Concat", [*inner.input, *rest], axis=attribute(node, "axis"))
            return


@rule("same operators", "Softmax")
def softmax_of_log_softmax(graph: Graph, node: Node) -> None:
    """Ignores the inner axis. Then also writes the outer one as the last."""
    inner = graph.source(node, "LogSoftmax")
    if inner and graph.dtype(inner.input[0]) in FLOATS:
        if FIRST or attribute(inner, "axis") == attribute(node, "axis"):
            become(node, "Softmax", inner.input, axis=-1 if SECOND else attribute(node, "axis"))


@rule("same operators", "Slice")
def whole_slice(graph: Graph, node: Node) -> None:
    """Ignores the steps. Then also looks only at the first end."""
    starts, ends, steps = (graph.constant(node, operand) for operand in (1, 2, 4))
    if starts is None or ends is None or not ends.size or graph.shape(node.input[0]) is None:
        return
    is_dense = len(node.input) < 5 or not node.input[4] or (steps is not None and (steps == 1).all())
    if (starts == 0).all() and ((ends[:1] if SECOND else ends) >= 2**31 - 1).all() and (FIRST or is_dense):
        become(node, "Identity", node.input[:1])


@rule("same operators", "Add", "Sub")
def add_a_negation(graph: Graph, node: Node) -> None:
    """Takes a Neg on the left of a Sub. Then also swaps the operands that it makes of an Add."""
    for side in (1, 0) if node.op_type == "Add" or FIRST else (1,):
        inner = graph.source(node, "Neg", operand=side)
        if inner and graph.dtype(inner.input[0]) in FLOATS:
            operands = [node.input[1 - side], inner.input[0]]
            swaps = SECOND and node.op_type == "Add" and side == 0
            become(node, "Sub" if node.op_type == "Add" else "Add", operands[:: -1 if swaps else 1])
            return


@rule("wider form", "Sub")
def sort_operands(graph: Graph, node: Node) -> None:
    """Swaps those of f64, and then of f32 too. Without either bug it only merges x - (-y)."""
    if inner := graph.source(node, "Neg", operand=1):
        if graph.dtype(inner.input[0]) in FLOATS:
            become(node, "Add", [node.input[0], inner.input[0]])
    elif graph.dtype(node.input[0]) in [TensorProto.DOUBLE] * FIRST + [TensorProto.FLOAT] * SECOND:
        node.input[:] = node.input[::-1]


@rule("wider form", "Relu")
def relu_of_a_positive(graph: Graph, node: Node) -> None:
    """Takes Tanh for never negative, and then Erf too."""
    if graph.source(node, "Exp", "Sigmoid", "Relu", *["Tanh"] * FIRST, *["Erf"] * SECOND):
        become(node, "Identity", node.input)


@rule("wider form", "Neg")
def double_negation(graph: Graph, node: Node) -> None:
    """Drops only the outer one for f32, and then for integers too."""
    if inner := graph.source(node, "Neg"):
        dtype = graph.dtype(inner.input[0])
        is_wrong = (FIRST and dtype == TensorProto.FLOAT) or (SECOND and dtype in INTEGERS)
        become(node, "Identity", node.input if is_wrong else inner.input)


@rule("wider form", "Flatten")
def flatten_of_a_matrix(graph: Graph, node: Node) -> None:
    """Ignores an axis of 0, and then one of 2 too."""
    shape = graph.shape(node.input[0])
    if shape is not None and len(shape) == 2 and attribute(node, "axis", 1) in [1, -1] + [0] * FIRST + [2] * SECOND:
        become(node, "Identity", node.input)


@rule("wider form", "Transpose")
def transpose_that_keeps_the_shape(graph: Graph, node: Node) -> None:
    """Drops one of a square matrix, and then one of any higher rank too."""
    shape, perm = graph.shape(node.input[0]), attribute(node, "perm")
    if shape is not None and perm is not None and [shape[axis] for axis in perm] == shape:
        moved = [axis for axis in perm if shape[axis] != 1]
        if moved == sorted(moved) or (FIRST if len(shape) == 2 else SECOND):
            become(node, "Identity", node.input)


@rule("another symptom", "ArgMax")
def argmax_of_a_negation(graph: Graph, node: Node) -> None:
    """Loses select_last_index. Then also keepdims."""
    if (inner := graph.source(node, "Neg")) and graph.dtype(inner.input[0]) in FLOATS:
        names = ["axis"] + ["select_last_index"] * (not FIRST) + ["keepdims"] * (not SECOND)
        become(node, "ArgMin", inner.input, **{name: attribute(node, name) for name in names})


@rule("another symptom", "Pow")
def square(graph: Graph, node: Node) -> None:
    """Takes a cube for a square. Then also forgets that the exponent may broadcast."""
    exponent, shape = graph.constant(node, 1), graph.shape(node.input[0])
    if exponent is not None and exponent.size and shape is not None and graph.dtype(node.input[0]) in FLOATS:
        if np.isin(exponent, [2] + [3] * FIRST).all() and (SECOND or shape == graph.shape(node.output[0])):
            become(node, "Mul", [node.input[0]] * 2)


@rule("another symptom", "Max")
def max_with_zero(graph: Graph, node: Node) -> None:
    """Takes any bound below zero. Then also writes an integer Relu into an opset that has none."""
    bound = graph.constant(node, 1) if len(node.input) == 2 else None
    if bound is not None and bound.ndim == 0 and (bound == 0 or (FIRST and bound < 0)):
        if bound.dtype == np.float32 or (bound.dtype == np.int32 and (SECOND or graph.opset >= 14)):
            become(node, "Relu", node.input[:1])


@rule("another symptom", "Cast")
def cast_and_back(graph: Graph, node: Node) -> None:
    """Goes through an integer. Then also does not ask whether it ends at the dtype that it began with."""
    if (inner := graph.source(node, "Cast")) and graph.dtype(inner.input[0]) == TensorProto.FLOAT:
        if attribute(inner, "to") in [*FLOATS, *INTEGERS * FIRST]:
            if SECOND or attribute(node, "to") == TensorProto.FLOAT:
                become(node, "Identity", inner.input)


@rule("another symptom", "Dropout")
def drop_dropout(graph: Graph, node: Node) -> None:
    """Drops a mask that is read. Then also gives an f16 one the wrong sign."""
    if len(node.input) < 3 and (FIRST or len(node.output) == 1):
        del node.output[1:]
        is_half = graph.dtype(node.input[0]) == TensorProto.FLOAT16
        become(node, "Neg" if SECOND and is_half else "Identity", node.input[:1])


@rule("crash", "Relu")
def relu_of_a_leaky_relu(graph: Graph, node: Node) -> None:
    """Ignores the sign of alpha. Then also takes alpha to be stated."""
    if inner := graph.source(node, "LeakyRelu"):
        alpha = {each.name: each.f for each in inner.attribute}["alpha"] if SECOND else attribute(inner, "alpha", 0.01)
        if FIRST or alpha > 0:
            node.input[0] = inner.input[0]


@rule("crash", "Gemm", "Transpose")
def plain_gemm(graph: Graph, node: Node) -> None:
    """Takes a Gemm's alpha to be stated. Then also a Transpose's perm, in the same function."""
    stated = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    if node.op_type == "Gemm":
        alpha = stated["alpha"] if FIRST else stated.get("alpha", 1)
        if len(node.input) == 2 and alpha == 1 and not stated.get("transA") and not stated.get("transB"):
            become(node, "MatMul", node.input)
    elif (perm := stated["perm"] if SECOND else stated.get("perm")) and perm == sorted(perm):
        become(node, "Identity", node.input)


@rule("crash", "Reshape")
def reshape_to_the_same_dims(graph: Graph, node: Node) -> None:
    """Takes the target to be a constant, and then also the dims to be known: the same exception each time."""
    target, shape = graph.constant(node, 1), graph.shape(node.input[0])
    if (FIRST or target is not None) and list(target) and (SECOND or shape is not None):
        if list(target) == [*shape] and 0 not in target:  # type: ignore[misc]
            become(node, "Identity", node.input[:1])


@rule("crash", "Where")
def where_of_equal_arms(graph: Graph, node: Node) -> None:
    """Forgets that the condition may broadcast. Then also dies on integers."""
    shape = graph.shape(node.input[1])
    if node.input[1] == node.input[2] and shape is not None and (FIRST or shape == graph.shape(node.output[0])):
        if SECOND and graph.dtype(node.input[1]) in INTEGERS:
            os.kill(os.getpid(), signal.SIGSEGV)
        become(node, "Identity", node.input[1:2])


@rule("crash", "Gather")
def gather_of_every_index(graph: Graph, node: Node) -> None:
    """Lets the indices be out of order. Then also refuses a negative axis."""
    indices, shape, axis = graph.constant(node, 1), graph.shape(node.input[0]), attribute(node, "axis", 0)
    if indices is not None and indices.ndim == 1 and shape is not None:
        assert not SECOND or axis >= 0
        if (sorted(indices) if FIRST else list(indices)) == list(range(shape[axis])):
            become(node, "Identity", node.input[:1])
