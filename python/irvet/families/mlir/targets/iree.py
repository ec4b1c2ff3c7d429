"""IREE's passes on StableHLO and linalg."""

from __future__ import annotations

import importlib.metadata

from ..adapter import shipped_tool
from ..tool_adapter import ToolAdapter

SUMMARY = "IREE's input conversions, and its global optimizations of linalg"
PACKAGES = "iree-base-compiler==3.14.0 numpy"
GROUP = (
    r"canonicalize|iree-flow-canonicalize|"
    r"iree-stablehlo-(canonicalize|to-stablehlo-preprocessing|legalize-control-flow|legalize-shape-computations|"
    r"preprocessing-(dot|gather|unfuse|lower-bounds)[^.]*)|"
    r"iree-global-opt-(decompose-concat|detach|erase-unused|fold-broadcast|generalize|propagate-linalg|raise|convert-strided)[^.]*|"
    r"iree-dispatch-creation-(bubble-up-expand|elementwise-op|fold-unit-extent-dims-for|fuse-multi|fusion-pre|sink-resh|"
    r"tensor-pad|transpose-generic)[^.]*"
)


def open_target(name: str) -> ToolAdapter:
    tool = shipped_tool("iree.compiler")
    return ToolAdapter(__name__, tool, GROUP, f"IREE {importlib.metadata.version('iree-base-compiler')}")
