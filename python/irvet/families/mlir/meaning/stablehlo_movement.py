"""StableHLO's operations that move elements. A start that is out of range is clamped."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..attributes import fields_in, integer, ints
from ..syntax import Op
from .elements import padded
from .machine import Machine, means, require, static_shape, within_limits
from .structure import concatenated, grid, reshaped

means("concatenate", "stablehlo")(lambda machine, op, *parts: concatenated(parts, integer(op, "dimension")))
means("get_dimension_size", "stablehlo")(lambda machine, op, x: x.shape[integer(op, "dimension")])
means("reshape dynamic_reshape", "stablehlo")(lambda machine, op, x, *shape: reshaped(x, shape_of(op, shape)))
means("broadcast", "stablehlo")(lambda machine, op, x: np.broadcast_to(x, [*ints(op, "broadcast_sizes"), *x.shape]))


def shape_of(op: Op, given: Sequence[Any]) -> list[int]:
    return within_limits(given[0]) if given else static_shape(op.results[0].type)


@means("iota dynamic_iota", "stablehlo")
def iota(machine: Machine, op: Op, *given: Any) -> Any:
    shape = shape_of(op, given)
    return np.broadcast_to(grid(shape)[integer(op, "iota_dimension")], shape)


@means("transpose", "stablehlo")
def transpose(machine: Machine, op: Op, x: Any) -> Any:
    require(len(ints(op, "permutation")) == x.ndim)
    return x.transpose(ints(op, "permutation"))


@means("reverse", "stablehlo")
def reverse(machine: Machine, op: Op, x: Any) -> Any:
    require(max(ints(op, "dimensions"), default=-1) < x.ndim)
    return np.flip(x, tuple(ints(op, "dimensions")))


@means("broadcast_in_dim dynamic_broadcast_in_dim", "stablehlo")
def broadcast(machine: Machine, op: Op, x: Any, *given: Any) -> Any:
    shape, dims = shape_of(op, given), ints(op, "broadcast_dimensions")
    require(len(dims) == x.ndim and all(size in (1, shape[dim]) for size, dim in zip(x.shape, dims)))
    spread = [x.shape[dims.index(dim)] if dim in dims else 1 for dim in range(len(shape))]
    return np.broadcast_to(x.transpose(np.argsort(dims).astype(int)).reshape(spread), shape)


@means("slice real_dynamic_slice", "stablehlo")
def part(machine: Machine, op: Op, x: Any, *given: Any) -> Any:
    starts, limits, strides = given or [ints(op, name) for name in ("start_indices", "limit_indices", "strides")]
    require(len(starts) == x.ndim and all(0 <= a <= b <= size for a, b, size in zip(starts, limits, x.shape)))
    require(all(stride > 0 for stride in strides))
    return x[tuple(map(slice, starts, limits, strides))]


def clamped(x: Any, starts: Sequence[Any], sizes: Sequence[int]) -> tuple[slice, ...]:
    require(len(starts) == len(sizes) == x.ndim and all(size <= length for size, length in zip(sizes, x.shape)))
    firsts = [min(max(int(start), 0), length - size) for start, length, size in zip(starts, x.shape, sizes)]
    return tuple(slice(first, first + size) for first, size in zip(firsts, sizes))


@means("dynamic_slice", "stablehlo")
def dynamic_slice(machine: Machine, op: Op, x: Any, *starts: Any) -> Any:
    return x[clamped(x, starts, ints(op, "slice_sizes"))]


@means("dynamic_update_slice", "stablehlo")
def dynamic_update(machine: Machine, op: Op, x: Any, update: Any, *starts: Any) -> Any:
    result = np.array(x)
    result[clamped(x, starts, update.shape)] = update
    return result


@means("pad dynamic_pad", "stablehlo")
def pad(machine: Machine, op: Op, x: Any, fill: Any, *given: Any) -> Any:
    low, high, interior = given or [
        ints(op, name) for name in ("edge_padding_low", "edge_padding_high", "interior_padding")
    ]
    require(len(low) == x.ndim)
    require(all(gap >= 0 for gap in interior))
    return padded(x, fill, low, high, interior)


def places_of(x: Any, indices: Any, shape: list[int], dims: list[list[int]], most: Sequence[int] | None) -> list[Any]:
    """For each element of a gather's result or of a scatter's updates, its index in each dim of the operand."""
    windows, dropped, operand_batches, index_batches, mapped, (vector, *_) = dims
    indices = indices[..., None] if vector == indices.ndim else indices
    require(indices.shape[vector] == len(mapped) and len(windows) + len(dropped) + len(operand_batches) == x.ndim)
    axes = grid(shape)
    batch = [axis for dim, axis in enumerate(axes) if dim not in windows]
    starts = np.minimum(np.moveaxis(indices, vector, -1), np.iinfo(indices.dtype).max >> (indices.itemsize == 8))
    offsets = iter(axes[dim] for dim in windows)
    places = []
    for dim in range(x.ndim):
        start = starts[(*batch, mapped.index(dim))].astype(np.int64) if dim in mapped else 0
        start = np.clip(start, 0, most[dim]) if most is not None else start
        if dim in operand_batches:
            of_indices = index_batches[operand_batches.index(dim)]
            start = batch[of_indices - (of_indices > vector)]
        places.append(np.broadcast_to(start + (0 if dim in dropped + operand_batches else next(offsets)), shape))
    return places


def numbers_of(op: Op, attribute: str, names: str) -> list[list[int]]:
    stated = fields_in(op.attrs[attribute])
    return [*(stated.get(name, []) for name in names.split()), stated.get("index_vector_dim", [0])]


@means("gather", "stablehlo")
def gather(machine: Machine, op: Op, x: Any, indices: Any) -> Any:
    names = "offset_dims collapsed_slice_dims operand_batching_dims start_indices_batching_dims start_index_map"
    dims, sizes = numbers_of(op, "dimension_numbers", names), ints(op, "slice_sizes")
    require(len(sizes) == x.ndim and x.size and all(size <= length for size, length in zip(sizes, x.shape)))
    windows = iter(size for dim, size in enumerate(sizes) if dim not in dims[1] + dims[2])
    batches = [size for dim, size in enumerate(indices.shape) if dim != dims[-1][0]]
    rest = iter(batches)
    shape = [next(windows if dim in dims[0] else rest) for dim in range(len(dims[0]) + len(batches))]
    machine.is_open |= bool(integer(op, "indices_are_sorted"))
    most = [length - size for length, size in zip(x.shape, sizes)]
    return np.broadcast_to(x[tuple(places_of(x, indices, shape, dims, most))], shape)


@means("scatter", "stablehlo")
def scatter(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    """An element that falls outside is dropped. Whether the rest of its window is too is open, as is the order."""
    count = len(op.results)
    results, indices, updates = [np.array(x) for x in operands[:count]], operands[count], operands[count + 1 :]
    names = "update_window_dims inserted_window_dims input_batching_dims scatter_indices_batching_dims"
    dims = numbers_of(op, "scatter_dimension_numbers", names + " scatter_dims_to_operand_dims")
    scattered = [size for dim, size in enumerate(updates[0].shape) if dim not in dims[0]]
    require(scattered == [size for dim, size in enumerate(indices.shape) if dim != dims[-1][0]])
    places = places_of(results[0], indices, list(updates[0].shape), dims, None)
    written = set()
    for at in list(np.ndindex(updates[0].shape))[:: -1 if machine.is_reversed else 1]:
        place = tuple(int(each[at]) for each in places)
        if not all(0 <= index < size for index, size in zip(place, results[0].shape)):
            machine.is_open |= any(updates[0].shape[dim] > 1 for dim in dims[0])
            continue
        machine.is_open |= place in written and (bool(integer(op, "unique_indices")) or len(op.block().ops) == 1)
        written.add(place)
        elements = machine.run(op.block(), [*(each[place] for each in results), *(each[at] for each in updates)])
        for result, element in zip(results, elements):
            result[place] = element
    machine.is_open |= bool(integer(op, "indices_are_sorted"))
    return results


@means("torch_index_select", "stablehlo")
def index_select(machine: Machine, op: Op, x: Any, indices: Any) -> Any:
    """It does not clamp."""
    dim, batches = integer(op, "dim") % x.ndim, integer(op, "batch_dims")
    axes = grid([*x.shape[:dim], *indices.shape[batches:], *x.shape[dim + 1 :]])
    end = dim + indices.ndim - batches
    chosen = indices[(*axes[:batches], *axes[dim:end])].astype(np.int64)
    is_outside = (chosen < 0) | (chosen >= x.shape[dim])
    return machine.undefined(x[(*axes[:dim], np.where(is_outside, 0, chosen), *axes[end:])], is_outside)
