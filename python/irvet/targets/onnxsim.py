"""ONNX Simplifier."""

from __future__ import annotations

import functools
import inspect

import onnx
import onnx.parser
import onnxsim

from .adapter import Adapter, Description, PassSpec

# Copying the schemas of custom operators takes most of a call's time, and there are none. Old releases never do it.
OPTIONS = (
    {"import_custom_schemas": False}
    if "import_custom_schemas" in inspect.signature(onnxsim.simplify).parameters
    else {}
)


@functools.cache
def optimizers() -> list[str]:
    # Its own optimizers are registered by the first call.
    onnxsim.simplify(
        onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 13]> g (float x) => (float y) {y = Relu(x)}')
    )
    return list(onnxsim.onnx_simplifier.C._list_optimizers())


def transform(data: bytes, passes: list[str]) -> bytes:
    skipped = [] if passes == ["default"] else ["constant_folding", "shape_inference", *optimizers()]
    skipped = [name for name in skipped if name not in passes]
    model, _ = onnxsim.simplify(
        onnx.load_from_string(data),
        skipped_optimizers=[name for name in skipped if name in optimizers()],
        skip_constant_folding="constant_folding" in skipped,
        skip_shape_inference="shape_inference" in skipped,
        mutable_initializer=True,
        **OPTIONS,
    )
    return bytes(model.SerializeToString())


def open_target(name: str) -> Adapter:
    names = ["shape_inference", *optimizers(), "constant_folding"]
    description = Description(f"onnxsim {onnxsim.__version__}", [PassSpec(name) for name in names], names)
    return Adapter(__name__, description)
