"""The checks that a `repro.py` is cut from, for a hosted family that has none of its own."""

from __future__ import annotations

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import TYPE_CHECKING, Any

from ..repro.checks import HERE, crashes, eats_memory, first_difference, stored_arrays

__all__ = ["crashes", "eats_memory"]

if TYPE_CHECKING:
    # The script defines it, as the fields of a HostedFamily.
    FAMILY: dict[str, Any] = {}


def load_before() -> Any:
    return FAMILY["load"]((HERE / ("before" + FAMILY["extension"])).read_bytes())


def run_saved(file: bytes) -> list[Any]:
    return list(FAMILY["run"](FAMILY["load"](file), stored_arrays("input")))


def run(program: Any) -> list[Any]:
    """In a child, since it may crash."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(run_saved, FAMILY["save"](program)).result()


def compare_runs(before: Any, after: Any, differ: Callable[[list[Any], list[Any]], str | None]) -> str | None:
    expected = run(before)
    try:
        actual = run(after)
    except Exception as error:
        return f"the result does not run: {error}"
    return differ(expected, actual)


def differ_in(part: Callable[[Any], Any], before: Any, after: Any) -> str | None:
    def differ(was: list[Any], now: list[Any]) -> str | None:
        same = list(map(part, was)) == list(map(part, now))
        return None if same else f"the outputs were {was!r}, and are now {now!r}"

    return compare_runs(before, after, differ)


def changes_types(before: Any, after: Any) -> str | None:
    return differ_in(lambda output: (output.dtype, output.shape), before, after)


def changes_bits(before: Any, after: Any) -> str | None:
    return differ_in(lambda output: (output.shape, output.tobytes()), before, after)


def changes_values(before: Any, after: Any) -> str | None:
    # irvet's own evaluation is the more exact, and says how far rounding may move each element.
    outputs, tolerances = stored_arrays("output"), stored_arrays("tolerance")
    return compare_runs(before, after, lambda was, now: first_difference(outputs or was, now, tolerances))


def is_ill_formed(before: Any, after: Any) -> str | None:
    fault: str | None = FAMILY["check"](after)
    return fault


def varies(optimize: Callable[[Any], Any], before: Any) -> str | None:
    results = {FAMILY["save"](optimize(load_before())) for _ in range(200)}
    return None if len(results) == 1 else f"200 runs gave {len(results)} different results"


def changes_again(optimize: Callable[[Any], Any], before: Any) -> str | None:
    once = optimize(before)
    return None if FAMILY["save"](optimize(once)) == FAMILY["save"](once) else "a second run changed the program again"
