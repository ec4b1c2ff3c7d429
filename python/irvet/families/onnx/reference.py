"""Runs models on ONNX's own reference implementation."""

from __future__ import annotations

import numpy as np
import onnx

from ...targets.adapter import Header, Reply
from ...worker.tensors import DTYPE_NAMES, arrays_in, reply_with


class OnnxReference:
    name = f"onnx.reference {onnx.__version__}"
    is_slow = False

    def run(self, model: bytes, inputs: list[Header], data: list[bytes]) -> Reply:
        # It is slow to import, and most runs never need it.
        from onnx.reference import ReferenceEvaluator

        feeds = {name: array.copy() for name, array in arrays_in(inputs, data).items()}
        try:
            with np.errstate(all="ignore"):
                outputs = list(map(np.asarray, ReferenceEvaluator(onnx.load_from_string(model)).run(None, feeds)))
        except Exception as error:
            return {"error": str(error).strip() or type(error).__name__}, []
        if any(output.dtype not in DTYPE_NAMES for output in outputs):
            return {"unsupported": "an output has a type that irvet lacks"}, []
        return reply_with(outputs)
