"""The real models that the benchmarks use, and the forms that they are compared with. Each is built once."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
import onnxsim
import onnxslim
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnx import helper, numpy_helper
from onnxruntime import quantization

Feeds = dict[str, NDArray[Any]]

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build" / "release"
LIGHT_FOLDER = Path(onnx.__file__).parent / "backend" / "test" / "data" / "light"
LIGHT_MODELS = sorted(path.stem.removeprefix("light_") for path in LIGHT_FOLDER.glob("light_*.onnx"))
QUANTIZED_MODELS = ["resnet50_static", "resnet50_dynamic"]
EXPORTED_MODELS = ["resnet18", "distilgpt2"]
MODELS = [*LIGHT_MODELS, "minilm", *QUANTIZED_MODELS]
TOKENS = 128


def session(model: onnx.ModelProto) -> Any:
    """ONNX Runtime with one thread and no graph optimizations."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def required_inputs(model: onnx.ModelProto) -> list[onnx.ValueInfoProto]:
    defaults = {tensor.name for tensor in model.graph.initializer}
    return [value for value in model.graph.input if value.name not in defaults]


def feeds_for(model: onnx.ModelProto, seed: int = 0) -> Feeds:
    """A normal image, one sentence of random tokens, or a few more tokens for a cache of random numbers."""
    random = np.random.default_rng(seed)
    inputs = required_inputs(model)
    if caches := [value.name for value in inputs if value.name.startswith("past_key_values")]:
        new, past = 8, 24
        return {
            "input_ids": random.integers(0, 30000, (1, new)),
            "attention_mask": np.ones((1, past + new), np.int64),
            "position_ids": np.arange(past, past + new)[None],
        } | {name: random.standard_normal((1, 12, past, 64), np.float32) for name in caches}
    if inputs[0].name == "input_ids":
        ones = np.ones((1, TOKENS), np.int64)
        return {"input_ids": random.integers(0, 30000, ones.shape), "attention_mask": ones, "token_type_ids": 0 * ones}
    shape = [dim.dim_value for dim in inputs[0].type.tensor_type.shape.dim]
    return {inputs[0].name: random.standard_normal(shape, np.float32)}


def random_weight(random: np.random.Generator, shape: list[int], user: onnx.NodeProto, place: int) -> NDArray[Any]:
    """He's initialization for matrices and filters, scales and variances near 1, and small offsets."""
    if len(shape) > 1:
        fan_in = shape[-1] if shape[:-2] == [1, 1] else int(np.prod(shape[1:]))
        return random.standard_normal(shape, np.float32) * np.float32(np.sqrt(2 / fan_in))
    if user.op_type == "Mul" or (user.op_type == "BatchNormalization" and place in (1, 4)):
        return random.uniform(0.5, 1.5, shape).astype(np.float32)
    return random.standard_normal(shape, np.float32) * np.float32(0.1)


def real_user(graph: onnx.GraphProto, name: str) -> tuple[onnx.NodeProto, int]:
    """The node that computes with a value, and which of its operands that is."""
    user = next(node for node in graph.node if name in node.input)
    if user.op_type in ("Unsqueeze", "Reshape"):
        return real_user(graph, user.output[0])
    return user, list(user.input).index(name)


def scale_initializer(tensor: onnx.TensorProto, factor: float) -> None:
    tensor.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(tensor) * np.float32(factor), tensor.name))


def weight_matrices(model: onnx.ModelProto) -> list[onnx.TensorProto]:
    """The weights of the Conv, Gemm and MatMul layers, in the order of the layers."""
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [node for node in model.graph.node if node.op_type in ("Conv", "Gemm", "MatMul")]
    return [tensors[node.input[1]] for node in layers if node.input[1] in tensors]


def tame_logits(model: onnx.ModelProto) -> None:
    """Scales the last layer so that the final Softmax does not saturate, as that of a trained model does not."""
    last = model.graph.node[-1]
    if last.op_type != "Softmax":
        return
    model.graph.output.append(helper.make_empty_tensor_value_info(last.input[0]))
    logits = session(model).run([last.input[0]], feeds_for(model))[0]
    model.graph.output.pop()
    last_weights = [tensor for tensor in model.graph.initializer if len(tensor.dims) > 1][-1]
    scale_initializer(last_weights, 2 / float(logits.std()))


def light_model(name: str) -> onnx.ModelProto:
    """One of onnx's light models, with random constants in place of its ConstantOfShape weights."""
    model = onnx.load(LIGHT_FOLDER / f"light_{name}.onnx")
    graph = model.graph
    inputs = required_inputs(model)
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    layers = [node for node in graph.node if node.op_type != "ConstantOfShape"]
    random = np.random.default_rng(0)
    shapes = {
        node.output[0]: numpy_helper.to_array(tensors.pop(node.input[0])).tolist()
        for node in graph.node
        if node.op_type == "ConstantOfShape"
    }
    # The light models keep a few small trained tensors, whose sizes do not suit random neighbours.
    shapes |= {key: list(tensor.dims) for key, tensor in tensors.items() if tensor.data_type == tensor.FLOAT}
    used = list(dict.fromkeys(operand for node in layers for operand in node.input))
    for key in filter(shapes.__contains__, used):
        tensors[key] = numpy_helper.from_array(random_weight(random, shapes[key], *real_user(graph, key)), key)
    weighted = helper.make_graph(layers, name, inputs, graph.output, [tensors[key] for key in used if key in tensors])
    model = helper.make_model(weighted, opset_imports=model.opset_import, ir_version=7)
    tame_logits(model)
    return model


class Calibration(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, model: onnx.ModelProto) -> None:
        self.feeds = (feeds_for(model, seed) for seed in range(4))

    def get_next(self) -> Feeds | None:
        return next(self.feeds, None)


def quantized_resnet(name: str, path: Path) -> onnx.ModelProto:
    model = onnx.version_converter.convert_version(onnx.load(model_path("resnet50", "onnxslim")), 13)
    if name == "resnet50_static":
        quantization.quantize_static(model, path, Calibration(model))
    else:
        quantization.quantize_dynamic(model, path, weight_type=quantization.QuantType.QUInt8)
    return onnx.load(path)


def with_weights_off(model: onnx.ModelProto) -> onnx.ModelProto:
    """The weights of the middle layer are 1.001 times what they were."""
    matrices = weight_matrices(model)
    scale_initializer(matrices[len(matrices) // 2], 1 + 1e-3)
    return model


def with_wrong_pads(model: onnx.ModelProto) -> onnx.ModelProto:
    """The middle one of the padded convolutions has all its padding on one side."""
    convolutions = [node for node in model.graph.node if node.op_type in ("Conv", "ConvInteger")]
    pads = [field for node in convolutions for field in node.attribute if field.name == "pads" and any(field.ints)]
    pads[len(pads) // 2].ints[:] = [2, 2, 0, 0]
    return model


CORRECT_FORMS: dict[str, Callable[[onnx.ModelProto], onnx.ModelProto]] = {
    "onnxslim": onnxslim.slim,
    "onnxsim": lambda model: onnxsim.simplify(model)[0],
}
FAULTY_FORMS = {"weights-off": with_weights_off, "wrong-pads": with_wrong_pads}


def model_path(name: str, form: str = "original") -> Path:
    path = ROOT / "build" / "models" / f"{name}.{form}.onnx"
    if path.exists():
        return path
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".draft")
    if form in CORRECT_FORMS:
        model = CORRECT_FORMS[form](onnx.load(model_path(name)))
    elif form in FAULTY_FORMS:
        model = FAULTY_FORMS[form](onnx.load(model_path(name, "onnxslim")))
    elif name == "minilm":
        model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"))
    elif name in EXPORTED_MODELS:
        raise SystemExit(f"{path} is missing; make it with benchmarks/export_models.py")
    elif name in QUANTIZED_MODELS:
        model = quantized_resnet(name, draft)
    else:
        model = light_model(name)
    onnx.save(model, draft)
    return draft.rename(path)
