"""What `irvet check` says of correct rewrites whose results were then changed in one small way.

The programs are generated, and rewritten by built-in passes. A mutant counts if it has a witness: inputs on which
the original and the rewrite agree, and the mutant moves a finite element by over 1e-4 of itself and 1e-6. Both ONNX
Runtime and onnx.reference must show that, so that it is no quirk of one kernel.
"""

import argparse
import contextlib
import copy
import json
import multiprocessing
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from campaign import IRVET
from mutations import MUTATIONS, SURROUNDINGS
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

PASSES = "inline,fold-constants,simplify,fold-batchnorm,fuse-pad,cse,dce"
TRIES = 150


def irvet(*words: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([IRVET, *map(str, words)], capture_output=True, text=True, check=False)


class FastGelu(OpRun):
    op_domain = "com.microsoft"

    def _run(self, x: Any) -> tuple[Any]:
        return ((x / 2 * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))).astype(x.dtype),)


class QuickGelu(OpRun):
    op_domain = "com.microsoft"

    def _run(self, x: Any) -> tuple[Any]:
        return ((x / 2 * (1 + np.tanh(0.851 * x))).astype(x.dtype),)


def session_of(model: onnx.ModelProto) -> Any:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options, enable_fallback=0)


def feeds_for(model: onnx.ModelProto, hints: list[float], seed: int) -> Iterator[dict[str, Any]]:
    """At many magnitudes, with the values that the mutation knows of here and there."""
    draw = np.random.default_rng(seed)
    defaults = {each.name for each in model.graph.initializer}
    for _ in range(TRIES):
        sizes: dict[str, int] = {}
        feed = {}
        for value in (each for each in model.graph.input if each.name not in defaults):
            tensor = value.type.tensor_type
            shape = [
                dim.dim_value
                if dim.HasField("dim_value")
                else sizes.setdefault(dim.dim_param, int(draw.integers(1, 5)))
                for dim in tensor.shape.dim
            ]
            values = np.asarray(
                draw.normal(size=shape) * 10.0 ** draw.choice([0, 0, 0.5, -2, -4, 2, 4, 6]), np.longdouble
            )
            if draw.random() < 0.3:
                values = np.round(values * 2) / 2
            if hints and draw.random() < 0.6:
                values = np.where(draw.random(shape) < 0.7, np.longdouble(hints[draw.integers(len(hints))]), values)
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type)
            is_flag = dtype.kind == "b" or "mask" in value.name
            with np.errstate(all="ignore"):
                feed[value.name] = np.asarray(values > 0 if is_flag else values).astype(dtype)
        yield feed


def shows(was: Any, right: Any, wrong: Any) -> bool:
    if was.shape != wrong.shape:
        return bool(was.shape == right.shape)
    if was.dtype.kind != "f":
        return bool(((was == right) & (was != wrong)).any())
    # The roundings of f16 are beyond the threshold by themselves.
    share = 1e-4 if was.dtype.itemsize > 2 else 5e-2
    was, right, wrong = (each.astype(np.float64) for each in (was, right, wrong))
    return bool((np.isfinite(was) & np.isclose(right, was, 1e-6, 0) & ~np.isclose(wrong, was, share, 1e-6)).any())


def find_witness(models: list[onnx.ModelProto], hints: list[float], seed: int) -> dict[str, Any] | None:
    try:
        onnx.checker.check_model(models[-1], full_check=True)
        sessions = [session_of(model) for model in models]
        references = [ReferenceEvaluator(model, new_ops=[FastGelu, QuickGelu]) for model in models]
    except Exception:
        return None
    for feed in feeds_for(models[0], hints, seed):
        with contextlib.suppress(Exception), np.errstate(all="ignore"):
            if all(
                any(shows(*map(np.asarray, triple)) for triple in zip(*(each.run(None, feed) for each in runtimes)))
                for runtimes in (sessions, references)
            ):
                return feed
    return None


def make_mutants(program: Path, seed: int) -> None:
    """Leaves a folder beside the program for each mutant that has a witness."""
    draw = random.Random(f"{seed} {program.name}")
    rewritten = program.with_suffix(".rewritten.onnx")
    if irvet("opt", program, "--passes", PASSES, "-o", rewritten).returncode != 0:
        return
    for mutate in MUTATIONS:
        before, after = onnx.load(program), onnx.load(rewritten)
        mutant = copy.deepcopy(after)
        if not mutant.graph.node or (hints := mutate(mutant, draw)) is None:
            continue
        surround = draw.choice(SURROUNDINGS)
        if not all(surround(model) for model in (before, after, mutant)):
            continue
        if (witness := find_witness([before, after, mutant], hints, seed)) is None:
            continue
        folder = program.with_name(f"{program.stem}-{mutate.__name__}-{surround.__name__}")
        folder.mkdir()
        for name, model in (("before", before), ("after", after), ("mutant", mutant)):
            onnx.save(model, folder / f"{name}.onnx")
        np.savez(folder / "witness.npz", **witness)


def mutants_in(root: Path, count: int, seed: int) -> list[Path]:
    """Kernels crash on some programs, so each is tried in a process of its own."""
    irvet("gen", "--cases", 3 * count, "--ops", 6, "--seed", seed, "--format", "onnx", "--out", root)
    found: list[Path] = []
    for number in range(3 * count):
        program = root / f"case_{number}.onnx"
        if not program.with_suffix(".rewritten.onnx").exists():
            process = multiprocessing.get_context("fork").Process(target=make_mutants, args=(program, seed))
            process.start()
            process.join(20)
            process.kill()
        found += sorted(each.parent for each in root.glob(f"case_{number}-*/witness.npz"))
        if len(found) >= count:
            break
    return found[:count]


def verdict_on(before: Path, after: Path) -> str:
    answer = json.loads(irvet("check", before, after, "--json").stdout)
    return "values proved" if answer.get("values") == "proved" else str(answer.get("verdict", "error"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--twins", type=int, default=200, help="how many of the unchanged rewrites to check too")
    parser.add_argument("--jobs", type=int, default=2)
    parser.add_argument("--keep", type=Path, help="a folder for the models, which a later run reuses")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(options.jobs) as pool:
        folders = mutants_in(options.keep or Path(scratch), options.count, options.seed)
        verdicts = list(pool.map(lambda each: verdict_on(each / "before.onnx", each / "mutant.onnx"), folders))
        sample = folders[:: max(len(folders) // options.twins, 1)] if options.twins else []
        of_twins = list(pool.map(lambda each: verdict_on(each / "before.onnx", each / "after.onnx"), sample))
    for folder, verdict in zip(folders, verdicts):
        if verdict != "violated":
            print(f"{folder.name}: {verdict}", file=sys.stderr)
    for folder, verdict in zip(sample, of_twins):
        if verdict not in ("proved", "values proved", "tested"):
            print(f"the rewrite of {folder.name}: {verdict}", file=sys.stderr)
    for part in (1, 2):
        kinds = [folder.name.split("-")[part] for folder in folders]
        for kind, count in sorted(Counter(kinds).items()):
            print(f"{kind}: {sum(each == (kind, 'violated') for each in zip(kinds, verdicts))} of {count} violated")
    print(f"{len(folders)} mutants: {dict(Counter(verdicts))}")
    print(f"{len(sample)} correct rewrites: {dict(Counter(of_twins))}")


if __name__ == "__main__":
    main()
