"""Polygraphy's comparison of all the layers that two models name alike."""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from costs import Run, measured
from polygraphy import constants
from polygraphy.backend.onnx import modify_outputs
from polygraphy.backend.onnxrt import OnnxrtRunner
from polygraphy.json import save_json
from polygraphy.logger import G_LOGGER
from real_models import Feeds, session

G_LOGGER.module_severity = G_LOGGER.ERROR


def layers_of(path: Path, feeds: Feeds) -> dict[str, Any]:
    with OnnxrtRunner(session(modify_outputs(onnx.load(path), outputs=constants.MARK_ALL))) as runner:
        return dict(runner.infer(feeds))


def least_tolerance(original: dict[str, Any], other: dict[str, Any]) -> float:
    """The least number that passes as both `--atol` and `--rtol`. An element fails if it is beyond both."""
    worst = 0.0
    for name in original.keys() & other.keys():
        if original[name].shape != other[name].shape:
            return np.inf
        with np.errstate(all="ignore"):
            theirs = other[name].astype(np.float64)
            apart = np.abs(original[name].astype(np.float64) - theirs)
            worst = max(worst, np.nanmax(np.fmin(apart, apart / np.abs(theirs)), initial=0))
    return worst


def command_line(original: Path, other: Path, feeds: Feeds, tolerance: float, folder: Path) -> Run:
    """As its manual does it: one run saves the layers, and another compares."""
    inputs, layers = folder / "inputs.json", folder / "layers.json"
    save_json([feeds], str(inputs))
    run = [sys.executable, "-c", "import sys, polygraphy.tools as tools; sys.exit(tools.main())", "run"]
    flags = ["--onnxrt", "--onnx-outputs", "mark", "all", "--load-inputs", str(inputs), "--silent"]
    first = measured(*run, original, *flags, "--save-outputs", layers)
    second = measured(*run, other, *flags, "--load-outputs", layers, f"--atol={tolerance}", f"--rtol={tolerance}")
    return Run(second.code, "", first.seconds + second.seconds, max(first.gigabytes, second.gigabytes))
