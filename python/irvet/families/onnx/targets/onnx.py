"""ONNX's own transformations: the version converter, the inliner and shape inference."""

from __future__ import annotations

import re

import onnx
import onnx.inliner
import onnx.version_converter

from ....targets.adapter import Description, PassSpec
from ..adapter import OnnxAdapter

SUMMARY = "ONNX's version converter, inliner and shape inference"
PACKAGES = "onnx"

OLDEST_OPSET = 7
# A conversion takes every step on its way, so a few goals and the newest do. Below these, most are declined.
GROUPED_OPSETS = [12, 18]


def transform(data: bytes, passes: list[str]) -> bytes:
    model = onnx.load_from_string(data)
    for name in passes:
        function, _, setting = name.partition(".")
        if function == "convert_version":
            model = onnx.version_converter.convert_version(model, int(setting))
        elif function == "inline_local_functions":
            model = onnx.inliner.inline_local_functions(model)
        elif function == "inline_schema_functions":
            # Some definitions depend on the types of their operands.
            model = onnx.shape_inference.infer_shapes(model)
            model = onnx.inliner.inline_selected_functions(model, [], exclude=True, inline_schema_functions=True)
        else:
            model = onnx.shape_inference.infer_shapes(model, data_prop=setting == "data_prop")
    return bytes(model.SerializeToString())


def is_declined(data: bytes, message: str) -> bool:
    """An adapter says so, or the result uses what an older opset lacks. A newer one has all that is needed."""
    if invalid := re.search(r"failed validation for target opset (\d+)", message):
        opsets = onnx.load_from_string(data).opset_import
        return any(opset.version > int(invalid[1]) for opset in opsets if opset.domain in ("", "ai.onnx"))
    return "version_converter" in message


class Onnx(OnnxAdapter):
    def refusal(self, data: bytes, error: BaseException) -> str | None:
        if is_declined(data, str(error)):
            return f"the version converter declines: {str(error).splitlines()[0]}"
        return super().refusal(data, error)


def conversion(opset: int) -> PassSpec:
    return PassSpec(
        f"convert_version.{opset}",
        f"Converts to opset {opset}",
        # A runtime need not have a kernel for every version of an operator.
        waives=["runs"],
        in_group=opset in [*GROUPED_OPSETS, onnx.defs.onnx_opset_version()],
        changes_form=True,
    )


def open_target(name: str) -> OnnxAdapter:
    passes = [
        PassSpec("inline_local_functions", "Inlines the model's own functions"),
        PassSpec("inline_schema_functions", "Also inlines the operators that ONNX defines by a function"),
        PassSpec("infer_shapes", "States the type of each value", changes_form=True),
        PassSpec("infer_shapes.data_prop", "Also follows the values of shapes", changes_form=True),
        *map(conversion, range(OLDEST_OPSET, onnx.defs.onnx_opset_version() + 1)),
    ]
    return Onnx(__name__, Description(f"onnx {onnx.__version__}", passes, [], runs_sets=False, in_python=False))
