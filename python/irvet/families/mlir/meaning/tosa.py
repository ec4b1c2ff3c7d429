"""TOSA. What its specification requires of operands is left open where they break it."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..attributes import constant, dtype_of, integer, ints, word
from ..syntax import Op
from .elements import (
    FUNCTIONS,
    counted,
    is_past_the_width,
    padded,
    products,
    quotient,
    shifted,
    unsigned,
    wide,
    windows_of,
)
from .machine import ARITHMETIC, FUNCTION, Machine, means, require, short_name
from .structure import concatenated, reshaped

PLAIN: dict[str, Any] = {
    **{
        f"{kind}_{name}": getattr(np, f"{kind}_{name}")
        for kind in ("bitwise", "logical")
        for name in ("and", "or", "xor", "not")
    },
    **{name: getattr(np, name) for name in ("equal", "greater", "greater_equal", "floor", "ceil")},
    **{"select": np.where, "identity": np.asarray, "clz": lambda x: counted(x, "leading")},
}
OVERFLOWING = {"add": np.add, "sub": np.subtract, "abs": np.abs}
SHIFTS = {"logical_left_shift": "left", "logical_right_shift": "logical", "arithmetic_right_shift": "arithmetic"}


def broadcasting(*operands: Any) -> tuple[Any, ...]:
    require(len({each.ndim for each in operands}) == 1, "its operands differ in rank")
    require(all(len({*sizes} - {1}) <= 1 for sizes in zip(*(each.shape for each in operands))))
    return operands


def extreme(op: Op, is_maximum: bool) -> Any:
    if word(op, "nan_mode") == "IGNORE":
        return np.fmax if is_maximum else np.fmin
    return np.maximum if is_maximum else np.minimum


def axis_of(op: Op, x: Any) -> int:
    require(integer(op, "axis") < x.ndim)
    return integer(op, "axis")


def result_dtype(op: Op) -> Any:
    return dtype_of(op.results[0].type.element)


means(" ".join(PLAIN), "tosa")(lambda machine, op, *xs: PLAIN[short_name(op)](*broadcasting(*xs)))
means("exp log rsqrt sin cos tanh sigmoid erf", "tosa", FUNCTION)(
    lambda machine, op, x: FUNCTIONS[short_name(op)](wide(x))
)
means("reciprocal", "tosa", ARITHMETIC)(lambda machine, op, x: 1 / wide(x))
means("maximum minimum", "tosa")(lambda machine, op, *xs: extreme(op, "max" in op.name)(*broadcasting(*xs)))
means("intdiv", "tosa")(lambda machine, op, *xs: quotient(machine, *broadcasting(*xs)))
means("const const_shape", "tosa")(lambda machine, op: constant(op.attrs["values"]))
means("concat", "tosa")(lambda machine, op, *parts: concatenated(parts, integer(op, "axis")))
means("reverse", "tosa")(lambda machine, op, x: np.flip(x, axis_of(op, x)))
means("cond_if", "tosa")(lambda machine, op, condition, *xs: machine.run(op.block(0 if condition else 1), xs))


@means("abs", "tosa")
@means("add sub", "tosa", ARITHMETIC)
def overflowing(machine: Machine, op: Op, *operands: Any) -> Any:
    function = OVERFLOWING[short_name(op)]
    machine.may_overflow(lambda: function(*map(wide, operands)), operands[0].dtype)
    return function(*broadcasting(*operands))


@means("mul", "tosa", ARITHMETIC)
def multiply(machine: Machine, op: Op, x: Any, y: Any, shift: Any) -> Any:
    broadcasting(x, y)
    if x.dtype.kind == "f":
        return x * y
    steps = int(shift.ravel()[0])
    machine.is_open |= not 0 <= steps <= 63 or (steps > 0 and x.itemsize != 4)
    steps = min(max(steps, 0), 62)
    result = (x.astype(np.int64) * y + (1 << steps >> 1)) >> steps
    machine.may_overflow(lambda: wide(result), result_dtype(op))
    return result


@means("negate", "tosa")
def negate(machine: Machine, op: Op, x: Any, zero: Any, new_zero: Any) -> Any:
    if x.dtype.kind == "f":
        return -x
    machine.is_open |= x.itemsize >= 4 and bool(np.any(x == np.iinfo(x.dtype).min))
    result = zero.astype(np.int64).ravel()[0] - x + new_zero.ravel()[0]
    return saturated(result, x.dtype)


@means("pow", "tosa", FUNCTION)
def power(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    broadcasting(x, y)
    machine.is_open |= bool(np.any((x < 0) | ((x == 0) & (y <= 0)) | ~np.isfinite(x) | ~np.isfinite(y)))
    return np.power(wide(x), wide(y))


@means(" ".join(SHIFTS), "tosa")
def shift(machine: Machine, op: Op, x: Any, count: Any) -> Any:
    result = shifted(*broadcasting(x, count), SHIFTS[short_name(op)])  # type: ignore[call-arg]
    if integer(op, "round"):
        result = result + ((count > 0) & (shifted(x, np.maximum(count, 1) - 1, "arithmetic") & 1 == 1))
    return machine.undefined(result, is_past_the_width(x, count))


def scaled(x: Any, multiplier: Any, shift: Any, rounds_twice: bool = False) -> Any:
    steps = np.clip(shift.astype(np.int64), 1, 62)
    twice = np.where(x >= 0, 1 << 30, -(1 << 30)) * (steps > 31) * rounds_twice
    return (x.astype(np.int64) * multiplier + (1 << steps - 1) + twice) >> steps


def saturated(x: Any, dtype: Any) -> Any:
    return np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max)


means("apply_scale", "tosa")(
    lambda machine, op, x, factor, shift: scaled(x, factor, shift, word(op, "rounding_mode") == "DOUBLE_ROUND")
)


@means("rescale", "tosa")
def rescale(machine: Machine, op: Op, x: Any, multiplier: Any, shift: Any, zero: Any, new_zero: Any) -> Any:
    require(multiplier.shape == shift.shape == (x.shape[-1:] if integer(op, "per_channel") else (1,)))
    read, write = (unsigned if integer(op, f"{side}_unsigned") else np.asarray for side in ("input", "output"))
    if not integer(op, "per_channel"):
        multiplier, shift = multiplier[0], shift[0]
    centre, half = centred(read(x), read(zero)), 1 << np.clip(shift.astype(np.int64), 1, 62) - 1
    result = scaled(centre, multiplier, shift, word(op, "rounding_mode") == "DOUBLE_ROUND")
    is_too_large = (centre < -half) | (centre >= half) if integer(op, "scale32") else np.abs(result) >= 2**31
    machine.is_open |= bool(np.any((multiplier < 0) | (shift < 2) | (shift > 62) | is_too_large))
    machine.is_open |= word(op, "rounding_mode") == "INEXACT_ROUND"
    return saturated(result + write(new_zero).ravel()[0], write(new_zero).dtype)


@means("table", "tosa")
def table(machine: Machine, op: Op, x: Any, entries: Any) -> Any:
    require(entries.shape == ((256,) if x.itemsize == 1 else (513,)))
    if x.itemsize == 1:
        return entries[x.astype(np.int64) + 128]
    index, entries = (x.astype(np.int64) + 32768) >> 7, entries.astype(np.int64)
    slope = entries[index + 1] - entries[index]
    machine.is_open |= bool(np.any((slope < -32768) | (slope > 32767)))
    return (entries[index] << 7) + slope * (x & 0x7F)


@means("resize", "tosa", ARITHMETIC)
def resize(machine: Machine, op: Op, x: Any, scale: Any, offset: Any, border: Any) -> Any:
    """Integers are left multiplied by the scale's numerators."""
    require(x.ndim == 4)
    x = x.astype(np.float64 if x.dtype.kind == "f" else np.int64)
    for axis, (parts, step), start, end in zip((1, 2), scale.reshape(2, 2), offset, border):
        last, rest = divmod((x.shape[axis] - 1) * parts - start + end, step)
        require(last >= 0 and not rest, "a scale does not divide")
        index, fraction = np.divmod(np.arange(last + 1) * step + start, parts)
        low, high = (np.take(x, np.clip(each, 0, x.shape[axis] - 1), axis) for each in (index, index + 1))
        fraction = fraction.reshape(-1, *[1] * (3 - axis))
        if word(op, "mode") != "BILINEAR":
            x = np.where(2 * fraction >= parts, high, low)
            continue
        # Whether a neighbour with no weight is read is not something that passes keep.
        machine.is_open |= not np.isfinite(x).all()
        x = low * (parts - fraction) + high * fraction
        x = x / parts if x.dtype.kind == "f" else x
    return x


@means("clamp", "tosa")
def clamp(machine: Machine, op: Op, x: Any) -> Any:
    low, high = (constant(op.attrs[name]) for name in ("min_val", "max_val"))
    return extreme(op, False)(extreme(op, True)(x, low), high)


@means("cast", "tosa", ARITHMETIC)
def cast(machine: Machine, op: Op, x: Any) -> Any:
    dtype = result_dtype(op)
    if dtype.kind == "b" or x.dtype.kind != "f" or dtype.kind == "f":
        return x != 0 if dtype.kind == "b" else wide(x) if dtype.kind == "f" else x
    limits, nearest = np.iinfo(dtype), np.rint(wide(x))
    inside = np.where((nearest > limits.min) & (nearest < limits.max), nearest, 0).astype(dtype)
    return machine.undefined(
        np.where(nearest >= limits.max, limits.max, np.where(nearest <= limits.min, limits.min, inside)), np.isnan(x)
    )


@means("reduce_max reduce_min reduce_all reduce_any", "tosa")
def choice(machine: Machine, op: Op, x: Any) -> Any:
    return extreme(op, op.name.endswith(("max", "any"))).reduce(x, axis_of(op, x), keepdims=True)


@means("reduce_sum reduce_product", "tosa", ARITHMETIC)
def total(machine: Machine, op: Op, x: Any) -> Any:
    function, axis = np.add if op.name.endswith("sum") else np.multiply, axis_of(op, x)
    machine.may_overflow(lambda: function.reduce(np.maximum(np.abs(wide(x)), 1), axis), x.dtype)
    return function.reduce(wide(x) if x.dtype.kind == "f" else x, axis, keepdims=True)


@means("argmax", "tosa")
def argmax(machine: Machine, op: Op, x: Any) -> Any:
    axis = axis_of(op, x)
    if word(op, "nan_mode") != "IGNORE":
        return np.argmax(x, axis)
    return np.argmax(x == np.fmax.reduce(x, axis, keepdims=True), axis)


@means("transpose", "tosa")
def transpose(machine: Machine, op: Op, x: Any) -> Any:
    require(len(ints(op, "perms")) == x.ndim)
    return x.transpose(ints(op, "perms"))


@means("reshape", "tosa")
def reshape(machine: Machine, op: Op, x: Any, shape: Any) -> Any:
    return reshaped(x, [x.size // -int(shape.prod()) if size == -1 else size for size in shape.tolist()])


@means("tile", "tosa")
def tile(machine: Machine, op: Op, x: Any, multiples: Any) -> Any:
    require(len(multiples) == x.ndim)
    return np.tile(x, multiples)


@means("slice", "tosa")
def part(machine: Machine, op: Op, x: Any, starts: Any, sizes: Any) -> Any:
    require(len(starts) == x.ndim)
    ends = np.where(sizes == -1, x.shape, starts + sizes)
    require(np.all((starts >= 0) & (ends > starts) & (ends <= x.shape)), "a slice is out of range")
    return x[tuple(map(slice, starts, ends))]


@means("pad", "tosa")
def pad(machine: Machine, op: Op, x: Any, pads: Any, fill: Any) -> Any:
    require(len(pads) == 2 * x.ndim and np.all(pads >= 0))
    return padded(x, fill.ravel()[0], pads[::2], pads[1::2])


@means("gather", "tosa")
def gather(machine: Machine, op: Op, x: Any, indices: Any) -> Any:
    require(x.ndim == 3 and indices.ndim == 2 and len(x) == len(indices))
    machine.is_open |= bool(np.any((indices < 0) | (indices >= x.shape[1])))
    return np.take_along_axis(x, indices[..., None] % x.shape[1], 1)


@means("scatter", "tosa")
def scatter(machine: Machine, op: Op, x: Any, indices: Any, updates: Any) -> Any:
    require(x.ndim == 3 and updates.shape == (len(x), indices.shape[1], x.shape[2]))
    has_repeats = any(len(set(row)) < len(row) for row in indices.tolist())
    machine.is_open |= has_repeats or bool(np.any((indices < 0) | (indices >= x.shape[1])))
    result = np.array(x)
    np.put_along_axis(result, indices[..., None] % x.shape[1], updates, 1)
    return result


def centred(x: Any, zero: Any) -> Any:
    return x if x.dtype.kind == "f" else x.astype(np.int64) - zero.ravel()[0]


@means("matmul", "tosa", ARITHMETIC)
def matmul(machine: Machine, op: Op, x: Any, y: Any, *zeros: Any) -> Any:
    require(x.ndim == y.ndim == 3 and x.shape[::2] == y.shape[:2])
    return products(machine, [[0, 1, 2], [0, 2, 3], [0, 1, 3]], *map(centred, (x, y), zeros), result_dtype(op))  # type: ignore[call-arg]


def image_windows(op: Op, x: Any, fill: Any, kernel: Any) -> Any:
    """With the axes batch, row, column and channel, and then the window's two."""
    require(x.ndim == 4)
    pads, strides, dilations = ints(op, "pad"), ints(op, "stride"), ints(op, "dilation", [1, 1])
    grown = padded(x, fill, [0, *pads[::2], 0], [0, *pads[1::2], 0])
    rests = [size - 1 - (taps - 1) * dilation for size, taps, dilation in zip(grown.shape[1:], kernel, dilations)]
    require(all(rest >= 0 and rest % stride == 0 for rest, stride in zip(rests, strides)), "a stride does not divide")
    return windows_of(grown, [1, *kernel, 1], [1, *strides, 1], [1, *dilations, 1])[:, :, :, :, 0, :, :, 0]


def with_bias(machine: Machine, result: Any, weight: Any, bias: Any) -> Any:
    require(bias.shape in ((1,), result.shape[-1:]))
    # The specification leaves a pad out, where a lowering multiplies it.
    machine.is_open |= weight.dtype.kind == "f" and not np.isfinite(weight).all()
    return result + bias


@means("conv2d depthwise_conv2d", "tosa", ARITHMETIC)
def convolution(machine: Machine, op: Op, x: Any, weight: Any, bias: Any, zero: Any, weight_zero: Any) -> Any:
    is_depthwise = "depthwise" in op.name
    require(x.ndim == 4 and x.shape[3] == weight.shape[2 if is_depthwise else 3])
    windows = image_windows(op, centred(x, zero), 0, weight.shape[:2] if is_depthwise else weight.shape[1:3])
    axes = [[4, 5, 3, 6], [0, 1, 2, 3, 6]] if is_depthwise else [[6, 4, 5, 3], [0, 1, 2, 6]]
    result = products(machine, [list(range(6)), *axes], windows, centred(weight, weight_zero), result_dtype(op))
    return with_bias(machine, result.reshape(*result.shape[:3], -1), weight, bias)


@means("transpose_conv2d", "tosa", ARITHMETIC)
def transposed(machine: Machine, op: Op, x: Any, weight: Any, bias: Any, zero: Any, weight_zero: Any) -> Any:
    require(x.ndim == 4 and x.shape[3] == weight.shape[3])
    # A lowering may pad the weight instead.
    machine.is_open |= x.dtype.kind == "f" and not np.isfinite(x).all()
    pads, taps = np.array(ints(op, "out_pad")), np.array(weight.shape[1:3])
    holes = [0, *(stride - 1 for stride in ints(op, "stride")), 0]
    grown = padded(centred(x, zero), 0, [0, *(taps - 1 + pads[::2]), 0], [0, *(taps - 1 + pads[1::2]), 0], holes)
    windows = windows_of(grown, [1, *taps, 1], [1] * 4, [1] * 4)[:, :, :, :, 0, :, :, 0]
    flipped = centred(weight, weight_zero)[:, ::-1, ::-1]
    result = products(machine, [list(range(6)), [6, 4, 5, 3], [0, 1, 2, 6]], windows, flipped, result_dtype(op))
    return with_bias(machine, result, weight, bias)


@means("max_pool2d", "tosa")
def max_pool(machine: Machine, op: Op, x: Any) -> Any:
    lowest = np.iinfo(x.dtype).min if x.dtype.kind != "f" else np.nan if word(op, "nan_mode") == "IGNORE" else -np.inf
    return extreme(op, True).reduce(image_windows(op, x, lowest, ints(op, "kernel")), (4, 5))


@means("avg_pool2d", "tosa", ARITHMETIC)
def average_pool(machine: Machine, op: Op, x: Any, zero: Any, new_zero: Any) -> Any:
    if x.dtype.kind != "f":
        terms = (centred(x, zero), np.ones(x.shape, np.int64))
        sums, counts = (image_windows(op, each, 0, ints(op, "kernel")).sum((4, 5)) for each in terms)
        bits = np.ceil(np.log2(counts)).astype(np.int64)
        return saturated(scaled(sums, ((1 << 30) + 1 << bits) // counts, 30 + bits) + new_zero.ravel()[0], x.dtype)
    sums, counts = (image_windows(op, each, 0, ints(op, "kernel")).sum((4, 5)) for each in (wide(x), np.ones(x.shape)))
    machine.may_overflow(lambda: sums, x.dtype)
    return sums / counts
