"""StableHLO's arithmetic, products and control flow. An overflow of integers is the implementation's to define."""

from __future__ import annotations

import operator
import re
from typing import Any

import numpy as np

from ....targets.adapter import Untranslatable
from ..attributes import constant, dtype_of, fields_in, integer, ints, word
from ..syntax import Op
from .arith import reinterpreted
from .elements import (
    FUNCTIONS,
    angle,
    counted,
    padded,
    products,
    quotient,
    round_away,
    shifted,
    to_integer,
    whole_power,
    wide,
    windows_of,
)
from .machine import ARITHMETIC, FUNCTION, Machine, means, require, short_name

PLAIN: dict[str, Any] = {
    **{"maximum": np.maximum, "minimum": np.minimum, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor},
    **{"not": np.invert, "floor": np.floor, "ceil": np.ceil, "sign": np.sign, "is_finite": np.isfinite},
    **{"round_nearest_afz": round_away, "round_nearest_even": np.rint, "real": np.real, "imag": np.imag},
    "popcnt": lambda x: counted(x, "ones"),
    "count_leading_zeros": lambda x: counted(x, "leading"),
    "shift_left": lambda x, count: shifted(x, count, "left"),
    "shift_right_logical": lambda x, count: shifted(x, count, "logical"),
    "shift_right_arithmetic": lambda x, count: shifted(x, count, "arithmetic"),
}
OVERFLOWING = {"add": np.add, "subtract": np.subtract, "multiply": np.multiply, "negate": np.negative, "abs": np.abs}
RENAMED = {"exponential": "exp", "exponential_minus_one": "expm1", "log_plus_one": "log1p", "logistic": "sigmoid"}
RENAMED |= {"sine": "sin", "cosine": "cos", **{name: name for name in "log sqrt rsqrt cbrt tan tanh".split()}}


def alike(machine: Machine, *operands: Any) -> tuple[Any, ...]:
    require(machine.is_vectorized or len({each.shape for each in operands}) == 1, "its operands differ in shape")
    return operands


def result_dtype(op: Op) -> Any:
    return dtype_of(op.results[0].type.element)


means(" ".join(PLAIN), "stablehlo")(lambda machine, op, *xs: PLAIN[short_name(op)](*alike(machine, *xs)))
means(" ".join(RENAMED), "stablehlo", FUNCTION)(lambda machine, op, x: FUNCTIONS[RENAMED[short_name(op)]](wide(x)))
means("atan2", "stablehlo", FUNCTION)(lambda machine, op, y, x: angle(machine, *alike(machine, y, x)))
means("constant", "stablehlo")(lambda machine, op: constant(op.attrs["value"]))
means("optimization_barrier", "stablehlo")(lambda machine, op, *operands: list(operands))
means("tuple", "stablehlo")(lambda machine, op, *operands: operands)
means("get_tuple_element", "stablehlo")(lambda machine, op, fields: fields[integer(op, "index")])
means("map", "stablehlo")(lambda machine, op, *xs: np.broadcast_to(machine.run_on_all(op.block(), xs)[0], xs[0].shape))


@means("negate abs", "stablehlo")
@means("add subtract multiply", "stablehlo", ARITHMETIC)
def overflowing(machine: Machine, op: Op, *operands: Any) -> Any:
    """NumPy's sum and product of booleans are `or` and `and`, as here."""
    function = OVERFLOWING[short_name(op)]
    machine.may_overflow(lambda: function(*map(wide, operands)), operands[0].dtype)
    return function(*alike(machine, *operands))


@means("divide remainder", "stablehlo", ARITHMETIC)
def division(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    is_remainder = short_name(op) == "remainder"
    if x.dtype.kind == "f":
        return (np.fmod if is_remainder else np.divide)(*alike(machine, x, y))
    return quotient(machine, *alike(machine, x, y), "rest" if is_remainder else "trunc")  # type: ignore[call-arg]


@means("power", "stablehlo", FUNCTION)
def power(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    alike(machine, x, y)
    machine.may_overflow(lambda: np.minimum(np.power(wide(x), wide(y)), 1e300), x.dtype)
    return np.power(wide(x), wide(y)) if x.dtype.kind == "f" else whole_power(machine, x, y)


@means("select", "stablehlo")
def select(machine: Machine, op: Op, condition: Any, x: Any, y: Any) -> Any:
    alike(machine, x, y, *[condition] * bool(condition.ndim))
    return np.where(condition, x, y)


@means("clamp", "stablehlo")
def clamp(machine: Machine, op: Op, low: Any, x: Any, high: Any) -> Any:
    alike(machine, x, *(bound for bound in (low, high) if bound.ndim))
    return np.minimum(np.maximum(x, low), high)


@means("compare", "stablehlo")
def compare(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    if word(op, "compare_type") == "TOTALORDER":
        # The sign of a computed zero or NaN is open.
        machine.is_open |= bool(np.any(np.isnan(x) | np.isnan(y) | ((x == 0) & (y == 0))))
        bits = [wide(each).view(np.int64) for each in (x, y)]
        x, y = (np.where(each < 0, each ^ np.int64(2**63 - 1), each) for each in bits)
    return getattr(operator, word(op, "comparison_direction").lower())(*alike(machine, x, y))


@means("convert", "stablehlo", ARITHMETIC)
def convert(machine: Machine, op: Op, x: Any) -> Any:
    dtype = result_dtype(op)
    if dtype.kind in "bf":
        return x != 0 if dtype.kind == "b" else wide(x)
    machine.may_overflow(lambda: np.trunc(wide(x)), dtype)
    return to_integer(machine, x, dtype) if x.dtype.kind == "f" else x


@means("bitcast_convert", "stablehlo")
def bitcast(machine: Machine, op: Op, x: Any) -> Any:
    if len(op.results[0].type.shape or ()) != x.ndim:
        raise Untranslatable("irvet does not model a bitcast between widths")
    return reinterpreted(machine, op, x)


@means("dot dot_general", "stablehlo", ARITHMETIC)
def dot(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    stated = op.attrs.get("dot_dimension_numbers")
    dims = (
        fields_in(stated) if stated else {"lhs_contracting_dimensions": [x.ndim - 1], "rhs_contracting_dimensions": [0]}
    )
    left, right = list(range(x.ndim)), list(range(x.ndim, x.ndim + y.ndim))
    for kind in ("batching", "contracting"):
        for first, second in zip(dims.get(f"lhs_{kind}_dimensions", []), dims.get(f"rhs_{kind}_dimensions", [])):
            require(first < x.ndim and second < y.ndim and x.shape[first] == y.shape[second])
            right[second] = first
    free = [axis for axis in left + right if (left + right).count(axis) == 1]
    return products(machine, [left, right, dims.get("lhs_batching_dimensions", []) + free], x, y, result_dtype(op))


@means("convolution", "stablehlo", ARITHMETIC)
def convolution(machine: Machine, op: Op, x: Any, kernel: Any) -> Any:
    layouts = [part.split(", ") for part in re.findall(r"\[([^\]]*)\]", op.attrs["dimension_numbers"])]
    require(x.ndim == kernel.ndim == len(layouts[0]))
    count = x.ndim - 2
    spatial, ones = list(map(str, range(count))), [1] * count
    x = x.transpose([layouts[0].index(name) for name in ["b", "f", *spatial]])
    kernel = kernel.transpose([layouts[1].index(name) for name in ["o", "i", *spatial]])
    kernel = np.flip(kernel, tuple(2 + axis for axis, flips in enumerate(ints(op, "window_reversal")) if flips))
    # Whether a pad or a hole is multiplied at all is not something that passes keep.
    machine.is_open |= kernel.dtype.kind == "f" and not np.isfinite(kernel).all()
    pads, holes = ints(op, "padding", [0] * 2 * count), [each - 1 for each in ints(op, "lhs_dilation", ones)]
    x = padded(x, 0, [0, 0, *pads[::2]], [0, 0, *pads[1::2]], [0, 0, *holes])
    steps = [[1, 1, *ints(op, name, ones)] for name in ("window_strides", "rhs_dilation")]
    windows = windows_of(x, [1, 1, *kernel.shape[2:]], *steps).squeeze((count + 2, count + 3))
    by_batch = integer(op, "batch_group_count", 1) > 1
    groups = integer(op, "batch_group_count" if by_batch else "feature_group_count", 1)
    require(x.shape[1] == kernel.shape[1] * (1 if by_batch else groups) and kernel.shape[0] % groups == 0)
    places, taps = list(range(3, 3 + count)), list(range(10, 10 + count))
    axes = [[0, 1, *places, *taps], [2, 1, *taps], [0, 2, *places]]
    pairs = zip(np.split(windows, groups, 0 if by_batch else 1), np.split(kernel, groups))
    result = np.concatenate([products(machine, axes, *pair, result_dtype(op)) for pair in pairs], 1)
    return result.transpose([["b", "f", *spatial].index(name) for name in layouts[2]])


def folded(machine: Machine, op: Op, rows: list[Any], starts: tuple[Any, ...]) -> list[Any]:
    """Along the last axis. The order is open, and so is how often the starting values are used."""
    state = [np.broadcast_to(start, rows[0].shape[:-1]) for start in starts]
    order = list(range(rows[0].shape[-1]))[:: -1 if machine.is_reversed else 1]
    uses = machine.rng.integers(3) if machine.rng else 1
    if uses == 2:
        state = machine.run_on_all(op.block(), [*state, *state])
    elif uses == 0 and order:
        first = order.pop(0)
        state = [row[..., first] for row in rows]
    for index in order:
        state = machine.run_on_all(op.block(), [*state, *(row[..., index] for row in rows)])
    return [np.broadcast_to(each, rows[0].shape[:-1]) for each in state]


def with_last_axes_merged(x: Any, count: int) -> Any:
    kept = x.ndim - count
    return x.reshape(*x.shape[:kept], int(np.prod(x.shape[kept:])))


@means("reduce", "stablehlo")
def reduce(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    count, dims = len(op.results), ints(op, "dimensions")
    require(max(dims, default=-1) < operands[0].ndim)
    moved = [np.moveaxis(x, dims, range(x.ndim - len(dims), x.ndim)) for x in alike(machine, *operands[:count])]
    return folded(machine, op, [with_last_axes_merged(x, len(dims)) for x in moved], operands[count:])


@means("reduce_window", "stablehlo")
def reduce_window(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    count, sizes = len(op.results), ints(op, "window_dimensions")
    require(len(sizes) == operands[0].ndim)
    ones, pads = [1] * len(sizes), ints(op, "padding", [0] * 2 * len(sizes))
    holes = [each - 1 for each in ints(op, "base_dilations", ones)]
    steps = [ints(op, name, ones) for name in ("window_strides", "window_dilations")]
    grown = [padded(x, start, pads[::2], pads[1::2], holes) for x, start in zip(operands, operands[count:])]
    return folded(
        machine, op, [with_last_axes_merged(windows_of(x, sizes, *steps), len(sizes)) for x in grown], operands[count:]
    )


@means("select_and_scatter", "stablehlo")
def select_and_scatter(machine: Machine, op: Op, x: Any, source: Any, start: Any) -> Any:
    """A window that lies in the padding selects nothing."""
    ones, pads = [1] * x.ndim, ints(op, "padding", [0] * 2 * x.ndim)
    places = padded(np.arange(x.size).reshape(x.shape), -1, pads[::2], pads[1::2])
    windows = windows_of(places, ints(op, "window_dimensions", ones), ints(op, "window_strides", ones), ones)
    require(windows.shape[: x.ndim] == source.shape)
    flat, result = x.ravel(), np.full(x.size, start, x.dtype)
    # The order of the choices is open, which shows at a tie or a NaN.
    machine.is_open |= len(np.unique(flat)) < flat.size or bool(np.any(flat != flat))
    for at in np.ndindex(source.shape):
        inside = [int(place) for place in windows[at].ravel() if place >= 0]
        machine.is_open |= not inside
        for place in inside[1:]:
            inside[0] = inside[0] if machine.run(op.block(0), [flat[inside[0]], flat[place]])[0] else place
        for place in inside[:1]:
            result[place] = machine.run(op.block(1), [result[place], source[at]])[0]
    return result.reshape(x.shape)


@means("reduce_precision", "stablehlo")
def reduce_precision(machine: Machine, op: Op, x: Any) -> Any:
    """Rounds to even. What is too small for the exponent's bits becomes 0, with no subnormals between."""
    fraction, exponent = np.frexp(wide(x))
    # The rounding of a subnormal operand goes by its bits, and not by its value.
    machine.is_open |= bool(np.any((x != 0) & (np.abs(x) < np.finfo(x.dtype).tiny)))
    digits, largest = integer(op, "mantissa_bits") + 1, 2 ** (integer(op, "exponent_bits") - 1)
    rounded = np.ldexp(np.rint(np.ldexp(fraction, digits)), exponent - digits)
    size = np.frexp(rounded)[1]
    factor = np.where(size > largest, np.inf, size >= 3 - largest)
    return np.where(np.isfinite(rounded) & (rounded != 0), rounded * factor, rounded)


@means("sort", "stablehlo")
def sort(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    axis = integer(op, "dimension", -1)
    require(axis < operands[0].ndim)
    rows = [np.moveaxis(x, axis, -1) for x in alike(machine, *operands)]
    size = rows[0].shape[-1]
    pairs = [side for row in rows for side in (row[..., :, None], row[..., None, :])]
    precedes = np.broadcast_to(machine.run_on_all(op.block(), pairs)[0], (*rows[0].shape, size))
    # A comparator that is no strict order, as with a NaN, leaves the result open.
    machine.is_open |= any(x.dtype.kind == "f" and np.isnan(x).any() for x in operands) or bool(
        precedes.diagonal(0, -1, -2).any()
    )
    ties = np.arange(size)[:: -1 if machine.is_reversed and not integer(op, "is_stable") else 1]
    order = np.argsort(precedes.sum(-2) * size + ties, -1)
    return [np.moveaxis(np.take_along_axis(row, order, -1), -1, axis) for row in rows]


@means("batch_norm_inference", "stablehlo", FUNCTION)
def batch_norm(machine: Machine, op: Op, x: Any, *statistics: Any) -> Any:
    shape = [-1 if axis == integer(op, "feature_index") else 1 for axis in range(x.ndim)]
    require(all(each.shape == (x.shape[integer(op, "feature_index")],) for each in statistics))
    scale, offset, mean, variance = (wide(each).reshape(shape) for each in statistics)
    deviation = np.sqrt(variance + constant(op.attrs["epsilon"]))
    # Its steps may be taken in the operand's dtype, and in any grouping.
    largest = (np.abs(wide(x)) + np.abs(mean)) * np.maximum(1, 1 / deviation) * np.maximum(1, np.abs(scale))
    machine.may_overflow(lambda: largest + np.abs(offset), x.dtype)
    machine.is_open |= not all(np.isfinite(each).all() for each in statistics)
    return (x - mean) / deviation * scale + offset


@means("case", "stablehlo")
def case(machine: Machine, op: Op, index: Any) -> list[Any]:
    return machine.run(op.block(int(index) if 0 <= index < len(op.regions) else -1), [])


@means("while", "stablehlo")
@means("while_loop", "tosa")
def loop(machine: Machine, op: Op, *carried: Any) -> list[Any]:
    state = list(carried)
    while machine.run(op.block(0), state)[0]:
        state = machine.run(op.block(1), state)
    return state
