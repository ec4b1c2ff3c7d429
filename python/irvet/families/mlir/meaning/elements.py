"""Element-wise functions that several dialects share."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .machine import Machine, within_limits

FUNCTIONS: dict[str, Any] = {
    **{
        name: getattr(np, name)
        for name in "exp exp2 expm1 log log2 log10 log1p sqrt cbrt sin cos tan sinh cosh tanh".split()
    },
    **{name: getattr(np, f"arc{name[1:]}") for name in "asin acos atan asinh acosh atanh".split()},
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "erf": np.vectorize(math.erf, otypes=[float]),
    "erfc": np.vectorize(math.erfc, otypes=[float]),
}


def wide(x: Any) -> Any:
    return np.asarray(x, np.float64)


def bits_of(x: Any) -> int:
    return 1 if x.dtype.kind == "b" else int(8 * x.itemsize)


def signed(x: Any) -> Any:
    return -x.astype(np.int8) if x.dtype.kind == "b" else x.astype(f"i{x.itemsize}", copy=False)


def unsigned(x: Any) -> Any:
    return x.astype(f"u{x.itemsize}", copy=False)


def round_away(x: Any) -> Any:
    whole = np.trunc(x)
    return np.where(np.abs(x - whole) >= 0.5, whole + np.sign(x), whole)


def has_no_quotient(x: Any, y: Any) -> Any:
    return (y == 0) | ((x == np.iinfo(x.dtype).min) & (y == -1) if x.dtype.kind == "i" else False)


def quotient(machine: Machine, x: Any, y: Any, way: str = "trunc") -> Any:
    """`way` is `trunc`, `floor`, `ceil`, or `rest` for the remainder."""
    is_open = has_no_quotient(x, y)
    y = np.where(is_open, np.ones_like(y), y)
    floor, is_inexact = x // y, x % y != 0
    results = {
        "floor": floor,
        "ceil": floor + is_inexact,
        "trunc": floor + (is_inexact & (floor < 0)),
        "rest": np.fmod(x, y),
    }
    return machine.undefined(results[way], is_open)


def is_past_the_width(x: Any, count: Any) -> Any:
    return unsigned(count) >= bits_of(x)


def shifted(x: Any, count: Any, way: str) -> Any:
    """`way` is `left`, `logical` or `arithmetic`. Past the width, all bits are shifted out."""
    steps = np.minimum(unsigned(count), bits_of(x) - 1)
    if way == "arithmetic":
        return signed(x) >> steps.astype(signed(x).dtype)
    return np.where(is_past_the_width(x, count), 0, unsigned(x) << steps if way == "left" else unsigned(x) >> steps)


def counted(x: Any, what: str) -> Any:
    """`what` is `ones`, `leading` or `trailing`."""
    places = (unsigned(x)[..., None] >> np.arange(bits_of(x), dtype=unsigned(x).dtype)) & 1
    if what == "ones":
        return places.sum(-1)
    return (np.cumsum(places[..., ::-1] if what == "leading" else places, -1) == 0).sum(-1)


def to_integer(machine: Machine, x: Any, dtype: Any) -> Any:
    """Truncates. What the dtype cannot hold is open."""
    limits, whole = np.iinfo(dtype), np.trunc(wide(x))
    fits = (whole >= limits.min) & (whole < float(limits.max) + 1)
    return machine.undefined(np.where(fits, whole, 0).astype(dtype), ~fits)


def whole_power(machine: Machine, x: Any, y: Any) -> Any:
    return machine.undefined(np.power(x, np.maximum(y, 0).astype(x.dtype)), y < 0)


def angle(machine: Machine, y: Any, x: Any) -> Any:
    """The sign of a computed zero is open."""
    machine.is_open |= bool(np.any(y == 0))
    return np.arctan2(wide(y), wide(x))


def products(machine: Machine, subscripts: list[Any], x: Any, y: Any, dtype: Any) -> Any:
    """A sum of products in the result's dtype. `subscripts` has the axes of both operands and of the result."""

    def contract(first: Any, second: Any) -> Any:
        return np.einsum(first, subscripts[0], second, subscripts[1], subscripts[2])

    machine.may_overflow(lambda: contract(np.abs(wide(x)), np.abs(wide(y))), dtype)
    return contract(wide(x), wide(y)) if dtype.kind == "f" else contract(x.astype(dtype), y.astype(dtype))


def windows_of(x: Any, sizes: list[int], strides: list[int], dilations: list[int]) -> Any:
    """With an axis for each of `x`, and then one for each of a window's."""
    spans = [(size - 1) * dilation + 1 if size else 0 for size, dilation in zip(sizes, dilations)]
    counts = [
        max((length - span) // stride + 1, 0) if length else 0 for length, span, stride in zip(x.shape, spans, strides)
    ]
    steps = [step * factor for step, factor in zip(x.strides * 2, [*strides, *dilations])]
    return np.lib.stride_tricks.as_strided(x, [*counts, *sizes], steps, writeable=False)


def padded(x: Any, fill: Any, low: Any, high: Any, interior: Any = None) -> Any:
    """Negative pads cut."""
    for axis, (before, after) in enumerate(zip(map(int, low), map(int, high))):
        step, length = 1 + int(interior[axis] if interior is not None else 0), x.shape[axis]
        if (before, after, step) == (0, 0, 1):
            continue
        size = before + max((length - 1) * step + 1, 0) + after
        shape = within_limits([size, *x.shape[:axis], *x.shape[axis + 1 :]])
        places = before + step * np.arange(length)
        kept = (places >= 0) & (places < size)
        grown = np.full(shape, fill, x.dtype)
        grown[places[kept]] = np.moveaxis(x, axis, 0)[kept]
        x = np.moveaxis(grown, 0, axis)
    return x
