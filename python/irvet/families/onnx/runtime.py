"""Runs models on ONNX Runtime with its optimizations off."""

from __future__ import annotations

import functools
import re
from collections import deque
from typing import Any

import numpy as np
import onnxruntime

from ...worker.tensors import DTYPE_NAMES, DTYPES, arrays_in, reply_with

# In bytes. Below it, a second run costs little beside loading the model.
LARGEST_RUN_TWICE = 100_000
# Below it, a model is most likely one operator of a larger one.
LARGEST_NODE = 600


def plain_session(model: bytes, saved_to: str = "") -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    options.enable_cpu_mem_arena = False
    options.optimized_model_filepath = saved_to
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"], enable_fallback=0)


class PlainOnnxRuntime:
    is_slow = False

    def __init__(self) -> None:
        self.name = f"onnxruntime {onnxruntime.__version__}"
        # The judge goes back and forth between the two programs of a pair.
        self.of_programs = functools.lru_cache(maxsize=2)(plain_session)
        self.of_nodes = functools.lru_cache(maxsize=64)(plain_session)
        self.recent_runs: deque[int] = deque(maxlen=16)

    def session_of(self, model: bytes) -> Any:
        # A random operator starts from its seed only in a fresh session.
        if len(model) <= LARGEST_RUN_TWICE and b"seed" in model:
            return plain_session(model)
        return self.of_programs(model) if len(model) > LARGEST_NODE else self.of_nodes(model)

    def forget_sessions(self) -> None:
        self.of_programs.cache_clear()
        self.of_nodes.cache_clear()

    def load_error(self, model: bytes) -> str | None:
        try:
            self.session_of(model)
        except Exception as error:
            return str(error).strip() or type(error).__name__
        return None

    def run(self, model: bytes, inputs: list[dict[str, Any]], data: list[bytes]) -> tuple[dict[str, Any], list[bytes]]:
        if lacking := [tensor["dtype"] for tensor in inputs if tensor["dtype"] not in DTYPES]:
            return {"unsupported": f"{self.name} cannot be given {lacking[0]} from Python"}, []
        feeds = arrays_in(inputs, data)
        # A run is repeated to confirm it, and a kernel that writes into a constant may have spoilt the session.
        this_run = hash((model, *data))
        if this_run in self.recent_runs:
            self.forget_sessions()
        self.recent_runs.append(this_run)
        try:
            session = self.session_of(model)
            if any("bfloat16" in output.type for output in session.get_outputs()):
                return {"unsupported": f"{self.name} cannot give bf16 to Python"}, []
            if any(re.search(r"\((float[468]e|u?int[24]\))", output.type) for output in session.get_outputs()):
                return {"unsupported": f"{self.name} cannot give packed dtypes to Python"}, []
            outputs = session.run(None, feeds)
            if not all(isinstance(output, np.ndarray) and output.dtype in DTYPE_NAMES for output in outputs):
                return {"unsupported": "an output has a type that irvet lacks"}, []
            header, parts = reply_with(outputs)
            header["steady"] = len(model) > LARGEST_RUN_TWICE or reply_with(session.run(None, feeds))[1] == parts
        except Exception as error:
            return {"error": str(error).strip() or type(error).__name__}, []
        if not header["steady"]:
            self.forget_sessions()
        return header, parts
