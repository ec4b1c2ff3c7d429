"""MLIR, through its generic text: a hosted family whose programs are all its own."""

from __future__ import annotations

import inspect
from typing import Any

EXTENSION = ".mlir"
TOOLS_TARGET = "mlir stablehlo iree"
PACKAGES = "numpy"
OPS_FILES = "functions that are named as operations"
OLDEST = {"torch-mlir": "20261001", "iree-base-compiler": "3.14.0", "enzyme-ad": "0.0.16"}


def claims(a_pass: Any) -> bool:
    """A function from `str` to `str`."""
    stated = list(inspect.unwrap(a_pass).__annotations__.values()) if inspect.isfunction(a_pass) else []
    return bool(stated) and all(each in (str, "str") for each in (stated[0], stated[-1]))


def name_of(a_pass: Any) -> str | None:
    return None


def file_of(model: Any) -> bytes | None:
    return str(model).encode() if type(model).__name__ == "Module" and hasattr(model, "operation") else None
