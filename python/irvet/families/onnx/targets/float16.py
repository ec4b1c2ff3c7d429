"""The converters from f32 to f16 of onnxconverter-common and of ONNX Runtime. Each is a pass, named by its module."""

from __future__ import annotations

import importlib
import importlib.util
from collections.abc import Iterator
from typing import Any

import onnx

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter

SUMMARY = "The two converters from f32 to f16"
PACKAGES = "onnxconverter-common onnxruntime"

CONVERTERS = ["onnxconverter_common.float16", "onnxruntime.transformers.float16"]
UNCLAMPED = "no-clamped-constants"


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    if passes == ["default"]:
        return bytes(importlib.import_module(CONVERTERS[0]).convert_float_to_float16(model).SerializeToString())
    for name in passes:
        # The limits are f16's own. One converter would by default clamp constants to 1e4, on purpose.
        model = importlib.import_module(name).convert_float_to_float16(
            model, keep_io_types=True, min_positive_val=5.96e-8, max_finite_val=65504.0
        )
        if name.startswith("onnxruntime."):
            # This one puts its casts last, and leaves it to the package's own sort, which saving runs, to place them.
            importlib.import_module("onnxruntime.transformers.onnx_model").OnnxModel(model).topological_sort()
    return bytes(model.SerializeToString())


def floats_in(graph: Any) -> Iterator[Any]:
    tensors = list(graph.initializer)
    for attribute in (attribute for node in graph.node for attribute in node.attribute):
        tensors.append(attribute.t)
        yield from floats_in(attribute.g) if attribute.HasField("g") else ()
    yield from (onnx.numpy_helper.to_array(each) for each in tensors if each.data_type == onnx.TensorProto.FLOAT)


class Converters(OnnxAdapter):
    def unmet(self, data: bytes) -> list[str]:
        sizes = (abs(values) for values in floats_in(onnx.load_from_string(data).graph))
        return [UNCLAMPED] if any(((size > 1e4) & (size <= 65504)).any() for size in sizes) else []

    def refusal(self, data: bytes, error: BaseException) -> str | None:
        if "already converted to float16" in str(error):
            return "the converter does not take a model that has f16 already"
        return super().refusal(data, error)


def open_target(name: str) -> OnnxAdapter:
    installed = [CONVERTERS[0], *(name for name in CONVERTERS[1:] if importlib.util.find_spec(name.partition(".")[0]))]
    packages = [importlib.import_module(name).__name__.partition(".")[0] for name in installed]
    description = Description(
        version=" and ".join(f"{name} {importlib.import_module(name).__version__}" for name in packages),
        passes=[PassSpec(name, numerics="f16") for name in installed],
        default_pipeline=installed[:1],
        default=PassSpec("", waives=["same-dtypes"], needs=[UNCLAMPED]),
        conditions={UNCLAMPED: "No constant that f16 could hold is beyond 1e4, to which the usual call clamps it"},
    )
    return Converters(__name__, description)
