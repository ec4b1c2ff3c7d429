"""What people do to a model before they ship it. Each form is built once, with its weights in a file of their own."""

from collections.abc import Callable
from pathlib import Path

import onnx
import onnxruntime
import onnxslim
from onnxruntime import quantization
from onnxruntime.transformers.onnx_model import OnnxModel
from real_models import Calibration, model_path


def slimmed(source: Path, scratch: Path) -> onnx.ModelProto:
    model: onnx.ModelProto = onnxslim.slim(onnx.load(source))
    return model


def fused(source: Path, scratch: Path) -> onnx.ModelProto:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.optimized_model_filepath = str(scratch)
    onnxruntime.InferenceSession(source, options)
    return onnx.load(scratch)


def in_f16(source: Path, scratch: Path) -> onnx.ModelProto:
    wrapper = OnnxModel(onnx.load(source))
    wrapper.convert_float_to_float16(keep_io_types=True, use_symbolic_shape_infer=False)
    wrapper.topological_sort()
    model: onnx.ModelProto = wrapper.model
    return model


def in_int8(source: Path, scratch: Path) -> onnx.ModelProto:
    """Static for convolutions and dynamic for transformers, as ONNX Runtime's manual advises."""
    model = onnx.load(source)
    if any(node.op_type == "Conv" for node in model.graph.node):
        quantization.quantize_static(model, scratch, Calibration(model), per_channel=True)
    else:
        quantization.quantize_dynamic(model, scratch, op_types_to_quantize=["MatMul"])
    return onnx.load(scratch)


MAKERS: dict[str, Callable[[Path, Path], onnx.ModelProto]] = {
    "f32": slimmed,
    "fused": fused,
    "f16": in_f16,
    "int8": in_int8,
}
NUMERICS = {"f32": "rounding", "fused": "rounding", "f16": "f16", "int8": "int8"}


def form_path(name: str, form: str) -> Path:
    source = model_path(name)
    path = source.with_name(f"{name}.{form}.onnx")
    if not path.exists():
        scratch, weights = path.with_suffix(".draft.onnx"), path.with_suffix(".data")
        weights.unlink(missing_ok=True)
        onnx.save(MAKERS[form](source, scratch), scratch, save_as_external_data=True, location=weights.name)
        scratch.rename(path)
    return path
