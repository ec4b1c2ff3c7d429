"""Prints how many 10-operator programs NNSmith 0.1.0 generates, and tests on ONNX Runtime, in a second of CPU time."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress

import hydra
import torch
from nnsmith.cli.fuzz import FuzzingLoop
from nnsmith.graph_gen import model_gen

CASES = 100


def rate_of(work: Callable[[int], object]) -> float:
    """By the median case, which favours NNSmith: a rare one takes it a minute, and some fail."""
    seconds = []
    for seed in range(1, CASES + 1):
        start = time.process_time()
        with suppress(Exception):
            work(seed)
            seconds.append(time.process_time() - start)
    return 1 / statistics.median(seconds)


def main() -> None:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch, redirect_stdout(sys.stderr):
        settings = ["model.type=onnx", "backend.type=onnxruntime", "mgen.max_nodes=10", f"fuzz.root={scratch}/reports"]
        with hydra.initialize_config_module("nnsmith.config", version_base=None):
            loop = FuzzingLoop(hydra.compose("main", settings))
        options = {key: loop.cfg.mgen[key] for key in ("method", "max_nodes", "timeout_ms", "max_elem_per_tensor")}
        generating = rate_of(lambda seed: model_gen(opset=loop.opset, seed=seed, **options).make_concrete())
        testing = rate_of(lambda seed: loop.validate_and_report(loop.make_testcase(seed)))
    print(json.dumps({"generating": generating, "testing": testing}))


if __name__ == "__main__":
    main()
