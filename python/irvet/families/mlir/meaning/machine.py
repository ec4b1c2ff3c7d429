"""Runs a function. A shaken run also takes each freedom that a correct implementation has, and watches for the rest."""

from __future__ import annotations

import math
import re
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ....targets.adapter import Untranslatable
from ...own.values import SHAKE_UNITS
from ..attributes import DTYPES, MOST_ELEMENTS, UNITS, as_element, dtype_of
from ..syntax import Block, Op, Type, Value
from .defined import DEFINED

# How an operation on floats rounds: not at all, beside its result, or beside its operands and 1.
EXACT, ARITHMETIC, FUNCTION = range(3)
MEANINGS: dict[str, tuple[Callable[..., Any], int]] = {}
# They round nothing, but may choose either of two zeros.
EXTREMES = re.compile(r"[._](max|min|clamp)")
# A changed program may loop for ever.
MOST_STEPS = 5_000
MOST_STEPS_OF_A_FILE = 1_000_000


class Invalid(Exception):
    """The program cannot run on these inputs."""


class TooLarge(Invalid):
    """These inputs ask for a tensor that irvet will not make."""


def means(names: str, dialect: str, rounding: int = EXACT) -> Callable[[Any], Any]:
    """The function takes the machine, the operation and its operands, and gives an array or a list of them."""

    def register(function: Any) -> Any:
        MEANINGS.update({f"{dialect}.{name}": (function, rounding) for name in names.split()})
        return function

    return register


def require(holds: Any, what: str = "its operands do not fit") -> None:
    if not holds:
        raise Invalid(what)


def within_limits(shape: Sequence[Any]) -> list[int]:
    """Of sizes that operands give."""
    sizes = list(map(int, shape))
    require(min(sizes, default=0) >= 0, "a size is negative")
    if math.prod(max(size, 1) for size in sizes) > MOST_ELEMENTS:
        raise TooLarge("a tensor is too large")
    return sizes


def short_name(op: Op) -> str:
    return op.name.partition(".")[2]


def static_shape(kind: Type) -> list[int]:
    sizes = [size for size in kind.shape or () if size is not None]
    if kind.shape is None or len(sizes) < len(kind.shape) or np.prod(sizes, dtype=float) > MOST_ELEMENTS:
        raise Untranslatable(f"irvet cannot make a {kind}")
    return sizes


class Machine:
    def __init__(self, functions: Sequence[Op] = (), seed: int | None = None, least_unit: float | None = 0) -> None:
        """With no unit, a shaken run moves no float."""
        self.functions = {op.attrs.get("sym_name", "").strip('"'): op for op in functions}
        self.is_shaken = seed is not None
        # Whether it takes the other of two orders, where both are allowed.
        self.is_reversed = bool(seed and seed % 2)
        self.rng = np.random.default_rng(seed) if self.is_shaken else None
        self.least_unit = least_unit
        self.known: dict[Value, Any] = {}
        # What another run has computed already, and the values of this one's outermost function.
        self.shared: dict[Value, Any] = {}
        self.computed: dict[Value, Any] = {}
        # Of the loops of the structured operation that is being run.
        self.indices: list[Any] = []
        self.is_open = False
        self.made_up: list[str] = []
        self.steps, self.most_steps = 0, MOST_STEPS
        # Within a region that is run on all elements at once, a value has a shape that its type does not say.
        self.is_vectorized = False

    def garbage(self, shape: Any, dtype: Any) -> Any:
        """A shaken run has the extremes, so that no minimum or product hides that it was read."""
        if self.rng is None:
            return np.full(shape, 77).astype(dtype)
        ends = [np.iinfo(dtype).min, np.iinfo(dtype).max] if dtype.kind in "iu" else [np.nan, np.inf, -np.inf]
        return np.asarray(self.rng.choice(np.array([0, 1] if dtype.kind == "b" else [0, 1, *ends], dtype), shape))

    def undefined(self, result: Any, where: Any) -> Any:
        """The result, but for the elements that the dialect leaves open."""
        if not np.any(where):
            return result
        self.is_open = True
        return np.where(where, self.garbage(np.shape(result), np.asarray(result).dtype), result)

    def may_overflow(self, exact: Callable[[], Any], dtype: Any) -> None:
        """For a dialect that does not promise to wrap. `exact` gives the results in f64."""
        if self.is_shaken and dtype.kind != "b":
            limits, values = (np.finfo if dtype.kind == "f" else np.iinfo)(dtype), exact()
            self.is_open |= bool(np.any(np.isfinite(values) & ((values > limits.max) | (values < limits.min))))

    def moved(self, array: Any, element: str, floor: float = 0) -> Any:
        if element not in UNITS or self.least_unit is None or self.rng is None:
            return array
        wide = np.asarray(array, np.float64)
        least = np.finfo(DTYPES[element]).tiny * (2.0**-9 if element == "f16" else 1) * (floor > 0 or wide != 0)
        step = (np.abs(wide) + floor) * SHAKE_UNITS * max(UNITS[element], self.least_unit) + least
        moved = wide + self.rng.uniform(-1, 1, wide.shape) * step
        return as_element(np.where(np.isfinite(wide) & (step > 0), moved, wide), element)

    def with_any_zeros(self, computed: Any) -> Any:
        """The sign of a computed zero is open."""
        if self.rng is None or np.asarray(computed).dtype.kind != "f":
            return computed
        return np.where((computed == 0) & (self.rng.random(np.shape(computed)) < 0.5), -computed, computed)

    def shaken(self, op: Op, operands: list[Any], function: Any, rounding: int) -> Any:
        element = op.results[0].type.element
        plain = as_element(function(self, op, *operands), element)
        floats = [each for each in operands if each.dtype.kind == "f"]
        made_an_infinity = np.isinf(plain).sum() > sum(
            np.isinf(each).sum() * plain.size // max(each.size, 1) for each in floats
        )
        is_lax = op.attrs.get("fastmath", "none>")[-5:] != "none>" and not np.isfinite(plain).all()
        self.is_open |= bool(made_an_infinity or is_lax)
        moved = [self.moved(each, value.type.element) for each, value in zip(operands, op.operands)]
        sizes = [np.abs(np.nan_to_num(each, posinf=0, neginf=0), dtype=float).mean() for each in floats if each.size]
        return self.moved(function(self, op, *moved), element, max([1, *sizes]) if rounding == FUNCTION else 0)

    def make_up(self, op: Op, operands: list[Any]) -> list[Any]:
        """Equal operands give equal results."""
        if op.regions or not op.results or self.is_vectorized:
            raise Untranslatable(f"irvet does not model {op.name}")
        self.made_up.append(op.name)
        content = repr([op.name, sorted(op.attrs.items())]).encode() + b"".join(each.tobytes() for each in operands)
        rng = np.random.default_rng(zlib.crc32(content))
        shapes = [static_shape(each.type) if each.type.shape is not None else [] for each in op.results]
        return [
            rng.integers(1, 4, shape).astype(dtype_of(each.type.element)) for shape, each in zip(shapes, op.results)
        ]

    def results_of(self, op: Op) -> list[Any]:
        operands = [self.known[each] for each in op.operands]
        if (defined := DEFINED.call_for(op)) is not None:
            return self.call(defined.function, defined.arguments(op, operands))
        if op.name not in MEANINGS:
            return self.make_up(op, operands)
        function, rounding = MEANINGS[op.name]
        is_shaken = self.is_shaken and rounding != EXACT and op.results[0].type.element in UNITS
        results = self.shaken(op, operands, function, rounding) if is_shaken else function(self, op, *operands)
        if is_shaken or (self.is_shaken and EXTREMES.search(op.name)):
            results = self.with_any_zeros(results)
        return results if isinstance(results, list) else [results]

    def define(self, value: Value, result: Any, owner: str) -> None:
        kind = value.type
        if kind.element in DTYPES:
            if type(result) is not np.ndarray or result.dtype != DTYPES[kind.element] or kind.element == "bf16":
                result = as_element(result, kind.element)
        elif kind.shape is not None:
            dtype_of(kind.element)
        if kind.shape is not None and result.shape != kind.shape and not (self.is_vectorized and not kind.shape):
            fits = len(kind.shape) == result.ndim and all(a in (None, b) for a, b in zip(kind.shape, result.shape))
            require(fits, f"{owner} gives the shape {list(result.shape)}, and says {kind}")
        self.known[value] = result

    def run(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        self.steps += len(block.ops)
        if self.steps > self.most_steps:
            raise Untranslatable(f"it takes more than {self.most_steps} steps")
        for param, argument in zip(block.params, arguments):
            self.define(param, argument, "a block")
        *ops, last = block.ops
        if not last.name.endswith(("return", "yield", "condition")):
            raise Untranslatable(f"irvet does not model {last.name}")
        for op in ops:
            if op.results and op.results[0] in self.shared:
                self.known.update((value, self.shared[value]) for value in op.results)
                continue
            for value, result in zip(op.results, self.results_of(op)):
                self.define(value, result, op.name)
        return [self.known[each] for each in last.operands]

    def run_on_all(self, block: Block, arguments: Sequence[Any]) -> list[Any]:
        """A block on scalars, for every element of these arrays at once."""
        outer, self.is_vectorized = self.is_vectorized, True
        try:
            return self.run(block, arguments)
        finally:
            self.is_vectorized = outer

    def call(self, function: Op, arguments: Sequence[Any]) -> list[Any]:
        if not function.regions or len(function.regions[0]) != 1:
            raise Untranslatable("irvet runs only functions of one block")
        outer, self.known = self.known, {}
        try:
            return self.run(function.block(), arguments)
        finally:
            self.computed, self.known = self.known, outer
