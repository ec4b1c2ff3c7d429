"""Plants faults in MiniLM as f32, f16 and int8, and counts those that `irvet check` finds and places."""

import argparse
import collections
import json
import random
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

import onnx
from onnx import helper, numpy_helper
from onnxruntime.quantization import quantize_dynamic
from onnxruntime.transformers.onnx_model import OnnxModel
from real_models import BUILD, model_path

NUMERICS = {"f32": "rounding", "f16": "f16", "int8": "int8"}
# Each gives the name of the node that it has changed.
Fault = Callable[[onnx.ModelProto, random.Random], str]


def form_of(name: str, scratch: Path) -> onnx.ModelProto:
    if name == "int8":
        quantize_dynamic(model_path("minilm"), scratch, op_types_to_quantize=["MatMul"])
        return onnx.load(scratch)
    model = OnnxModel(onnx.load(model_path("minilm")))
    if name == "f16":
        model.convert_float_to_float16(keep_io_types=True, use_symbolic_shape_infer=False)
        model.topological_sort()
    converted: onnx.ModelProto = model.model
    return converted


def nodes_in_layers(model: onnx.ModelProto, *operators: str) -> list[onnx.NodeProto]:
    return [node for node in model.graph.node if node.op_type in operators and "/layer." in node.name]


def weight_off(model: onnx.ModelProto, draws: random.Random) -> str:
    """A float matrix, or the scale of a norm, by 1%."""
    weights = {tensor.name: tensor for tensor in model.graph.initializer if tensor.dims}
    node = draws.choice([node for node in nodes_in_layers(model, "MatMul", "Mul") if node.input[1] in weights])
    values = numpy_helper.to_array(weights[node.input[1]])
    weights[node.input[1]].CopyFrom(numpy_helper.from_array((values * 1.01).astype(values.dtype), node.input[1]))
    return node.name


def other_axis(model: onnx.ModelProto, draws: random.Random) -> str:
    node = draws.choice(nodes_in_layers(model, "Softmax"))
    del node.attribute[:]
    node.attribute.append(helper.make_attribute("axis", 2))
    return node.name


def dropped_operand(model: onnx.ModelProto, draws: random.Random) -> str:
    """A bias."""
    biases = {tensor.name for tensor in model.graph.initializer}
    node = draws.choice([node for node in nodes_in_layers(model, "Add") if biases & set(node.input)])
    node.op_type = "Identity"
    node.input.remove(next(name for name in node.input if name in biases))
    return node.name


def swapped_operands(model: onnx.ModelProto, draws: random.Random) -> str:
    node = draws.choice(nodes_in_layers(model, "Sub"))
    node.input.reverse()
    return node.name


FAULTS: list[Fault] = [weight_off, other_axis, dropped_operand, swapped_operands]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=list(NUMERICS), metavar="FORM", help=", ".join(NUMERICS))
    parser.add_argument("--each", type=int, default=5, help="faults of each kind in each form")
    parser.add_argument("--time", default="60", help="seconds for each check")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "faulty.onnx"
        for form in arguments.forms:
            correct, draws = form_of(form, path), random.Random(form)
            outcomes: collections.Counter[str] = collections.Counter()
            for fault in FAULTS * arguments.each:
                model = onnx.ModelProto()
                model.CopyFrom(correct)
                node = fault(model, draws)
                onnx.save(model, path)
                flags = ["--numerics", NUMERICS[form], "--time", arguments.time, "--json"]
                command = [str(BUILD / "irvet"), "check", str(model_path("minilm")), str(path), *flags]
                result = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
                is_placed = any(node in region["nodes"] for region in result.get("where", [])[:1])
                outcome = "placed" if is_placed else result.get("verdict", "error")
                outcomes[outcome] += 1
                if not is_placed:
                    print(f"  {form} {fault.__name__} at {node}: {outcome}", flush=True)
            print(form, dict(outcomes), flush=True)


if __name__ == "__main__":
    main()
