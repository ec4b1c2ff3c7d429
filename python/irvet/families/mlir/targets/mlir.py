"""The passes of the tool that --opt names, or else of upstream's mlir-opt."""

from __future__ import annotations

from ....targets.adapter import UsageError
from ..adapter import system_tool
from ..tool_adapter import ToolAdapter

SUMMARY = "The passes of any *-opt program: that of --opt, else mlir-opt"
PACKAGES = "numpy"
GROUP = (
    r"canonicalize|cse|sccp|remove-dead-values|fold-tensor-subset-ops|convert-elementwise-to-linalg|arith-expand|"
    r"linalg-(?!block-pack|detensorize)[^.]*|linalg-morph-ops\..*|linalg-fold-unit-extent-dims\..*|"
    r"tosa-(?!narrow|attach|validate|to-mlprogram|convert|test|to-linalg\.).*"
)


def open_target(name: str) -> ToolAdapter:
    if not (tool := system_tool()):
        raise UsageError("mlir needs an *-opt program: name yours with --opt, or run `apt install mlir-22-tools`")
    return ToolAdapter(__name__, tool, GROUP)
