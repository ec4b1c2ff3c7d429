"""Implementations of the dialects that owe nothing to irvet. Each is used if its package is installed."""

from __future__ import annotations

import ctypes
import functools
import glob
import importlib.util
import multiprocessing
import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..own.values import Result
from .attributes import constant, dense_text
from .program import Program

LOWERING = [
    "func.func(llvm-request-c-wrappers,convert-elementwise-to-linalg)",
    "one-shot-bufferize{bufferize-function-boundaries copy-before-write "
    "function-boundary-type-conversion=identity-layout-map}",
    "buffer-results-to-out-params{modify-public-functions}",
    *"convert-linalg-to-loops expand-strided-metadata lower-affine convert-scf-to-cf arith-expand".split(),
    *"convert-math-to-llvm convert-math-to-libm convert-to-llvm reconcile-unrealized-casts".split(),
]
RUNNER_LIBRARIES = "/usr/lib/llvm-*/lib/libmlir_c_runner_utils.so*"
MOST_SECONDS = 5
MOST_ELEMENTS = 1 << 16


@functools.cache
def bindings() -> Any:
    from torch_mlir import ir
    from torch_mlir._mlir_libs import _stablehlo

    _stablehlo.register_dialect(ir.Context().__enter__())
    ir.Location.unknown().__enter__()
    return ir


def interpreted(text: str, inputs: list[Result], _: list[Result]) -> list[Any]:
    from torch_mlir._mlir_libs import _stablehlo

    if re.search(r'(dynamic_\w*slice|gather|scatter)".*ui\d|\}\) .*scatter.*ui\d|TOTALORDER', text):
        raise ValueError("it reads unsigned indices as signed, and has no total order")
    ir = bindings()
    operands = [ir.Attribute.parse(dense_text(each.elements, each.dtype)) for each in inputs]
    results = _stablehlo.eval_module(ir.Module.parse(text), operands)
    return [
        np.array([each[at] for at in range(len(each))]) if len(each) > 99 else constant(str(each)) for each in results
    ]


def by_reference_model(text: str, inputs: list[Result], likes: list[Result]) -> list[Any]:
    import tosa_tools
    from tosa_tools import tosa_reference_model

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
    from torch_mlir import execution_engine, passmanager, runtime

    module = bindings().Module.parse(text)
    passmanager.PassManager.parse(f"builtin.module({','.join(LOWERING)})").run(module.operation)
    results = [np.zeros(like.elements.shape, like.elements.dtype) for like in likes]
    arrays = [*(each.elements.copy() for each in inputs), *results]
    buffers = [ctypes.pointer(ctypes.pointer(runtime.get_ranked_memref_descriptor(each))) for each in arrays]
    libraries = sorted(glob.glob(RUNNER_LIBRARIES))[-1:]
    execution_engine.ExecutionEngine(module, opt_level=0, shared_libs=libraries).invoke("main", *buffers)
    return results


class Witness(NamedTuple):
    name: str
    package: str
    # Takes the text, the inputs, and results of the right types. It raises on what it lacks, or ends its process.
    run: Callable[[str, list[Result], list[Result]], list[Any]]


WITNESSES = {
    "stablehlo": Witness("StableHLO's interpreter", "torch_mlir", interpreted),
    "tosa": Witness("TOSA's reference model", "tosa_tools", by_reference_model),
    "linalg": Witness("a compilation to plain loops", "torch_mlir", as_loops),
}


def silence() -> None:
    # When the reference model crashes it starts gdb, if it finds one, which then takes half a minute.
    os.environ["PATH"] = os.devnull
    for printed in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), printed)


def answer(dialect: str, text: str, inputs: list[Result], likes: list[Result]) -> list[Result] | None:
    signal.alarm(MOST_SECONDS)
    try:
        arrays = WITNESSES[dialect].run(text, inputs, likes)
        typed = [each.astype(like.elements.dtype).reshape(like.elements.shape) for each, like in zip(arrays, likes)]
        return [like._replace(elements=each) for like, each in zip(likes, typed)]
    except Exception:
        return None
    finally:
        signal.alarm(0)


@functools.cache
def child() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, multiprocessing.get_context("fork"), silence)


def second_opinion(program: Program, inputs: list[Any], likes: list[Result]) -> tuple[str, list[Result]] | None:
    """Nothing for dynamic dims, bf16, large tensors, and what the witness of the program's dialect cannot run."""
    dialect = next((name for name in WITNESSES if f'"{name}.' in program.body), "linalg")
    witness, main = WITNESSES[dialect], program.entries[0]
    if re.search(r"tensor<[\dx]*\?|bf16", program.body) or sum(each.size for each in inputs) > MOST_ELEMENTS:
        return None
    if len(program.entries) > 1 or importlib.util.find_spec(witness.package) is None:
        return None
    text = program.body.replace(f"sym_name = {main.attrs['sym_name']}", 'sym_name = "main"')
    typed = [Result("", param.type.element, array, 0) for param, array in zip(main.block().params, inputs)]
    try:
        results = child().submit(answer, dialect, text, typed, likes).result()
    except BrokenProcessPool:
        child.cache_clear()
        return None
    return (witness.name, results) if results else None
