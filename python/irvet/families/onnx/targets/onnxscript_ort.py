"""ONNX Script's fusions into the operators of ONNX Runtime."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import onnx
import onnx_ir
import onnx_ir.passes.common
import onnxscript.optimizer
from onnxscript.rewriter.ort_fusions import _core

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter
from .ort import missing_kernels

SUMMARY = "ONNX Script's fusions for ONNX Runtime"
PACKAGES = "onnxscript onnxruntime"

# In the order of `optimize_for_ort`. Each is a function that counts its rewrites, or a module of rules.
FUSIONS = """
    shape_optimization fuse_erfgelu fuse_rms_normalization fuse_skip_layer_normalization fuse_skip_rms_normalization
    fuse_rotary_embedding fuse_cos_sin_cache fuse_partial_rotary_embedding fuse_sdpa fuse_gqa fuse_qkv_gqa fuse_mha1
    fuse_mha2 fuse_mha_scale fuse_mha_bias fuse_attention fuse_gelu fuse_bias_gelu softmax fused_matmul_rule_sets
""".split()

# These match an operator that exists only in the course of one call, so its maker runs in that call.
MAKERS = {
    "fuse_cos_sin_cache": "fuse_rotary_embedding",
    "fuse_gqa": "fuse_sdpa",
    "fuse_mha1": "fuse_sdpa",
    "fuse_mha2": "fuse_sdpa",
}

# These match only the runtime's operators that others have made.
PREPARED_BY = {
    "fuse_skip_rms_normalization": ["fuse_rms_normalization"],
    "fuse_partial_rotary_embedding": ["fuse_cos_sin_cache"],
    "fuse_gqa": ["fuse_cos_sin_cache"],
    "fuse_qkv_gqa": ["fuse_cos_sin_cache", "fuse_gqa"],
    "fuse_mha_scale": ["fuse_mha2"],
    "fuse_mha_bias": ["fuse_mha2"],
    "fuse_attention": ["fuse_mha2", "fuse_mha_bias"],
}


def fusion_named(name: str) -> Callable[[Any], int]:
    found: Any = getattr(_core, name)
    if name == "fuse_sdpa":
        return lambda model: int(found(model, apply_shape_inference=True))
    if not callable(found):
        found = (found.rules if hasattr(found, "rules") else getattr(found, name)()).apply_to_model
    return lambda model: int(found(model))


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx_ir.from_proto(onnx.load_from_string(data))
    if passes == ["default"]:
        return bytes(onnx_ir.to_proto(_core.optimize_for_ort(model)[0]).SerializeToString())
    # The rules read shapes and constants.
    onnx_ir.passes.common.ShapeInferencePass()(model)
    onnxscript.optimizer.basic_constant_propagation(model.graph.all_nodes())
    needed = {*passes, *(MAKERS[name] for name in passes if name in MAKERS)}
    counts = {name: fusion_named(name)(model) for name in FUSIONS if name in needed}
    if passes and not any(counts[name] for name in passes):
        return data
    if counts.get("fuse_sdpa"):
        _core.replace_sdpa_by_mha(model)
    if counts.get("fuse_rotary_embedding"):
        onnx_ir.passes.common.InlinePass()(model)
    return bytes(onnx_ir.to_proto(model).SerializeToString())


class Fusions(OnnxAdapter):
    adds_operators = True


def open_target(name: str) -> OnnxAdapter:
    description = Description(
        version=f"onnxscript {onnxscript.__version__} with onnx_ir {onnx_ir.__version__}",
        passes=[PassSpec(name, requires=PREPARED_BY.get(name, [])) for name in FUSIONS],
        default_pipeline=FUSIONS,
        # It turns defaults into constants.
        default=PassSpec("", waives=["input.dropped"]),
        missing_kernels=missing_kernels(),
    )
    return Fusions(__name__, description)
