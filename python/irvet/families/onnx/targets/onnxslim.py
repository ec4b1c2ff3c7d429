"""OnnxSlim."""

from __future__ import annotations

import onnx
import onnxslim
from onnxslim.core.pattern.registry import get_fusion_patterns

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter

SUMMARY = "OnnxSlim"
PACKAGES = "onnxslim"

OPTIMIZATIONS = ["constant_folding", "dead_node_elimination", "subexpression_elimination", "weight_tying"]


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    if passes == ["default"]:
        return bytes(onnxslim.slim(model).SerializeToString())
    # The fusion step stays on even with no pattern, so that the control run loads and saves as the others do.
    model = onnxslim.slim(
        model,
        skip_optimizations=[name for name in OPTIMIZATIONS if name not in passes],
        skip_fusion_patterns=[name for name in get_fusion_patterns() if name not in passes],
        no_shape_infer="shape_inference" not in passes,
    )
    return bytes(model.SerializeToString())


def examples(passes: list[str]) -> list[str]:
    call = "import onnxslim\ndef optimize(model):\n    return onnxslim.slim(model{})"
    alone = f""",
        skip_optimizations={[name for name in OPTIMIZATIONS if name not in passes]},
        skip_fusion_patterns=[name for name in get_fusion_patterns() if name not in {passes}],
        no_shape_infer={"shape_inference" not in passes}"""
    return [call.format(""), "from onnxslim.core.pattern.registry import get_fusion_patterns\n" + call.format(alone)]


def open_target(name: str) -> OnnxAdapter:
    names = [OPTIMIZATIONS[0], *get_fusion_patterns(), *OPTIMIZATIONS[1:], "shape_inference"]
    description = Description(
        version=f"onnxslim {onnxslim.__version__}",
        passes=[PassSpec(name, changes_form=name == "shape_inference") for name in names],
        default_pipeline=names,
        # It always turns defaults into constants, and removes inputs that nothing reads.
        control=PassSpec("", waives=["input.dropped"]),
        control_rewrites=True,
        control_removes=[],
    )
    return OnnxAdapter(__name__, description)
