"""The fusions of onnxruntime.transformers whose results have kernels on a CPU."""

from __future__ import annotations

import importlib
import os
import tempfile
from typing import Any

import onnx
import onnxruntime
from onnxruntime.transformers import optimizer

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter
from .ort import missing_kernels

SUMMARY = "The fusions of onnxruntime.transformers"
PACKAGES = "onnxruntime onnx sympy packaging"

# In the order in which the package runs them for BERT: each class with its module, and each method with its owner.
STEPS = {
    "remove_identity_nodes": "utils",
    "remove_useless_cast_nodes": "utils",
    "FusionConstantFold": "fusion_constant_fold",
    "FusionLayerNormalization": "fusion_layernorm",
    "FusionLayerNormalizationTF": "fusion_layernorm",
    "FusionSimplifiedLayerNormalization": "fusion_simplified_layernorm",
    "FusionGelu": "fusion_gelu",
    "FusionFastGelu": "fusion_fastgelu",
    "FusionQuickGelu": "fusion_quickgelu",
    "adjust_reshape_and_expand": "model",
    "FusionReshape": "fusion_reshape",
    "FusionSkipLayerNormalization": "fusion_skiplayernorm",
    "FusionSkipSimplifiedLayerNormalization": "fusion_simplified_layernorm",
    "FusionRotaryEmbeddings": "fusion_rotary_attention",
    "FusionAttention": "fusion_attention",
    "FusionShape": "fusion_shape",
    "FusionEmbedLayerNormalization": "fusion_embedlayer",
    "remove_useless_reshape_nodes": "utils",
    "prune_graph": "model",
    "FusionBiasGelu": "fusion_biasgelu",
    "FusionBiasSkipLayerNormalization": "fusion_skiplayernorm",
    # Those for other kinds of model, and one that must be asked for.
    "FusionLayerNormalizationNCHW": "fusion_layernorm",
    "FusionTranspose": "fusion_transpose",
    "FusionGeluApproximation": "fusion_gelu_approximation",
}
LAST_FOR_BERT = "FusionBiasSkipLayerNormalization"

# These match only what another has made.
PREPARED_BY = {
    "FusionSkipSimplifiedLayerNormalization": ["FusionSimplifiedLayerNormalization"],
    "FusionAttention": ["FusionLayerNormalization", "FusionSkipLayerNormalization"],
    "FusionEmbedLayerNormalization": ["FusionLayerNormalization", "FusionSkipLayerNormalization", "FusionAttention"],
    "FusionBiasSkipLayerNormalization": ["FusionSkipLayerNormalization"],
}
OWN_CALLS = {
    "FusionAttention": "bert.attention_mask.set_mask_format(2); bert.attention_fusion.apply()",
    "FusionBiasGelu": "bert.fuse_bias_gelu(is_fastgelu=True); bert.fuse_bias_gelu(is_fastgelu=False)",
}

WHOLE_LAYERS = ["FusionAttention", "FusionEmbedLayerNormalization"]


def run_step(bert: Any, name: str) -> None:
    if not name.startswith("Fusion"):
        getattr(bert.utils if STEPS[name] == "utils" else bert, name)()
    elif name == "FusionAttention":
        bert.attention_mask.set_mask_format(optimizer.FusionOptions("bert").attention_mask_format)
        bert.attention_fusion.apply()
    elif name == "FusionBiasGelu":
        bert.fuse_bias_gelu(is_fastgelu=True)
        bert.fuse_bias_gelu(is_fastgelu=False)
    else:
        # The package puts its own folder on the path, and imports its modules from there.
        getattr(importlib.import_module(STEPS[name]), name)(bert).apply()


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    if passes == ["default"]:
        bert = optimizer.optimize_by_fusion(model)
    else:
        bert = optimizer.BertOnnxModel(model)
        for name in passes:
            run_step(bert, name)
    # Saving also sorts the nodes, and imports the runtime's own domain.
    with tempfile.TemporaryDirectory() as folder:
        bert.save_model_to_file(os.path.join(folder, "model.onnx"))
    return bytes(bert.model.SerializeToString())


def examples(passes: list[str]) -> list[str]:
    call = """\
from onnxruntime.transformers import optimizer
def optimize(model):
    bert = optimizer.{}
    bert.topological_sort()
    if not any(opset.domain == "com.microsoft" for opset in bert.model.opset_import):
        bert.model.opset_import.add(domain="com.microsoft", version=1)
    return bert.model"""
    if passes == ["default"]:
        return [call.format("optimize_by_fusion(model)")]
    steps = ["BertOnnxModel(model)"]
    for name in passes:
        if name in OWN_CALLS or not name.startswith("Fusion"):
            steps.append(OWN_CALLS.get(name, f"bert.{'utils.' if STEPS[name] == 'utils' else ''}{name}()"))
        else:
            steps.append(f"from {STEPS[name]} import {name}; {name}(bert).apply()")
    return [call.format("\n    ".join(steps))]


class Transformers(OnnxAdapter):
    adds_operators = True


def spec_of(name: str) -> PassSpec:
    if name == "FusionGeluApproximation":
        return PassSpec(name, "Puts the approximation by tanh in Gelu's place", waives=["same-values"])
    return PassSpec(name, requires=PREPARED_BY.get(name, []), cost=10 if name in WHOLE_LAYERS else 1)


def open_target(name: str) -> OnnxAdapter:
    names = list(STEPS)
    description = Description(
        version=f"onnxruntime {onnxruntime.__version__}",
        passes=[spec_of(name) for name in names],
        default_pipeline=names[: names.index(LAST_FOR_BERT) + 1],
        # Most fusions prune the graph, which removes the inputs that nothing reads.
        control=PassSpec("", waives=["input.dropped"]),
        missing_kernels=missing_kernels(),
        domains=["com.microsoft"],
    )
    return Transformers(__name__, description)
