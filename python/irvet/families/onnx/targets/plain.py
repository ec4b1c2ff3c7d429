"""No passes: only what the interpreter has of ONNX's tools, for `irvet check` and for reading files."""

from __future__ import annotations

from ....targets.adapter import Description
from ..adapter import OnnxAdapter


def open_target(name: str) -> OnnxAdapter:
    return OnnxAdapter(__name__, Description("", [], [], runs_sets=False, in_python=False))
