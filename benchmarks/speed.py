"""The evaluator's speed beside ONNX Runtime and onnx.reference, as ratios of CPU time within this run."""

import contextlib
import functools
import math
import statistics
import subprocess
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import onnx
from onnx import numpy_helper
from onnx.reference import ReferenceEvaluator
from real_models import BUILD, feeds_for, model_path, session

ROUNDS = 2
SMALL_PROGRAMS = 300


def best_seconds(run: Callable[[], object], repeats: int) -> float:
    times = []
    for _ in range(repeats):
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def irvet_seconds(mode: str, repeats: int, folders: list[Path]) -> list[float]:
    command = [str(BUILD / "benchmarks" / "benchmark_evaluate"), mode, str(repeats), *map(str, folders)]
    return [float(line) for line in subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.split()]


def measure_model(name: str, folder: Path) -> None:
    model = onnx.load(model_path(name))
    feeds = feeds_for(model)
    (folder / "test_data_set_0").mkdir(parents=True)
    (folder / "model.onnx").symlink_to(model_path(name))
    for index, (key, value) in enumerate(feeds.items()):
        onnx.save_tensor(numpy_helper.from_array(value, key), folder / "test_data_set_0" / f"input_{index}.pb")

    run = functools.partial(session(model).run, None, feeds)
    # The two take turns, so that a busy spell of the machine meets both.
    rounds = [(best_seconds(run, 4), irvet_seconds("simd", 4, [folder])[0]) for _ in range(ROUNDS)]
    runtime, simd = (min(times) for times in zip(*rounds, strict=True))
    scalar, bounded = (irvet_seconds(mode, 1, [folder])[0] for mode in ("scalar", "bounded"))
    print(f"{name}: a concrete run takes {simd / runtime:.2f}x ONNX Runtime's time ({simd:.3f} s, {runtime:.3f} s)")
    print(f"{name}: SIMD is {scalar / simd:.1f}x as fast as the scalar path")
    print(f"{name}: a bounded run takes {bounded / simd:.1f}x a concrete one")


def reference_seconds(folder: Path) -> float:
    """Of a run alone, with the evaluator already built. NaN for a program that onnx.reference cannot run."""
    tensors = [onnx.load_tensor(path) for path in (folder / "test_data_set_0").glob("input_*.pb")]
    feeds = {tensor.name: numpy_helper.to_array(tensor) for tensor in tensors}
    with contextlib.suppress(Exception), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        evaluator = ReferenceEvaluator(onnx.load(folder / "model.onnx"))
        return best_seconds(lambda: evaluator.run(None, feeds), 5)
    return math.nan


def measure_small_programs(folder: Path) -> None:
    flags = ["--cases", str(SMALL_PROGRAMS), "--ops", "10", "--seed", "1", "--format", "onnx", "--inputs"]
    subprocess.run([BUILD / "irvet", "gen", *flags, "--out", folder], check=True, capture_output=True)
    # A program with no inputs has no data set.
    cases = sorted(data.parent for data in folder.glob("*/test_data_set_0"))
    reference = [reference_seconds(case) for case in cases]
    for mode in ("simd", "bounded"):
        pairs = zip(reference, irvet_seconds(mode, 5, cases), strict=True)
        timed = [(theirs, ours) for theirs, ours in pairs if not math.isnan(theirs + ours)]
        theirs, ours = (sum(times) for times in zip(*timed, strict=True))
        median = statistics.median(slow / fast for slow, fast in timed)
        print(
            f"{len(timed)} programs of 10 operators, {mode}: {theirs / ours:.1f}x as fast as onnx.reference in all, "
            f"{median:.1f}x at the median ({1e6 * ours / len(timed):.0f} us a program)"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("resnet50", "minilm"):
            measure_model(name, Path(scratch) / name)
        measure_small_programs(Path(scratch) / "small")


if __name__ == "__main__":
    main()
