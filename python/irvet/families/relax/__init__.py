"""Relax, the graph IR of Apache TVM: a hosted family."""

from __future__ import annotations

import sys
from typing import Any

EXTENSION = ".json"
TOOLS_TARGET = "tvm"
PACKAGES = "apache-tvm apache-tvm-ffi numpy"
OLDEST = {"apache-tvm": "0.27.0"}


def claims(a_pass: Any) -> bool:
    return any(base.__module__.startswith("tvm.") for base in type(a_pass).__mro__)


def name_of(a_pass: Any) -> str | None:
    return str(a_pass.info.name) if hasattr(a_pass, "info") else None


def file_of(model: Any) -> bytes | None:
    is_ours = type(model).__module__.startswith("tvm.")
    return str(sys.modules["tvm"].ir.save_json(model)).encode() if is_ours else None
