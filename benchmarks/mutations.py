"""Small changes to an ONNX model, and surroundings to put a pair in. Nothing here uses irvet."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

# An operator, its operands and its attributes.
Step = tuple[str, list[str], dict[str, Any]]

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
INTEGERS = (TensorProto.INT32, TensorProto.INT64)
OTHER_COMPARISON = {"Less": "LessOrEqual", "Greater": "GreaterOrEqual", "Equal": "LessOrEqual"}
OTHER_COMPARISON |= {"LessOrEqual": "Less", "GreaterOrEqual": "Greater"}
NARROWER: dict[int, list[int]] = {
    TensorProto.DOUBLE: [TensorProto.FLOAT],
    TensorProto.FLOAT: [TensorProto.FLOAT16],
    TensorProto.INT64: [TensorProto.INT32, TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.INT16],
    TensorProto.INT32: [TensorProto.INT16, TensorProto.FLOAT, TensorProto.INT8],
}

# Changes the model, and gives values at which that may show. None if the model has no place for it.
Mutation = Callable[[onnx.ModelProto, random.Random], "list[float] | None"]


def types_of(model: onnx.ModelProto) -> dict[str, Any]:
    graph = onnx.shape_inference.infer_shapes(model).graph
    return {value.name: value.type.tensor_type for value in [*graph.input, *graph.value_info, *graph.output]}


def scalar(model: onnx.ModelProto, value: float, dtype: int) -> str:
    name = f"added{len(model.graph.initializer)}"
    model.graph.initializer.append(
        numpy_helper.from_array(np.array(value, helper.tensor_dtype_to_np_dtype(dtype)), name)
    )
    return name


def pick_read(model: onnx.ModelProto, draw: random.Random, dtypes: tuple[int, ...]) -> tuple[int, int, int] | None:
    """A node, one of its operands that is no constant, and that operand's dtype."""
    types = types_of(model)
    reads = [
        (place, slot, types[name].elem_type)
        for place, node in enumerate(model.graph.node)
        for slot, name in enumerate(node.input)
        if name in types and types[name].elem_type in dtypes
    ]
    return draw.choice(reads) if reads else None


def insert(model: onnx.ModelProto, place: int, slot: int, steps: list[Step]) -> None:
    """Puts operators before one read. `$` is the value that was read, and `_` the last step's."""
    reader = model.graph.node[place]
    read = last = reader.input[slot]
    nodes: list[onnx.NodeProto] = []
    for op, operands, attributes in steps:
        made = f"inserted{len(model.graph.node)}_{len(nodes)}"
        nodes.append(
            helper.make_node(op, [{"$": read, "_": last}.get(each, each) for each in operands], [made], **attributes)
        )
        last = made
    reader.input[slot] = last
    for node in reversed(nodes):
        model.graph.node.insert(place, node)


def rare_value(draw: random.Random, dtype: int) -> float:
    value = draw.choice([-1, 1]) * 10 ** draw.uniform(0, 7)
    return float(round(value)) if dtype in INTEGERS else float(np.float32(value))


def constant(model: onnx.ModelProto, draw: random.Random) -> list[float] | None:
    tensors = [each for each in model.graph.initializer if each.data_type in FLOATS + INTEGERS and all(each.dims)]
    if not tensors:
        return None
    tensor = draw.choice(tensors)
    values = numpy_helper.to_array(tensor).copy()
    at = draw.randrange(values.size)
    old = values.flat[at]
    with np.errstate(all="ignore"):
        values.flat[at] = draw.choice(
            [old + 1, old - 1] if tensor.data_type in INTEGERS else [old * 1.001, old + 1e-3, -old]
        )
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return [float(old), float(values.flat[at])]


def comparison(model: onnx.ModelProto, draw: random.Random) -> list[float] | None:
    """Another comparison, or else a new one that zeroes a single value."""
    if nodes := [node for node in model.graph.node if node.op_type in OTHER_COMPARISON]:
        node = draw.choice(nodes)
        node.op_type = OTHER_COMPARISON[node.op_type]
        return []
    if (read := pick_read(model, draw, FLOATS + INTEGERS)) is None:
        return None
    value = rare_value(draw, read[2])
    equal: Step = ("Equal", ["$", scalar(model, value, read[2])], {})
    insert(model, *read[:2], [equal, ("Where", ["_", scalar(model, 0, read[2]), "$"], {})])
    return [value]


def bound(model: onnx.ModelProto, draw: random.Random) -> list[float] | None:
    if (read := pick_read(model, draw, FLOATS + INTEGERS)) is None:
        return None
    value = rare_value(draw, read[2])
    insert(model, *read[:2], [("Min" if value > 0 else "Max", ["$", scalar(model, value, read[2])], {})])
    return [value, 2 * value]


def cast(model: onnx.ModelProto, draw: random.Random) -> list[float] | None:
    if (read := pick_read(model, draw, draw.choice([INTEGERS, INTEGERS, FLOATS]))) is None:
        return None
    insert(
        model, *read[:2], [("Cast", ["$"], {"to": draw.choice(NARROWER[read[2]])}), ("Cast", ["_"], {"to": read[2]})]
    )
    return [200, 40000, 2**24 + 1, 2**31 + 5, 2**53 + 1]


def attribute(model: onnx.ModelProto, draw: random.Random) -> list[float] | None:
    if not (
        stated := [
            each
            for node in model.graph.node
            for each in node.attribute
            if each.ints or each.HasField("i") or each.HasField("f")
        ]
    ):
        return None
    changed = draw.choice(stated)
    if changed.ints:
        changed.ints.reverse()
    elif changed.HasField("i"):
        changed.i = 1 - changed.i if changed.i in (0, 1) else changed.i - 1
    else:
        changed.f *= draw.choice([1.01, 10, 0.1])
    return []


def operand(model: onnx.ModelProto, draw: random.Random) -> list[float] | None:
    """Two operands swapped, or an earlier value of the same type in the place of one."""
    place = draw.randrange(len(model.graph.node))
    node = model.graph.node[place]
    if len(node.input) > 1 and draw.random() < 0.5:
        node.input[0], node.input[1] = node.input[1], node.input[0]
        return []
    types = types_of(model)
    earlier = [each.name for each in model.graph.input] + [
        name for each in model.graph.node[:place] for name in each.output
    ]
    alike = [
        name
        for name in earlier
        if node.input and name != node.input[0] and types.get(name, 0) == types.get(node.input[0])
    ]
    if not alike:
        return None
    node.input[0] = draw.choice(alike)
    return []


MUTATIONS: list[Mutation] = [constant, comparison, bound, cast, attribute, operand]


def alone(model: onnx.ModelProto) -> bool:
    return True


def beside_a_mask(model: onnx.ModelProto) -> bool:
    """Adds an attention mask to the first f32 output, as one more output."""
    graph = model.graph
    output = next((each for each in graph.output if each.type.tensor_type.elem_type == TensorProto.FLOAT), None)
    if output is None:
        return False
    graph.input.append(helper.make_tensor_value_info("attention_mask", TensorProto.FLOAT, []))
    lowest = scalar(model, float(np.finfo(np.float32).min), TensorProto.FLOAT)
    graph.node.append(helper.make_node("Mul", ["attention_mask", lowest], ["bias"]))
    graph.node.append(helper.make_node("Add", [output.name, "bias"], ["masked"]))
    graph.output.append(helper.make_value_info("masked", output.type))
    return True


def before_an_unmodelled_operator(model: onnx.ModelProto) -> bool:
    """Passes each f32 output through an operator of ONNX Runtime's own."""
    outputs = [each for each in model.graph.output if each.type.tensor_type.elem_type == TensorProto.FLOAT]
    for number, output in enumerate(outputs):
        model.graph.node.append(
            helper.make_node("ScaledSiLU", [output.name], [f"gelu{number}"], domain="com.microsoft")
        )
        output.name = f"gelu{number}"
    model.opset_import.add(domain="com.microsoft", version=1)
    return bool(outputs)


def behind_an_unmodelled_operator(model: onnx.ModelProto) -> bool:
    """Passes the first f32 input through one."""
    defaults = {each.name for each in model.graph.initializer}
    inputs = [each for each in model.graph.input if each.type.tensor_type.elem_type == TensorProto.FLOAT]
    if not inputs or inputs[0].name in defaults:
        return False
    model.graph.node.insert(0, helper.make_node("ScaledSiLU", ["raw"], [inputs[0].name], domain="com.microsoft"))
    inputs[0].name = "raw"
    model.opset_import.add(domain="com.microsoft", version=1)
    return True


SURROUNDINGS = [alone, beside_a_mask, before_an_unmodelled_operator, behind_an_unmodelled_operator]
