"""PyTorch's FX graphs: a hosted family that has programs of its own."""

from __future__ import annotations

import functools
import inspect
import io
import re
import sys
from typing import Any

EXTENSION = ".pt2"
TOOLS_TARGET = "torch"
PACKAGES = "numpy torch"
OLDEST = {"torch": "2.14.1", "executorch": "1.6.0"}

TAKEN_TYPES = re.compile(r"\b(GraphModule|ExportedProgram|fx\.(graph\.)?Graph)\b")
# No graph of ONNX's has these.
FX_ATTRIBUTES = {"find_nodes", "recompile", "graph_module", "erase_node", "call_function", "eliminate_dead_code"}


def function_of(a_pass: Any) -> Any:
    while isinstance(a_pass, functools.partial):
        a_pass = a_pass.func
    if inspect.isroutine(a_pass):
        return inspect.unwrap(a_pass)
    return getattr(a_pass, "call", None) or getattr(type(a_pass), "__call__", None)  # noqa: B004


def claims(a_pass: Any) -> bool:
    if "torch" not in sys.modules:
        return False
    kind = a_pass if inspect.isclass(a_pass) else type(a_pass)
    if any(base.__module__.startswith(("torch.", "executorch.")) for base in kind.__mro__):
        return True
    function = function_of(a_pass)
    if TAKEN_TYPES.search(" ".join(map(str, getattr(function, "__annotations__", {}).values()))):
        return True
    if FX_ATTRIBUTES & set(getattr(getattr(function, "__code__", None), "co_names", ())):
        return True
    imported = {
        str(value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")).partition(".")[0]
        for value in getattr(function, "__globals__", {}).values()
    }
    return "torch" in imported and not any(name.startswith("onnx") for name in {*imported, *sys.modules})


def name_of(a_pass: Any) -> str | None:
    return getattr(a_pass, "pass_name", None)


def file_of(model: Any) -> bytes | None:
    if type(model).__name__ != "ExportedProgram":
        return None
    file = io.BytesIO()
    sys.modules["torch"].export.save(model, file)
    return file.getvalue()
