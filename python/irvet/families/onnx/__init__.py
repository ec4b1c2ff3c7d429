"""ONNX's checker, runtime and targets. irvet itself lowers and lifts it, in families/onnx of the C++ sources."""

from __future__ import annotations

import sys
from typing import Any

EXTENSION = ".onnx"


def claims(a_pass: Any) -> bool:
    return True


def name_of(a_pass: Any) -> str | None:
    return None


def file_of(model: Any) -> bytes | None:
    proto = sys.modules["onnx_ir"].to_proto(model) if type(model).__module__.startswith("onnx_ir") else model
    return bytes(proto.SerializeToString()) if hasattr(proto, "SerializeToString") else None
