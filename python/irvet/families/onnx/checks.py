"""The checks that a `repro.py` for ONNX is cut from."""

from __future__ import annotations

import hashlib
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx

from ...repro.checks import HERE, crashes, eats_memory, first_difference

__all__ = ["eats_memory"]

Optimize = Callable[[bytes], bytes]


def load_before() -> bytes:
    return (HERE / "before.onnx").read_bytes()


def stored(kind: str) -> list[tuple[str, Any]]:
    paths = sorted(HERE.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda path: int(path.stem.rpartition("_")[2]))
    return [(tensor.name, onnx.numpy_helper.to_array(tensor)) for tensor in map(onnx.load_tensor, paths)]


def feeds_for(model: bytes) -> dict[str, Any]:
    given = dict(stored("input"))
    return {
        value.name: given[value.name].astype(onnx.helper.tensor_dtype_to_np_dtype(value.type.tensor_type.elem_type))
        for value in onnx.load_from_string(model).graph.input
        if value.name in given
    }


def run_on_onnxruntime(model: bytes) -> Any:
    return load_on_onnxruntime(model).run(None, feeds_for(model))


def run_on_reference(model: bytes) -> Any:
    from onnx.reference import ReferenceEvaluator

    return ReferenceEvaluator(onnx.load_from_string(model)).run(None, feeds_for(model))


def run_both(before: bytes, after: bytes) -> tuple[Any, Any]:
    """The outputs of each, on a runtime that takes the first. The second's are a message if it does not run."""
    try:
        run, expected = run_on_onnxruntime, run_on_onnxruntime(before)
    except Exception:
        run, expected = run_on_reference, run_on_reference(before)
    # In a child, since it may crash.
    with tempfile.TemporaryFile(buffering=0) as file:
        if problem := crashes(lambda model: pickle.dump(run(model), file), after, seconds=300):
            return expected, f"the result does not run: {problem}"
        file.seek(0)
        return expected, pickle.load(file)


def load_on_onnxruntime(model: bytes) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model, options, enable_fallback=0)


def fails_to_run(before: bytes, after: bytes) -> str | None:
    if stored("input"):
        return changes_shapes(before, after)
    load_on_onnxruntime(before)
    if problem := crashes(load_on_onnxruntime, after, seconds=300):
        return f"the result does not load: {problem}"
    needs_inputs = onnx.load_from_string(before).graph.input
    return None if needs_inputs else changes_shapes(before, after)


def changes_shapes(before: bytes, after: bytes) -> str | None:
    expected, actual = run_both(before, after)
    if isinstance(actual, str):
        return actual
    was, now = [np.shape(output) for output in expected], [np.shape(output) for output in actual]
    return None if was == now else f"the shapes of the outputs were {was}, and are now {now}"


def changes_values(before: bytes, after: bytes) -> str | None:
    try:
        expected, actual = run_both(before, after)
    except Exception:
        # No runtime takes the original, but its outputs may be stored.
        if not stored("output"):
            raise
        expected, actual = run_both(after, after)
    if isinstance(actual, str):
        return actual
    # irvet's own evaluation is the more exact, and says how far rounding may move each element.
    tolerances = [tolerance for _, tolerance in stored("tolerance")]
    return first_difference([output for _, output in stored("output")] or expected, actual, tolerances)


def kernels_fail(model: bytes) -> str | None:
    """Whether the runtime crashes, or leaves the bounds that irvet derived."""
    load_on_onnxruntime(model)
    if problem := crashes(run_on_onnxruntime, model, seconds=300):
        return problem
    outputs, tolerances = ([array for _, array in stored(kind)] for kind in ("output", "tolerance"))
    return first_difference(outputs, run_on_onnxruntime(model), tolerances)


def changes_bits(before: bytes, after: bytes) -> str | None:
    expected, actual = run_both(before, after)
    if isinstance(actual, str):
        return actual
    same = [(x.shape, x.tobytes()) for x in expected] == [(x.shape, x.tobytes()) for x in actual]
    return None if same else f"the outputs were {expected}, and are now {actual}"


def is_invalid(before: bytes, after: bytes, adds_operators: bool = False) -> str | None:
    try:
        onnx.checker.check_model(after, full_check=True)
    except Exception as error:
        if not (adds_operators and "No Op registered" in str(error)):
            return f"the result is invalid: {error}"
    # The checker lets some invalid models through.
    problem = changes_shapes(before, after)
    if problem or not (HERE / "after.onnx").exists() or after != (HERE / "after.onnx").read_bytes():
        return problem
    if problem := changes_values(before, after):
        return problem
    raise RuntimeError("the result is still the one in the report, but onnx and its runtimes accept it")


def changes_dtypes(before: bytes, after: bytes) -> str | None:
    def dtypes(model: bytes) -> dict[str, str]:
        graph = onnx.load_from_string(model).graph
        name_of = onnx.TensorProto.DataType.Name
        return {value.name: name_of(value.type.tensor_type.elem_type) for value in [*graph.input, *graph.output]}

    was, now = dtypes(before), dtypes(after)
    changed = [
        f"{name} was {was[name]}, and is now {now[name]}" for name in was if was[name] != now.get(name, was[name])
    ]
    return "; ".join(changed) or None


def changes_interface(before: bytes, after: bytes) -> str | None:
    was, now = onnx.load_from_string(before).graph, onnx.load_from_string(after).graph
    if [value.name for value in was.output] != [value.name for value in now.output]:
        return f"the outputs are now {[value.name for value in now.output]}"
    had, has = {value.name: value for value in was.input}, {value.name: value for value in now.input}
    had_default, has_default = {x.name for x in was.initializer}, {x.name for x in now.initializer}
    if needed := set(has) - has_default - (set(had) - had_default):
        return f"the inputs {sorted(needed)} must now be given"
    read = {name for node in was.node for name in node.input} | {value.name for value in was.output}
    if gone := set(had) - set(has) - (had_default - read):
        return f"the inputs {sorted(gone)} are gone"
    for name in set(had) & set(has):
        old, new = had[name].type.tensor_type.shape.dim, has[name].type.tensor_type.shape.dim
        if len(old) != len(new) or any(b.HasField("dim_value") and a != b for a, b in zip(old, new)):
            return f"input {name} has another shape"
    return misstates_outputs(before, after)


def misstates_outputs(before: bytes, after: bytes) -> str | None:
    """Whether the result claims a size for an output that a run of the original contradicts."""
    was, now = onnx.load_from_string(before).graph, onnx.load_from_string(after).graph
    if [value.type for value in was.output] == [value.type for value in now.output] or not stored("input"):
        return None
    outputs = [output for _, output in stored("output")] or run_both(before, before)[0]
    arrays = {**feeds_for(after), **{value.name: output for value, output in zip(now.output, outputs)}}
    named: dict[str, int] = {}
    for value in [*now.input, *now.output]:
        for dim, size in zip(value.type.tensor_type.shape.dim, np.shape(arrays.get(value.name, 0))):
            stated = dim.dim_value if dim.HasField("dim_value") else size
            if size != (named.setdefault(dim.dim_param, size) if dim.dim_param else stated):
                return f"{value.name} is stated to have a dim of {dim.dim_param or stated}, but a run gives {size}"
    return None


def varies(optimize: Optimize, before: bytes) -> str | None:
    """Runs this script again under two hash seeds, since the order of a set changes only with the process."""
    if len(sys.argv) > 1:
        with open(sys.argv[1], "a") as digests:
            digests.writelines(hashlib.sha256(optimize(before)).hexdigest() + "\n" for _ in range(20))
        sys.exit(0)
    with tempfile.NamedTemporaryFile() as file:
        for seed in "01":
            subprocess.run(
                [sys.executable, __file__, file.name], env={**os.environ, "PYTHONHASHSEED": seed}, check=True
            )
        results = set(file.read().split())
    return None if len(results) == 1 else f"40 runs gave {len(results)} different results"


def changes_again(optimize: Optimize, before: bytes) -> str | None:
    once = optimize(before)
    return None if optimize(once) == once else "a second run changed the model again"
