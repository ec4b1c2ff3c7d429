"""Small faults in one node of a model, and how far each moves that node's own result on ONNX Runtime."""

import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from real_models import Feeds, session

Constants = dict[str, NDArray[Any]]
# Each changes the node, and may add a constant. It says whether it applies.
Edit = Callable[[onnx.NodeProto, Constants], bool]

PLACE_OF_BIAS = {"Conv": 2, "FusedConv": 2, "Gemm": 2, "FusedGemm": 2, "LayerNormalization": 2, "FastGelu": 1}
SWAPPED_PLACES = {"Sub": 0, "Div": 0, "Concat": 0, "MatMul": 0, "Where": 1, "LayerNormalization": 1}
WRONG_ATTRIBUTES: dict[str, tuple[str, Any]] = {
    "Softmax": ("axis", -2),
    "Conv": ("pads", [2, 2, 0, 0]),
    "FusedConv": ("pads", [2, 2, 0, 0]),
    "MaxPool": ("pads", [2, 2, 0, 0]),
    "Gemm": ("alpha", 1.1),
    "FusedMatMul": ("alpha", 0.5),
    "LayerNormalization": ("epsilon", 0.1),
    "SkipLayerNormalization": ("epsilon", 0.1),
}


def weight_off(node: onnx.NodeProto, constants: Constants) -> bool:
    """Its largest float constant, by 1%."""
    names = [name for name in node.input if name in constants and constants[name].dtype.kind == "f"]
    if not names:
        return False
    name = max(names, key=lambda each: constants[each].size)
    constants[name + "_off"] = np.asarray(constants[name].astype(np.float64) * 1.01).astype(constants[name].dtype)
    node.input[list(node.input).index(name)] += "_off"
    return bool(np.isfinite(constants[name + "_off"]).all())


def wrong_attribute(node: onnx.NodeProto, constants: Constants) -> bool:
    if node.op_type not in WRONG_ATTRIBUTES:
        return False
    name, value = WRONG_ATTRIBUTES[node.op_type]
    others = [attribute for attribute in node.attribute if attribute.name != name]
    del node.attribute[:]
    node.attribute.extend([*others, helper.make_attribute(name, value)])
    return True


def dropped_operand(node: onnx.NodeProto, constants: Constants) -> bool:
    if len(node.input) == PLACE_OF_BIAS.get(node.op_type, -1) + 1:
        return bool(node.input) and bool(node.input.pop())
    if node.op_type not in ("Add", "Mul", "Div"):
        return False
    node.op_type = "Identity"
    del node.input[0 if node.input[0] in constants else 1]
    return True


def swapped_operands(node: onnx.NodeProto, constants: Constants) -> bool:
    first = SWAPPED_PLACES.get(node.op_type, len(node.input))
    if first + 2 > len(node.input):
        return False
    node.input[first], node.input[first + 1] = node.input[first + 1], node.input[first]
    return True


EDITS: list[Edit] = [weight_off, wrong_attribute, dropped_operand, swapped_operands]


@dataclass
class Fault:
    kind: str
    node: onnx.NodeProto
    # The root mean square of the change in the node's result, with each element as a share of its size.
    moves_by: float
    # It refers to the correct model's file of weights.
    model: onnx.ModelProto


def share_apart(a: NDArray[Any], b: NDArray[Any]) -> float:
    """Adds the median size to each, so that neither a masked element nor one near zero outweighs the rest."""
    sizes = np.abs(a.astype(np.float64))
    shares = np.abs(a.astype(np.float64) - b) / (sizes + np.median(sizes[sizes > 0]))
    return float(np.sqrt(np.mean(np.minimum(shares, 1) ** 2)))


def all_values(model: onnx.ModelProto, feeds: Feeds) -> Feeds:
    names = [name for node in model.graph.node for name in node.output if name]
    del model.graph.output[:]
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, names))
    return feeds | dict(zip(names, session(model).run(names, feeds), strict=True))


class Planter:
    def __init__(self, path: Path, feeds: Feeds) -> None:
        self.correct = onnx.load(path, load_external_data=False)
        whole = onnx.load(path)
        self.values = all_values(whole, feeds)
        self.constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in whole.graph.initializer}
        literals = [node.output[0] for node in whole.graph.node if node.op_type == "Constant"]
        self.constants |= {name: self.values[name] for name in literals}

    def result_of(self, node: onnx.NodeProto, constants: Constants) -> NDArray[Any] | None:
        feeds = {name: constants[name] if name in constants else self.values[name] for name in node.input if name}
        inputs = [
            helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)
            for name, value in feeds.items()
        ]
        graph = helper.make_graph([node], "one", inputs, [helper.make_empty_tensor_value_info(node.output[0])])
        model = helper.make_model(graph, opset_imports=self.correct.opset_import, ir_version=self.correct.ir_version)
        try:
            result: NDArray[Any] = session(model).run(None, feeds)[0]
        except Exception:
            return None
        return result

    def plant(self, edit: Edit, position: int) -> Fault | None:
        """None unless the node then gives finite floats of the same shape."""
        node, constants = onnx.NodeProto(), dict(self.constants)
        node.CopyFrom(self.correct.graph.node[position])
        was = self.values[node.output[0]]
        if was.dtype.kind != "f" or not was.any() or not edit(node, constants):
            return None
        now = self.result_of(node, constants)
        if now is None or (now.shape, now.dtype) != (was.shape, was.dtype) or not np.isfinite(now).all():
            return None
        model = onnx.ModelProto()
        model.CopyFrom(self.correct)
        model.graph.node[position].CopyFrom(node)
        added = constants.keys() - self.constants.keys()
        model.graph.initializer.extend(numpy_helper.from_array(constants[name], name) for name in added)
        return Fault(edit.__name__, self.correct.graph.node[position], share_apart(was, now), model)

    def faults(self, least: float, draws: random.Random) -> Iterator[Fault]:
        """Those that move their node's result by more than that. The kinds take turns while they last."""
        count = len(self.correct.graph.node)
        places = {edit: iter(draws.sample(range(count), count)) for edit in EDITS}
        while places:
            for edit, positions in list(places.items()):
                planted = (self.plant(edit, position) for position in positions)
                if fault := next((each for each in planted if each and each.moves_by > least), None):
                    yield fault
                else:
                    del places[edit]
