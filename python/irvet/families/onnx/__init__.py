"""ONNX's checker, runtime and targets. irvet itself lowers and lifts it, in families/onnx of the C++ sources."""

from __future__ import annotations

import sys
from typing import Any

EXTENSION = ".onnx"
# What checking and running a program takes.
PACKAGES = "numpy onnx onnxruntime"
# The first releases that irvet is measured on.
OLDEST = {
    "onnx": "1.19.0",
    "onnxconverter-common": "1.16.0",
    "onnxoptimizer": "0.3.13",
    "onnxruntime": "1.20.1",
    "onnxscript": "0.5.2",
    "onnxsim": "0.4.36",
    "onnxslim": "0.1.68",
}


def claims(a_pass: Any) -> bool:
    return True


def name_of(a_pass: Any) -> str | None:
    return None


def file_of(model: Any) -> bytes | None:
    proto = sys.modules["onnx_ir"].to_proto(model) if type(model).__module__.startswith("onnx_ir") else model
    return bytes(proto.SerializeToString()) if hasattr(proto, "SerializeToString") else None
