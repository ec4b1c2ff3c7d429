"""The dialects tensor, scf, func, affine and shape."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ....targets.adapter import Untranslatable
from ..attributes import DYNAMIC, constant, dtype_of, integer, ints, ints_in, maps_in
from ..syntax import Op, parts_of
from .elements import padded
from .machine import Machine, means, require, short_name, static_shape, within_limits


def mixed(static: Sequence[int | None], dynamic: Iterator[Any]) -> list[int]:
    return [int(next(dynamic)) if size is None or size == DYNAMIC else size for size in static]


def shape_from(op: Op, dynamic: Sequence[Any]) -> list[int]:
    return within_limits(mixed(op.results[0].type.shape or (), iter(dynamic)))


def grid(shape: Sequence[int]) -> list[Any]:
    return list(np.indices(shape, np.int64, sparse=True))


means("cast bitcast", "tensor")(lambda machine, op, x: x)
means("unrealized_conversion_cast", "builtin")(lambda machine, op, *operands: list(operands))
means("concat", "tensor")(lambda machine, op, *parts: concatenated(parts, integer(op, "dim")))
means("dim", "tensor")(lambda machine, op, x, axis: x.shape[int(axis)])
means("rank", "tensor")(lambda machine, op, x: x.ndim)
means("from_elements", "tensor")(
    lambda machine, op, *xs: np.array(xs).reshape(static_shape(op.results[0].type) or xs[0].shape)
)
means("splat", "tensor")(lambda machine, op, x, *sizes: np.full(shape_from(op, sizes), x))
means("reshape", "tensor")(lambda machine, op, x, shape: reshaped(x, shape.tolist()))
means("shape_of", "shape")(lambda machine, op, x: np.array(x.shape, np.int64))
means("const_shape", "shape")(lambda machine, op: constant(op.attrs["shape"]))
means("assert", "cf")(lambda machine, op, holds: require(np.all(holds), "an assertion fails") or [])  # type: ignore[func-returns-value]


def concatenated(parts: Sequence[Any], axis: int) -> Any:
    require(len({part.shape[:axis] + part.shape[axis + 1 :] for part in parts}) == 1 and axis < parts[0].ndim)
    return np.concatenate(parts, axis)


def reshaped(x: Any, shape: Sequence[int]) -> Any:
    require(np.prod(shape) == x.size, "the count of elements changes")
    return x.reshape(shape)


@means("poison", "ub")
@means("empty", "tensor")
def empty(machine: Machine, op: Op, *sizes: Any) -> Any:
    return machine.garbage(shape_from(op, sizes), dtype_of(op.results[0].type.element))


@means("extract", "tensor")
def extract(machine: Machine, op: Op, x: Any, *indices: Any) -> Any:
    if not indices:
        return x
    is_outside = np.zeros((), bool)
    for index, size in zip(indices, x.shape):
        is_outside = is_outside | (index < 0) | (index >= size)
    places = tuple(np.where(is_outside, 0, index) for index in indices)
    return machine.undefined(x[places] if x.size else np.zeros(is_outside.shape, x.dtype), is_outside)


@means("insert", "tensor")
def insert(machine: Machine, op: Op, element: Any, x: Any, *indices: Any) -> Any:
    require(all(0 <= index < size for index, size in zip(indices, x.shape)), "an index is out of range")
    result = x.copy()
    result[indices] = element
    return result


def slices_of(op: Op, x: Any, dynamic: Sequence[Any]) -> tuple[slice, ...]:
    given = iter(dynamic)
    offsets, sizes, strides = (mixed(ints(op, f"static_{part}"), given) for part in ("offsets", "sizes", "strides"))
    require(len(offsets) == x.ndim)
    if min(strides, default=1) < 1:
        raise Untranslatable("irvet does not model strides below 1")
    for offset, size, stride, length in zip(offsets, sizes, strides, x.shape):
        require(
            size == 0 or (size > 0 and 0 <= offset <= offset + (size - 1) * stride < length), "a slice is out of range"
        )
    return tuple(slice(offset, offset + size * stride, stride) for offset, size, stride in zip(offsets, sizes, strides))


@means("extract_slice", "tensor")
def extract_slice(machine: Machine, op: Op, x: Any, *dynamic: Any) -> Any:
    part, stated = x[slices_of(op, x, dynamic)], op.results[0].type.shape or ()
    if part.ndim == len(stated):
        return part
    shape: list[int] = []
    for size, static in zip(part.shape, ints(op, "static_sizes")):
        is_dropped = static == 1 and (len(shape) == len(stated) or stated[len(shape)] != 1)
        shape += [] if is_dropped else [size]
    return reshaped(part, shape)


@means("insert_slice", "tensor")
def insert_slice(machine: Machine, op: Op, part: Any, x: Any, *dynamic: Any) -> Any:
    result, where = x.copy(), slices_of(op, x, dynamic)
    result[where] = reshaped(part, result[where].shape)
    return result


@means("collapse_shape", "tensor")
def collapse(machine: Machine, op: Op, x: Any) -> Any:
    groups = [ints_in(group) for group in parts_of(op.attrs["reassociation"][1:-1])]
    return reshaped(x, [int(np.prod([x.shape[axis] for axis in group])) for group in groups])


@means("expand_shape", "tensor")
def expand(machine: Machine, op: Op, x: Any, *dynamic: Any) -> Any:
    shape = mixed(ints(op, "static_output_shape"), iter(dynamic))
    groups = [ints_in(group) for group in parts_of(op.attrs["reassociation"][1:-1])]
    require(
        [np.prod([shape[axis] for axis in group]) for group in groups] == list(x.shape), "the sizes do not multiply"
    )
    return reshaped(x, shape)


@means("pad", "tensor")
def pad(machine: Machine, op: Op, x: Any, *dynamic: Any) -> Any:
    given = iter(dynamic)
    low, high = (mixed(ints(op, name), given) for name in ("static_low", "static_high"))
    require(len(low) == x.ndim and all(sum(each) >= 0 for each in zip(low, x.shape, high)), "a size is negative")
    is_inside = padded(np.ones(x.shape, bool), False, low, high)
    (fill,) = machine.run_on_all(op.block(), grid(is_inside.shape))
    return np.where(is_inside, padded(x, 0, low, high), fill)


@means("generate", "tensor")
def generate(machine: Machine, op: Op, *sizes: Any) -> Any:
    shape = shape_from(op, sizes)
    return np.broadcast_to(machine.run_on_all(op.block(), grid(shape))[0], shape)


@means("apply min max", "affine")
def affine(machine: Machine, op: Op, *operands: Any) -> Any:
    results = np.broadcast_arrays(*maps_in(op.attrs["map"])[0](list(operands)))
    return np.max(results, 0) if short_name(op) == "max" else np.min(results, 0)


@means("call", "func")
@means("call", "util")
def call(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    return machine.call(machine.functions[op.attrs["callee"].strip('@"')], operands)


@means("if", "scf")
@means("if", "stablehlo")
def branch(machine: Machine, op: Op, condition: Any) -> list[Any]:
    if not condition.ndim:
        return machine.run(op.block(0 if condition else 1), []) if op.regions[0 if condition else 1] else []
    return [np.where(condition, *pair) for pair in zip(machine.run(op.block(0), []), machine.run(op.block(1), []))]


@means("for", "scf")
def counted_loop(machine: Machine, op: Op, start: Any, end: Any, step: Any, *carried: Any) -> list[Any]:
    state = list(carried)
    for index in range(int(start), int(end), int(step)):
        state = machine.run(op.block(), [np.array(index), *state])
    return state


@means("while", "scf")
def loop(machine: Machine, op: Op, *carried: Any) -> list[Any]:
    goes_on, *state = machine.run(op.block(0), carried)
    while goes_on:
        goes_on, *state = machine.run(op.block(0), machine.run(op.block(1), state))
    return state
