"""The converters from f32 to f16 of onnxconverter-common and of ONNX Runtime. Each is a pass, named by its module."""

from __future__ import annotations

import importlib
import importlib.util

import onnx

from .adapter import Adapter, Description, PassSpec

SUMMARY = "The two converters from f32 to f16"
PACKAGES = "onnxconverter-common onnxruntime"

CONVERTERS = ["onnxconverter_common.float16", "onnxruntime.transformers.float16"]


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    for name in CONVERTERS[:1] if passes == ["default"] else passes:
        # The limits are f16's own. One converter would by default clamp constants to 1e4, on purpose.
        model = importlib.import_module(name).convert_float_to_float16(
            model, keep_io_types=True, min_positive_val=5.96e-8, max_finite_val=65504.0
        )
        if name.startswith("onnxruntime."):
            # This one puts its casts last, and leaves it to the package's own sort, which saving runs, to place them.
            importlib.import_module("onnxruntime.transformers.onnx_model").OnnxModel(model).topological_sort()
    return bytes(model.SerializeToString())


class Converters(Adapter):
    def refusal(self, data: bytes, error: BaseException) -> str | None:
        if "already converted to float16" in str(error):
            return "the converter does not take a model that has f16 already"
        return super().refusal(data, error)


def open_target(name: str) -> Adapter:
    installed = [CONVERTERS[0], *(name for name in CONVERTERS[1:] if importlib.util.find_spec(name.partition(".")[0]))]
    packages = [importlib.import_module(name).__name__.partition(".")[0] for name in installed]
    description = Description(
        version=" and ".join(f"{name} {importlib.import_module(name).__version__}" for name in packages),
        passes=[PassSpec(name, numerics="f16") for name in installed],
        default_pipeline=installed[:1],
    )
    return Converters(__name__, description)
