"""Prints how many 10-operator programs NNSmith 0.1.0 generates, and tests on ONNX Runtime, in a second of CPU time."""

import itertools
import json
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import redirect_stdout, suppress

import hydra
from nnsmith.cli.fuzz import FuzzingLoop
from nnsmith.graph_gen import model_gen

SECONDS = 15
WARM_UP_CASES = 3


def rate_of(work: Callable[[int], object]) -> float:
    """A case that NNSmith fails to make costs its time and is not counted."""
    done, start = 0, 0.0
    for seed in itertools.count():
        if seed == WARM_UP_CASES:
            done, start = 0, time.process_time()
        with suppress(Exception):
            work(seed)
            done += 1
        if seed >= WARM_UP_CASES and time.process_time() > start + SECONDS:
            break
    return done / (time.process_time() - start)


def main() -> None:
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
