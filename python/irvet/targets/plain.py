"""No passes: only what the interpreter has of ONNX's tools, for `irvet check` and for reading files."""

from __future__ import annotations

from .adapter import Adapter, Description


def open_target(name: str) -> Adapter:
    return Adapter(__name__, Description("", [], [], runs_sets=False, in_python=False))
