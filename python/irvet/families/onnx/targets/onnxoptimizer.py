"""onnxoptimizer."""

from __future__ import annotations

import onnx
import onnxoptimizer

from ....targets.adapter import Description, PassSpec, form_passes
from ..adapter import OnnxAdapter

SUMMARY = "ONNX's own optimizer"
PACKAGES = "onnxoptimizer"

SPECIAL_PASSES = [
    PassSpec("lift_lexical_references", "Leaves ONNX: lists captured values in an attribute", in_group=False),
    PassSpec("split_init", "Keeps only the constant part of the model", in_group=False),
    PassSpec("split_predict", "Turns the constant part of the model into inputs", in_group=False),
    PassSpec("rename_input_output", "Renames inputs and outputs", waives=["same-interface"], changes_form=True),
    *form_passes("extract_constant_to_initializer set_unique_name_for_nodes"),
    PassSpec("rewrite_input_dtype", "Narrows i64 inputs to i32", waives=["same-dtypes"], in_group=False),
]


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnxoptimizer.optimize(onnx.load_from_string(data), None if passes == ["default"] else passes)
    return bytes(model.SerializeToString())


def examples(passes: list[str]) -> list[str]:
    chosen = "" if passes == ["default"] else f", {passes!a}"
    return [f"import onnxoptimizer\ndef optimize(model):\n    return onnxoptimizer.optimize(model{chosen})"]


def open_target(name: str) -> OnnxAdapter:
    special = {spec.name: spec for spec in SPECIAL_PASSES}
    description = Description(
        version=f"onnxoptimizer {onnxoptimizer.__version__}",
        passes=[special.get(name, PassSpec(name)) for name in onnxoptimizer.get_available_passes()],
        default_pipeline=onnxoptimizer.get_fuse_and_elimination_passes(),
        in_python=False,
    )
    return OnnxAdapter(__name__, description)
