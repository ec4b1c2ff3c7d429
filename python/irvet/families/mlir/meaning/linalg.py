"""Every structured operation of linalg: loops whose sizes the operands give, a map for each operand, and a body."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ....targets.adapter import Untranslatable
from ..attributes import AffineMap, integer, ints, maps_in
from ..syntax import Op
from .elements import padded
from .machine import MEANINGS, Machine, means, require, short_name

NAMED = """
    generic map fill copy transpose broadcast reduce elementwise contract matmul batch_matmul batch_reduce_matmul matvec
    vecmat batch_matvec batch_vecmat dot mmt4d batch_mmt4d quantized_matmul quantized_batch_matmul add sub mul div
    div_unsigned max min powf select abs ceil floor negf reciprocal round exp log sqrt rsqrt square tanh erf
"""
WINDOWED = """
    conv_{1d,1d_nwc_wcf,1d_ncw_fcw,2d,2d_nhwc_hwcf,2d_nhwc_fhwc,2d_nchw_fchw,2d_ngchw_fgchw,2d_ngchw_gfchw,2d_nhwgc_gfhwc}
    conv_{3d,3d_ndhwc_dhwcf,3d_ncdhw_fcdhw} depthwise_conv_{1d_nwc_wc,1d_nwc_wcm,1d_ncw_cw,2d_nhwc_hwc,2d_nhwc_hwcm}
    depthwise_conv_{2d_nchw_chw,3d_ndhwc_dhwc,3d_ndhwc_dhwcm,3d_ncdhw_cdhw} pooling_{nchw_sum,nchw_max,ncw_sum,ncw_max}
    pooling_nwc_{sum,max,min,max_unsigned,min_unsigned} pooling_nhwc_{sum,max,min,max_unsigned,min_unsigned}
    pooling_ndhwc_{sum,max,min}
"""


def map_over(rank: int, dims: Any) -> AffineMap:
    listed = [", ".join(f"d{dim}" for dim in each) for each in (range(rank), dims)]
    return maps_in("affine_map<({}) -> ({})>".format(*listed))[0]


def maps_of(op: Op, operands: tuple[Any, ...]) -> list[AffineMap]:
    """A named operation keeps its maps in an attribute once it has been verified."""
    name, rank = short_name(op), operands[-1].ndim
    if stated := op.attrs.get("indexing_maps") or op.attrs.get("linalg.memoized_indexing_maps"):
        return maps_in(stated)
    if name == "transpose":
        return [map_over(rank, np.argsort(ints(op, "permutation"))), map_over(rank, range(rank))]
    if name in ("broadcast", "reduce"):
        rank = max(rank, operands[0].ndim)
        kept = [dim for dim in range(rank) if dim not in ints(op, "dimensions")]
        return [map_over(rank, range(rank) if each.ndim == rank else kept) for each in operands]
    if name in NAMED.split() and all(each.ndim in (0, rank) for each in operands) and name != "dot":
        return [map_over(rank, range(each.ndim)) for each in operands]
    raise Untranslatable(f"irvet does not know the maps of {op.name}")


def loop_sizes(maps: list[AffineMap], operands: tuple[Any, ...]) -> list[int]:
    sizes: dict[int, int] = {}
    for each, operand in zip(maps, operands):
        require(len(each.bare) == operand.ndim)
        for dim, size in zip(each.bare, operand.shape):
            require(dim is None or sizes.setdefault(dim, size) == size, "operands disagree on the size of a loop")
    require(len(sizes) == len(maps[0].variables), "a loop has no size")
    sized = [sizes[dim] for dim in range(len(sizes))]
    for each, operand in zip(maps, operands) if 0 not in sized else ():
        if None in each.bare:
            places = each(list(np.indices(sized, sparse=True)))
            fits = all(np.min(place) >= 0 and np.max(place) < size for place, size in zip(places, operand.shape))
            require(fits, "a map leaves its operand")
    return sized


def structured(machine: Machine, op: Op, *operands: Any) -> list[Any]:
    """The loops that every result has are run at once, and the others in turn."""
    if machine.is_vectorized and not any(each.type.shape for each in op.operands):
        return machine.run(op.block(), operands)
    if not op.results or machine.is_vectorized:
        raise Untranslatable("irvet runs linalg only on tensors, and not within itself")
    maps, first_result = maps_of(op, operands), len(operands) - len(op.results)
    sizes, results = loop_sizes(maps, operands), [np.array(each) for each in operands[first_result:]]
    together = [dim for dim in range(len(sizes)) if all(dim in each.bare for each in maps[first_result:])]
    in_turn = [dim for dim in range(len(sizes)) if dim not in together]
    machine.indices = [0] * len(sizes)
    shape = [sizes[dim] for dim in together]
    for dim, index in zip(together, np.indices(shape, np.int64, sparse=True)):
        machine.indices[dim] = index
    for point in itertools.product(*(range(sizes[dim]) for dim in in_turn)) if 0 not in sizes else ():
        for dim, step in zip(in_turn, point):
            machine.indices[dim] = np.array(step)
        places = [tuple(each(machine.indices)) for each in maps]
        arguments = [np.asarray(each[place]) for each, place in zip([*operands[:first_result], *results], places)]
        for result, place, element in zip(results, places[first_result:], machine.run_on_all(op.block(), arguments)):
            result[place] = element
    return results


def tiling_of(op: Op, rank: int) -> tuple[list[int], list[int], list[int]]:
    """The tiled dims, their tiles, and the order in which packing puts the axes of a tensor that is split in place."""
    dims, tiles = ints(op, "inner_dims_pos"), ints(op, "static_inner_tiles")
    if min(tiles, default=1) < 1:
        raise Untranslatable("irvet does not model a dynamic tile")
    outer = [dim + sum(each < dim for each in dims) for dim in range(rank)]
    order = [outer[dim] for dim in ints(op, "outer_dims_perm") or range(rank)] + [outer[dim] + 1 for dim in dims]
    return dims, tiles, order


@means("pack", "linalg")
def pack(machine: Machine, op: Op, x: Any, result: Any, *fill: Any) -> Any:
    dims, tiles, order = tiling_of(op, x.ndim)
    split = [result.shape[place] for place in np.argsort(order)]
    counts = iter(split)
    shape = [next(counts) * (next(counts) if dim in dims else 1) for dim in range(x.ndim)]
    require(list(result.shape[x.ndim :]) == tiles and (fill or shape == list(x.shape)), "the tiles do not fit")
    grown = padded(x, fill[0] if fill else 0, [0] * x.ndim, [size - own for size, own in zip(shape, x.shape)])
    return grown.reshape(split).transpose(order)


@means("unpack", "linalg")
def unpack(machine: Machine, op: Op, x: Any, result: Any) -> Any:
    dims, _, order = tiling_of(op, result.ndim)
    split = x.transpose(np.argsort(order))
    counts = iter(split.shape)
    shape = [next(counts) * (next(counts) if dim in dims else 1) for dim in range(result.ndim)]
    require(all(size >= own for size, own in zip(shape, result.shape)), "the tiles do not fit")
    return split.reshape(shape)[tuple(map(slice, result.shape))]


means(NAMED, "linalg")(structured)
means("index", "linalg")(lambda machine, op: np.asarray(machine.indices[integer(op, "dim")]))
for group in WINDOWED.split():
    stem, _, endings = group.removesuffix("}").partition("{")
    for ending in endings.split(","):
        MEANINGS[f"linalg.{stem}{ending}"] = MEANINGS[f"linalg.{stem}{ending}_q"] = MEANINGS["linalg.generic"]
