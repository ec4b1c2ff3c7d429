"""The quantizers of onnxruntime.quantization: dynamic, static with calibration, and of weights by blocks."""

from __future__ import annotations

import enum
import importlib.util
import os
import tempfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import onnx
import onnxruntime
from onnxruntime import quantization

from ....targets.adapter import Description, PassSpec, Untranslatable
from ..adapter import OnnxAdapter
from ..runtime import plain_session
from .ort import missing_kernels

SUMMARY = "The quantizers of onnxruntime.quantization"
PACKAGES = "onnxruntime onnx onnx-ir sympy"

UNSIGNED = quantization.QuantType.QUInt8
PRODUCTS = ["MatMul", "Gemm", "Conv", "Relu", "Clip"]

SETTINGS: dict[str, dict[str, Any]] = {
    "quantize_dynamic.MatMul": {"op_types_to_quantize": ["MatMul"]},
    "quantize_dynamic.MatMul.per_channel": {"op_types_to_quantize": ["MatMul"], "per_channel": True},
    "quantize_dynamic.MatMul.QUInt8": {"op_types_to_quantize": ["MatMul"], "weight_type": UNSIGNED},
    "quantize_dynamic.Conv": {"op_types_to_quantize": ["Conv"]},
    "quantize_dynamic.Conv.QUInt8": {"op_types_to_quantize": ["Conv"], "weight_type": UNSIGNED},
    "quantize_dynamic.Gather": {"op_types_to_quantize": ["Gather"]},
    "quantize_static.QDQ": {"op_types_to_quantize": PRODUCTS},
    "quantize_static.QDQ.per_channel": {"op_types_to_quantize": PRODUCTS, "per_channel": True},
    "quantize_static.QDQ.symmetric": {"op_types_to_quantize": PRODUCTS, "extra_options": {"ActivationSymmetric": True}},
    "quantize_static.QOperator": {
        "op_types_to_quantize": PRODUCTS,
        "quant_format": quantization.QuantFormat.QOperator,
        "activation_type": UNSIGNED,
    },
    "MatMulNBits": {"block_size": 16},
    "MatMulNBits.symmetric": {"block_size": 16, "is_symmetric": True},
    "MatMulNBits.QDQ": {"block_size": 16, "quant_format": quantization.QuantFormat.QDQ},
    "MatMulNBits.Gather": {"block_size": 16, "op_types_to_quantize": ("Gather",)},
}

DYNAMIC = """\
import tempfile
from onnxruntime import quantization
def optimize(model):
    with tempfile.NamedTemporaryFile(suffix=".onnx") as file:
        quantization.quantize_dynamic(model, file.name{})
        return onnx.load(file.name)"""
BY_BLOCKS = """\
import copy
from onnxruntime import quantization
from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
def optimize(model):
    quantizer = MatMulNBitsQuantizer(copy.deepcopy(model){})
    quantizer.process()
    quantizer.model.topological_sort()
    return quantizer.model.model"""

# Every other reader of a weight gets it as it was quantized, and `int8` lets only products move.
UNSHARED = "no-shared-weights"
FINITE = "finite-weights"
CALIBRATION_RUNS = 16


def calibration_inputs(model: onnx.ModelProto) -> Iterator[dict[str, Any]]:
    """Normal floats, and 0 for all else, which is inside any table. A named size is 2."""
    random = np.random.RandomState(0)
    defaults = {tensor.name for tensor in model.graph.initializer}
    for _ in range(CALIBRATION_RUNS):
        inputs = {}
        for value in (value for value in model.graph.input if value.name not in defaults):
            shape = [dim.dim_value if dim.HasField("dim_value") else 2 for dim in value.type.tensor_type.shape.dim]
            dtype = onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type)
            inputs[value.name] = np.asarray(random.standard_normal(shape) * (dtype.kind == "f"), dtype)
        yield inputs


class Calibration:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.left = calibration_inputs(model)

    def get_next(self) -> dict[str, Any] | None:
        return next(self.left, None)


def quantized(data: bytes, name: str, settings: dict[str, Any]) -> bytes:
    model = onnx.load_from_string(data)
    if name.startswith("MatMulNBits"):
        from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer

        quantizer = MatMulNBitsQuantizer(model, **settings)
        quantizer.process()
        quantizer.model.topological_sort()
        return bytes(quantizer.model.model.SerializeToString())
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        if name.startswith("quantize_static"):
            quantization.quantize_static(model, path, Calibration(onnx.load_from_string(data)), **settings)
        else:
            quantization.quantize_dynamic(model, path, **settings)
        return bytes(onnx.load(path).SerializeToString())


def transform(data: bytes, passes: list[str]) -> bytes:
    if passes == ["default"]:
        return quantized(data, "", {})
    for name in passes:
        data = quantized(data, name, SETTINGS[name])
    # An empty list of operators would stand for all.
    return data if passes else quantized(data, "", {"op_types_to_quantize": ["Nothing"]})


def examples(passes: list[str]) -> list[str]:
    if len(passes) != 1 or passes[0].startswith("quantize_static"):
        return []
    settings = SETTINGS.get(passes[0], {})
    arguments = "".join(
        f", {key}=quantization.{type(value).__name__}.{value.name}"
        if isinstance(value, enum.Enum)
        else f", {key}={value}"
        for key, value in settings.items()
    )
    return [(BY_BLOCKS if passes[0].startswith("MatMulNBits") else DYNAMIC).format(arguments)]


def reads_in(graph: Any) -> Iterator[tuple[str, bool]]:
    """Each name that is read, at any depth, and whether a product reads it as one of its two factors."""
    yield from ((result.name, False) for result in graph.output)
    for node in graph.node:
        is_product = node.op_type in ("MatMul", "Gemm", "Conv")
        yield from ((name, is_product and place < 2) for place, name in enumerate(node.input))
        yield from (read for attribute in node.attribute for read in reads_in(attribute.g))


def calibration_fault(data: bytes) -> str | None:
    model = onnx.load_from_string(data)
    if not next(calibration_inputs(model)):
        return "the model has no input to calibrate it on"
    try:
        session = plain_session(data)
        results = [session.run(None, inputs) for inputs in calibration_inputs(model)]
    except Exception as fault:
        return f"the model does not run on the inputs that calibrate it: {fault}"
    if not all(np.size(each) and np.isfinite(each).all() for result in results for each in result):
        return "the model has no finite range on the inputs that calibrate it"
    return None


class Quantizers(OnnxAdapter):
    adds_operators = True

    def transform(self, data: bytes, passes: list[str]) -> bytes:
        if any(name.startswith("quantize_static") for name in passes) and (fault := calibration_fault(data)):
            raise Untranslatable(fault)
        return transform(data, passes)

    def unmet(self, data: bytes) -> list[str]:
        graph = onnx.load_from_string(data).graph
        reads = set(reads_in(graph))
        is_shared = any({(weight.name, True), (weight.name, False)} <= reads for weight in graph.initializer)
        floats = (onnx.numpy_helper.to_array(weight) for weight in graph.initializer)
        is_finite = all(np.isfinite(values).all() for values in floats if values.dtype.kind == "f")
        return [name for name, holds in ((UNSHARED, not is_shared), (FINITE, is_finite)) if not holds]

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        if isinstance(error, ValueError) and "to be an initializer" in str(error):
            return "the quantizer takes a convolution with a bias only if its weights are constant"
        return super().refusal(data, error)


def open_target(name: str) -> OnnxAdapter:
    has_blocks = importlib.util.find_spec("onnxruntime.quantization.matmul_nbits_quantizer") is not None
    names = [name for name in SETTINGS if has_blocks or not name.startswith("MatMulNBits")]
    description = Description(
        version=f"onnxruntime {onnxruntime.__version__}",
        passes=[
            PassSpec(
                name, numerics="int8", needs=[UNSHARED, FINITE], cost=4 if name.startswith("quantize_static") else 1
            )
            for name in names
        ],
        default_pipeline=["quantize_dynamic.MatMul", "quantize_dynamic.Conv", "quantize_dynamic.Gather"],
        # It always drops unused defaults, and writes a Gemm as a MatMul and an Add.
        control=PassSpec("", waives=["input.dropped"]),
        control_rewrites=True,
        control_removes=["Gemm"],
        default=PassSpec("", needs=[UNSHARED, FINITE]),
        conditions={UNSHARED: "Only products read the weights of products", FINITE: "No weight is infinite or NaN"},
        missing_kernels=missing_kernels(),
    )
    return Quantizers(__name__, description)
