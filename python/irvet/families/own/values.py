"""Compares two runs. The tolerance of an element is how far it moves when the original's roundings do."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

# The least unit of rounding that each budget allows.
BUDGET_UNITS = {"exact": 0.0, "rounding": 0.0, "f16": 2.0**-11, "bf16": 2.0**-8, "int8": 2.0**-7}
# A shaken run moves each rounded value by up to so many units.
SHAKE_UNITS = 4
SHAKEN_RUNS = (1, 4, 16)
ALLOWED_SPREADS = 5
# Results that are this close need no shaken runs.
CLOSE_UNITS = 8
# As in properties/doubts.cpp: a rounded constant could explain a difference of up to so many tolerances.
SMALL_DIFFERENCE = 4
VACUOUS_SHARE = 0.25


class Result(NamedTuple):
    name: str
    # In the family's words.
    dtype: str
    elements: Any
    # Of rounding, or 0 for an integer.
    unit: float


@dataclass
class Sighting:
    """As in families/runtime.h."""

    property: str
    differs: bool = False
    detail: str = ""
    site: str = ""
    doubt: str = ""
    elements: int = 0
    decided: int = 0
    proved: bool = False
    # For a script: the result, the element that differs, and how far it may.
    at: tuple[int, tuple[int, ...], float] | None = None

    def convicts(self) -> bool:
        return self.differs and not self.doubt


class Shaken(NamedTuple):
    """A run of the original with other roundings. It has no results if it failed."""

    results: Sequence[Result] | None
    # Whether it met something that a correct run may do in any way.
    is_open: bool = False


def differing_types(expected: Sequence[Result], actual: Sequence[Result], waived: Collection[str]) -> Sighting | None:
    if len(expected) != len(actual):
        return Sighting("same-interface", True, f"there were {len(expected)} results, and are now {len(actual)}")
    for was, now in zip(expected, actual):
        if was.dtype != now.dtype and "same-dtypes" not in waived:
            return Sighting("same-dtypes", True, f"{was.name} was {was.dtype}, and is now {now.dtype}", "dtype")
        if was.elements.shape != now.elements.shape:
            shapes = f"{list(was.elements.shape)}, and now has {list(now.elements.shape)}"
            return Sighting("same-shapes", True, f"{was.name} had the shape {shapes}", "shape")
    return None


def distance(was: Any, now: Any) -> Any:
    """0 between equal values and between NaNs, and infinite between a special value and any other."""
    if was.dtype.kind not in "fc" and now.dtype.kind not in "fc":
        return np.where(was == now, 0.0, np.inf)
    apart = np.abs(was.astype(np.result_type(was, np.float64)) - now)
    return np.where((was == now) | (np.isnan(was) & np.isnan(now)), 0.0, np.where(np.isnan(apart), np.inf, apart))


def least_tolerance(was: Result, numerics: str) -> Any:
    if not was.unit or numerics == "exact":
        return np.zeros(was.elements.shape)
    size = np.where(np.isfinite(was.elements), np.abs(was.elements), 0).astype(np.float64)
    return size * (CLOSE_UNITS * max(was.unit, BUDGET_UNITS[numerics]))


@np.errstate(all="ignore")
def is_no_further(exact: Result, was: Result, now: Result) -> bool:
    """`exact` was computed in a wider dtype, and is rounded here."""
    best = was._replace(elements=exact.elements.astype(was.elements.dtype))
    own = distance(best.elements, was.elements)
    allowed = least_tolerance(best, "rounding") + np.where(np.isfinite(own), own, 0)
    return bool(
        ((distance(best.elements, now.elements) <= allowed) | (distance(was.elements, now.elements) == 0)).all()
    )


def spread_of(index: int, was: Result, runs: Sequence[Shaken]) -> Any:
    spread = np.zeros(was.elements.shape)
    for run in runs:
        if run.results is None or len(run.results) <= index or run.results[index].elements.shape != spread.shape:
            return spread + np.inf
        spread = np.maximum(spread, distance(was.elements, run.results[index].elements))
    return spread


def describe(was: Result, now: Result, at: tuple[int, ...], allowed: float, count: int) -> str:
    place = f"{was.name}[{','.join(map(str, at))}]"
    bound = f"allowed {allowed:.2g}" if allowed else "compared exactly"
    first = f"first difference at {place}: before {was.elements[at]!s}, after {now.elements[at]!s} ({bound})"
    return f"{first}\n{count} of {was.elements.size} elements differ"


def difference_in(index: int, was: Result, now: Result, allowed: Any, waived: Collection[str]) -> Sighting | None:
    """The gravest kind that any element shows."""
    apart = distance(was.elements, now.elements)
    beyond = apart > allowed
    is_special = ~np.isfinite(was.elements)
    if "overflow" in waived:
        beyond &= np.isfinite(now.elements)
    is_regrouped = is_special & ~np.isfinite(now.elements) & (np.isnan(was.elements) | np.isnan(now.elements))
    kinds = [
        ("same-values", "", ~is_special & (apart > SMALL_DIFFERENCE * allowed)),
        ("same-specials", "", is_special & ~is_regrouped),
        ("same-values", "small-difference", ~is_special),
        ("same-specials", "nan-for-infinity", is_regrouped),
    ]
    for name, doubt, where in kinds:
        if name not in waived and (found := beyond & where).any():
            at = tuple(np.argwhere(found)[0].tolist())
            detail = describe(was, now, at, float(allowed[at]), int(beyond.sum()))
            return Sighting(name, True, detail, doubt=doubt, at=(index, at, float(allowed[at])))
    return None


@np.errstate(all="ignore")
def compare_values(
    expected: Sequence[Result],
    actual: Sequence[Result],
    shake: Callable[[int], Shaken],
    numerics: str,
    waived: Collection[str],
) -> Sighting:
    """Of results whose shapes agree. `shake` takes a seed."""
    size = sum(was.elements.size for was in expected)
    seen = Sighting("same-values", elements=size, decided=size)
    runs: list[Shaken] = []
    for index, (was, now) in enumerate(zip(expected, actual)):
        if was.elements.dtype == now.elements.dtype and was.elements.tobytes() == now.elements.tobytes():
            continue
        apart = distance(was.elements, now.elements)
        if not (apart > least_tolerance(was, numerics)).any():
            continue
        # More runs only widen the tolerance, and the first few mostly cover the difference.
        for count in (1,) if numerics == "exact" else SHAKEN_RUNS:
            runs += map(shake, range(len(runs), count))
            allowed = np.asarray(least_tolerance(was, numerics) + ALLOWED_SPREADS * spread_of(index, was, runs))
            if not (apart > allowed).any():
                break
        scale = np.abs(was.elements[np.isfinite(was.elements)].astype(np.complex128)).max(initial=0)
        seen.decided -= int((allowed > VACUOUS_SHARE * max(scale, 1)).sum())
        if found := difference_in(index, was, now, allowed, waived):
            found.doubt = "left-open" if any(run.is_open for run in runs) else found.doubt
            if found.convicts():
                return found
            seen = found
    if not seen.differs and size and not seen.decided:
        seen.detail = "rounding could move every element of the results too far to tell"
    return seen
