"""The checks that a `repro.py` for Relax is cut from."""

from __future__ import annotations

import contextlib
import io
import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any

import tvm
import tvm_ffi

from ...repro.checks import HERE, crashes, eats_memory, first_difference, stored_arrays
from .compat import dims_of, kind
from .conditions import unmet_conditions
from .execute import compiled, run_function, typed
from .form import form_fault

__all__ = ["crashes", "eats_memory"]

modules_to_run: list[Any] = []


def load_before() -> Any:
    return tvm.ir.load_json((HERE / "before.json").read_text())


def run_last() -> tuple[list[Any], str]:
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        inputs = typed(stored_arrays("input"), modules_to_run[-1]["main"])
        return run_function(compiled(modules_to_run[-1]), inputs), printed.getvalue()


def run(module: Any) -> tuple[list[Any], str]:
    """The outputs, and what it printed. It runs in a child, since compiled code can crash."""
    modules_to_run.append(module)
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(run_last).result()


def compare_runs(before: Any, after: Any, differ: Callable[[Any, Any], str | None]) -> str | None:
    expected = run(before)
    try:
        actual = run(after)
    except Exception as error:
        return f"the result does not run: {error}"
    return differ(expected, actual)


def changes_signature(before: Any, after: Any) -> str | None:
    was, now = ([*(param.ty for param in module["main"].params), module["main"].ret_ty] for module in (before, after))
    same = tvm_ffi.structural_equal(was, now, map_free_vars=True)
    return None if same else f"the parameters and the result were {was}, and are now {now}"


def at_stored_sizes(module: Any) -> Any:
    """TVM infers every type again when symbolic dims become numbers."""
    main = module["main"]
    shapes = [(dims_of(param.ty) or [], array.shape) for param, array in zip(main.params, stored_arrays("input"))]
    sizes = {dim: size for dims, shape in shapes for dim, size in zip(dims, shape) if kind(dim).endswith("Var")}
    return main.bind_symbolic_vars(sizes)


def narrows_sizes(before: Any, after: Any) -> str | None:
    at_stored_sizes(before)
    try:
        at_stored_sizes(after)
    except ValueError as error:
        return f"the original is valid at these sizes, and the result is not: {error}"
    return None


def changes_shapes(before: Any, after: Any) -> str | None:
    def differ(expected: Any, actual: Any) -> str | None:
        was, now = ([(str(output.dtype), output.shape) for output in outputs] for outputs, _ in (expected, actual))
        return None if was == now else f"the outputs were {was}, and are now {now}"

    stated = form_fault(after) or changes_signature(before, after) or narrows_sizes(before, after)
    return stated or compare_runs(before, after, differ)


def changes_values(before: Any, after: Any) -> str | None:
    def differ(was: Any, now: Any) -> str | None:
        # irvet's own evaluation is the more exact, and says how far rounding may move each element.
        stored = [
            each.view(own.dtype) if own.dtype.name == "bfloat16" else each
            for each, own in zip(stored_arrays("output"), was[0])
        ]
        return first_difference(stored or was[0], now[0], stored_arrays("tolerance"))

    return compare_runs(before, after, differ)


def changes_bits(before: Any, after: Any) -> str | None:
    def differ(was: Any, now: Any) -> str | None:
        same = [output.tobytes() for output in was[0]] == [output.tobytes() for output in now[0]]
        return None if same else f"the outputs were {was[0]}, and are now {now[0]}"

    return compare_runs(before, after, differ)


def changes_effects(before: Any, after: Any) -> str | None:
    return compare_runs(
        before, after, lambda was, now: None if was[1] == now[1] else f"it printed {was[1]!r}, and now {now[1]!r}"
    )


def is_ill_formed(before: Any, after: Any) -> str | None:
    return form_fault(after)


def breaks(condition: str, after: Any) -> str | None:
    return f"{condition} does not hold of the result" if condition in unmet_conditions(after) else None


def varies(optimize: Callable[[Any], Any], before: Any) -> str | None:
    first = optimize(before)
    same = all(tvm_ffi.structural_equal(first, optimize(load_before())) for _ in range(200))
    return None if same else "two runs gave different results"


def changes_again(optimize: Callable[[Any], Any], before: Any) -> str | None:
    once = optimize(before)
    return None if tvm_ffi.structural_equal(optimize(once), once) else "a second run changed the module again"
