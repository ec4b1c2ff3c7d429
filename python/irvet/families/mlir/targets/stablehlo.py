"""StableHLO's passes, as the torch-mlir wheel has them. It needs no torch."""

from __future__ import annotations

import importlib.metadata

from ..adapter import shipped_tool
from ..tool_adapter import ToolAdapter

SUMMARY = "StableHLO's simplifier, shape refinement and lowering to linalg"
PACKAGES = "torch-mlir==20261001 numpy"
GROUP = r"canonicalize|stablehlo-(aggressive-simplification|refine-shapes|legalize-to-linalg(\.enable-primitive-ops)?)"


def open_target(name: str) -> ToolAdapter:
    tool = shipped_tool("torch_mlir")
    adapter = ToolAdapter(__name__, tool, GROUP, f"StableHLO of torch-mlir {importlib.metadata.version('torch-mlir')}")
    adapter.dialects = ["stablehlo"]
    return adapter
