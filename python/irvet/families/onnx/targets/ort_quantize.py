"""The quantizers of onnxruntime.quantization that need no calibration, with steps no coarser than `int8` allows."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterator
from typing import Any

import onnx
import onnxruntime
from onnxruntime import quantization

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter
from .ort import missing_kernels

SUMMARY = "The dynamic 8-bit quantizers of onnxruntime.quantization"
PACKAGES = "onnxruntime onnx sympy"

SETTINGS: dict[str, dict[str, Any]] = {
    "quantize_dynamic.MatMul": {"op_types_to_quantize": ["MatMul"]},
    "quantize_dynamic.MatMul.per_channel": {"op_types_to_quantize": ["MatMul"], "per_channel": True},
    "quantize_dynamic.MatMul.QUInt8": {
        "op_types_to_quantize": ["MatMul"],
        "weight_type": quantization.QuantType.QUInt8,
    },
    "quantize_dynamic.Conv": {"op_types_to_quantize": ["Conv"]},
    "quantize_dynamic.Conv.QUInt8": {"op_types_to_quantize": ["Conv"], "weight_type": quantization.QuantType.QUInt8},
}

# Every other reader of a weight gets it as it was quantized, and `int8` lets only products move.
UNSHARED = "no-shared-weights"


def quantized(data: bytes, settings: dict[str, Any]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "model.onnx")
        quantization.quantize_dynamic(onnx.load_from_string(data), path, **settings)
        return bytes(onnx.load(path).SerializeToString())


def transform(data: bytes, passes: list[str]) -> bytes:
    if passes == ["default"]:
        return quantized(data, {})
    # An empty list of operators would stand for all.
    for settings in [SETTINGS[name] for name in passes] or [{"op_types_to_quantize": ["Nothing"]}]:
        data = quantized(data, settings)
    return data


def reads_in(graph: Any) -> Iterator[tuple[str, bool]]:
    """Each name that is read, at any depth, and whether a product reads it as one of its two factors."""
    yield from ((result.name, False) for result in graph.output)
    for node in graph.node:
        is_product = node.op_type in ("MatMul", "Gemm", "Conv")
        yield from ((name, is_product and place < 2) for place, name in enumerate(node.input))
        yield from (read for attribute in node.attribute for read in reads_in(attribute.g))


class Quantizers(OnnxAdapter):
    def unmet(self, data: bytes) -> list[str]:
        graph = onnx.load_from_string(data).graph
        reads = set(reads_in(graph))
        is_shared = any({(weight.name, True), (weight.name, False)} <= reads for weight in graph.initializer)
        return [UNSHARED] if is_shared else []

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        if isinstance(error, ValueError) and "to be an initializer" in str(error):
            return "the quantizer takes a convolution with a bias only if its weights are constant"
        return super().refusal(data, error)


def open_target(name: str) -> OnnxAdapter:
    description = Description(
        version=f"onnxruntime {onnxruntime.__version__}",
        passes=[PassSpec(name, numerics="int8", needs=[UNSHARED]) for name in SETTINGS],
        default_pipeline=["quantize_dynamic.MatMul", "quantize_dynamic.Conv"],
        # It always drops unused defaults, and writes a Gemm as a MatMul and an Add.
        control=PassSpec("", waives=["input.dropped"]),
        control_rewrites=True,
        control_removes=["Gemm"],
        # It also quantizes the tables of Gather, for which `int8` has no room.
        default=PassSpec("", waives=["same-values"]),
        conditions={UNSHARED: "Only products read the weights of products"},
        missing_kernels=missing_kernels(),
    )
    return Quantizers(__name__, description)
