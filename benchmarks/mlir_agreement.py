"""Compares irvet's evaluator of MLIR with each dialect's own, on generated programs with fixed shapes.

It needs the torch-mlir wheel, `tosa-tools` and Debian's `mlir-22-tools`, and `python` on PYTHONPATH.
"""

from __future__ import annotations

import argparse
import ctypes
import multiprocessing
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any

import numpy as np
import tosa_tools
from torch_mlir import ir, passmanager, runtime
from torch_mlir._mlir_libs import _stablehlo
from torch_mlir.execution_engine import ExecutionEngine
from tosa_tools import tosa_reference_model

from irvet.families.mlir.attributes import constant, dense_text
from irvet.families.mlir.comparison import fitting_sizes, inputs_at, listed, run
from irvet.families.mlir.drawing.programs import Aim, draw_program
from irvet.families.mlir.meaning.machine import Invalid, Machine
from irvet.families.mlir.program import Program
from irvet.families.own.values import Result, Shaken, compare_values

LOWERING = [
    "func.func(llvm-request-c-wrappers,convert-elementwise-to-linalg)",
    "one-shot-bufferize{bufferize-function-boundaries copy-before-write "
    "function-boundary-type-conversion=identity-layout-map}",
    "buffer-results-to-out-params{modify-public-functions}",
    *"convert-linalg-to-loops expand-strided-metadata lower-affine convert-scf-to-cf arith-expand".split(),
    *"convert-math-to-llvm convert-math-to-libm convert-to-llvm reconcile-unrealized-casts".split(),
]
RUNNER_LIBRARY = "/usr/lib/llvm-22/lib/libmlir_c_runner_utils.so.22.1"


def interpreted(text: str, inputs: list[Result], _: list[Result]) -> list[Any]:
    if re.search(r'(dynamic_\w*slice|gather|scatter)".*ui\d|TOTALORDER', text):
        raise ValueError("it reads unsigned indices as signed, and has no total order")
    operands = [ir.Attribute.parse(dense_text(each.elements, each.dtype)) for each in inputs]
    results = _stablehlo.eval_module(ir.Module.parse(text), operands)
    return [
        np.array([each[at] for at in range(len(each))]) if len(each) > 99 else constant(str(each)) for each in results
    ]


def by_reference_model(text: str, inputs: list[Result], likes: list[Result]) -> list[Any]:
    tool = Path(tosa_tools.__path__[0], "bin/tosa-opt")
    with tempfile.NamedTemporaryFile() as file:
        subprocess.run(
            [tool, f"--tosa-serialize=tosa-flatbuffer-filename={file.name}"], input=text.encode(), check=True
        )
        results, status = tosa_reference_model.run(Path(file.name).read_bytes(), [each.elements for each in inputs])
    if status.name != "TOSA_VALID":
        raise ValueError(status.name)
    return [np.frombuffer(each, like.elements.dtype) for each, like in zip(results, likes)]


def as_loops(text: str, inputs: list[Result], likes: list[Result]) -> list[Any]:
    module = ir.Module.parse(text)
    passmanager.PassManager.parse(f"builtin.module({','.join(LOWERING)})").run(module.operation)
    results = [np.zeros(like.elements.shape, like.elements.dtype) for like in likes]
    arrays = [*(each.elements.copy() for each in inputs), *results]
    buffers = [ctypes.pointer(ctypes.pointer(runtime.get_ranked_memref_descriptor(each))) for each in arrays]
    ExecutionEngine(module, opt_level=0, shared_libs=[RUNNER_LIBRARY]).invoke("main", *buffers)
    return results


WITNESSES = {"stablehlo": interpreted, "tosa": by_reference_model, "linalg": as_loops}


def start_child() -> None:
    for printed in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), printed)
    _stablehlo.register_dialect(ir.Context().__enter__())
    ir.Location.unknown().__enter__()


def judge(dialect: str, seed: int) -> tuple[str, str]:
    program: Program = draw_program(Aim([dialect]), random.Random(seed), 0)
    main = program.entries[0]
    if "?" in program.body or "bf16" in program.body:
        return "dynamic or bf16", ""
    arrays = inputs_at(main, fitting_sizes(program, main)[0], seed)
    inputs = [Result("", param.type.element, array, 0) for param, array in zip(main.block().params, arrays)]

    def shake(number: int) -> Shaken:
        machine = Machine(program.functions, number)
        try:
            return Shaken(run(program, main, arrays, machine), machine.is_open)
        except Invalid:
            return Shaken(None, True)

    if shake(0).is_open:
        return "left open", ""
    ours = run(program, main, arrays)
    try:
        theirs = WITNESSES[dialect](program.body, inputs, ours)
    except Exception:
        return "witness refuses", ""
    theirs = [each.astype(own.elements.dtype).reshape(own.elements.shape) for each, own in zip(theirs, ours)]
    seen = compare_values(ours, [own._replace(elements=each) for own, each in zip(ours, theirs)], shake, "rounding", ())
    if not seen.convicts():
        return "in doubt" if seen.differs else "agree", ""
    return "disagree", f"// seed {seed}\n{program.body}\n{seen.detail}{listed('input {}', arrays)}\n"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dialect", choices=WITNESSES)
    parser.add_argument("--programs", type=int, default=20_000)
    options = parser.parse_args()
    counts: Counter[str] = Counter()
    seed = 0
    # A witness ends its process on what it lacks.
    while seed < options.programs:
        with ProcessPoolExecutor(1, multiprocessing.get_context("fork"), start_child) as child:
            try:
                while seed < options.programs:
                    kind, report = child.submit(judge, options.dialect, (seed := seed + 1)).result()
                    counts[kind] += 1
                    print(report, end="")
            except BrokenProcessPool:
                counts["witness dies"] += 1
    print(dict(counts))
    return int(counts["disagree"] > 0)


if __name__ == "__main__":
    sys.exit(main())
