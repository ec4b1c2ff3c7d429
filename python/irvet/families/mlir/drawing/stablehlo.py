"""Draws StableHLO."""

from __future__ import annotations

import functools
import math
import random
from typing import Any

import numpy as np

from ..attributes import DTYPES, array_text, dense_text, ints
from ..meaning.machine import require
from ..syntax import Block, Op, Type, Value
from .draft import Dialect, Draft, kind_of, shape_of
from .shapes import inverse, other_shape, permutation, resized, some_axes, span

ELEMENTS = ["f32"] * 8 + ["i32"] * 5 + ["i1"] * 3 + ["ui8"] * 2 + ["ui32", "i8", "i64", "f64", "f16", "bf16"]
STABLEHLO = Dialect("stablehlo", "stablehlo.constant", ELEMENTS, [1, 1, 2, 2, 2, 3, 3, 4, 5] * 8 + [0])
draws = STABLEHLO.draws
FUNCTIONS = """
    exponential exponential_minus_one log log_plus_one logistic sine cosine tan tanh sqrt rsqrt cbrt floor ceil
    round_nearest_afz round_nearest_even
"""
WIDER = {"i8": "i32", "ui8": "ui32", "f16": "f32", "bf16": "f32", "f32": "f64", "i32": "i64", "i1": "i32"}
SAME_WIDTH = [["f32", "i32", "ui32"], ["i8", "ui8"], ["f64", "i64"]]
KEEPING_SHAPE = "add multiply subtract negate maximum and or select".split()


def i64(number: int) -> str:
    return f"{number} : i64"


def partner(draft: Draft, x: Value) -> Value:
    """Itself, or something of its type that is made as it was, as counted places or from one number."""
    way, maker = draft.rng.random(), draft.maker_of(x)
    if way < 0.12:
        return x
    if way < 0.18 and x.sample.ndim and x.type.element != "i1":
        return iota(draft, x, "iota")
    if way < 0.23:
        return draft.add(
            "broadcast_in_dim", [draft.operand([], x.type.element)], x.type, broadcast_dimensions=array_text([])
        )
    if way < 0.35 and maker and maker.operands and maker.operands[0].type.shape is not None and not maker.regions:
        return draft.add(maker.name, [draft.like(maker.operands[0]), *maker.operands[1:]], x.type, **maker.attrs)
    return draft.like(x)


def pair(draft: Draft, x: Value) -> list[Value]:
    return [x, partner(draft, x)][:: 1 if draft.chance(0.65) else -1]


draws(FUNCTIONS, "f")(lambda draft, x, name: draft.add(name, [x]))
draws("abs sign", "fi")(lambda draft, x, name: draft.add(name, [x]))
draws("negate", "fiu")(lambda draft, x, name: draft.add(name, [x]))
draws("not", "iub")(lambda draft, x, name: draft.add(name, [x]))
draws("popcnt count_leading_zeros", "iu")(lambda draft, x, name: draft.add(name, [x]))
draws("is_finite", "f")(lambda draft, x, name: draft.add(name, [x], "i1"))
draws("convert")(lambda draft, x, name: draft.add(name, [x], draft.element()))
for names, kinds in {
    "add multiply maximum minimum": "fiub",
    "subtract divide remainder power": "fiu",
    "and or xor": "iub",
    "shift_left shift_right_logical shift_right_arithmetic": "iu",
    "atan2": "f",
}.items():
    draws(names, kinds)(lambda draft, x, name: draft.add(name, pair(draft, x)))


def compared(draft: Draft, operands: list[Value], direction: str = "") -> Value:
    direction = direction or draft.rng.choice("EQ NE LT LE GT GE".split())
    kind = {"f": "FLOAT", "i": "SIGNED"}.get(kind_of(operands[0].type.element), "UNSIGNED")
    kind = "TOTALORDER" if kind == "FLOAT" and draft.chance(0.05) else kind
    stated = f"#stablehlo<comparison_type {kind}>" if draft.chance(0.6) else None
    return draft.add(
        "compare",
        operands,
        "i1",
        comparison_direction=f"#stablehlo<comparison_direction {direction}>",
        compare_type=stated,
    )


draws("compare")(lambda draft, x, name: compared(draft, pair(draft, x)))


@draws("select")
def select(draft: Draft, x: Value, name: str) -> Value:
    if x.type.element == "i1" and draft.chance(0.7):
        first = draft.like(x, draft.element())
        return draft.add(name, [x, *pair(draft, first)], first.type.element)
    choices = pair(draft, x)
    condition = draft.operand(shape_of(x) if draft.chance(0.8) else [], "i1")
    condition = compared(draft, draft.rng.sample(choices, 2)) if draft.chance(0.4) else condition
    return draft.add(name, [condition, *choices], x.type.element)


@draws("clamp", "fiu")
def clamp(draft: Draft, x: Value, name: str) -> Value:
    low, high = (draft.operand(shape_of(x) if draft.chance(0.5) else [], x.type.element, 0.7) for _ in range(2))
    return draft.add(name, [low, x, high])


@draws("iota", "fiu")
def iota(draft: Draft, x: Value, name: str) -> Value:
    return draft.add(name, [], x.type, iota_dimension=i64(draft.axis(x)))


def sizes_value(draft: Draft, sizes: Any) -> Value:
    """A constant, which is sometimes computed, since refining shapes must then fold that."""
    sizes, element = list(sizes), draft.rng.choice(["i64", "i32"])
    if not sizes or draft.chance(0.7):
        return draft.constant(sizes, element)
    name, first, second = draft.rng.choice(
        [("add", -1, 1), ("subtract", 2, 2), ("maximum", 0, -1), ("remainder", 0, 99)]
    )
    operands = [[size + first for size in sizes], [second] * len(sizes)]
    return draft.add(name, [draft.constant(each, element) for each in operands])


@draws("reshape dynamic_reshape")
def reshape(draft: Draft, x: Value, name: str) -> Value:
    shape = other_shape(draft, shape_of(x))
    given = [sizes_value(draft, shape)] if name.startswith("dynamic") else []
    return draft.add(name, [x, *given], Type(x.type.element, tuple(shape)))


@draws("dynamic_iota", "fiu")
def dynamic_iota(draft: Draft, x: Value, name: str) -> Value:
    return draft.add(name, [sizes_value(draft, shape_of(x))], x.type, iota_dimension=i64(draft.axis(x)))


@draws("bitcast_convert", "fiu")
def bitcast(draft: Draft, x: Value, name: str) -> Value:
    return draft.add(name, [x], draft.rng.choice(next(each for each in SAME_WIDTH if x.type.element in each)))


@draws("reduce_precision", "f")
def reduce_precision(draft: Draft, x: Value, name: str) -> Value:
    exponent, mantissa = draft.rng.choice([(8, 23), (8, 7), (5, 10), (4, 3), (5, 2), (11, 52), (2, 1)])
    return draft.add(name, [x], exponent_bits=f"{exponent} : i32", mantissa_bits=f"{mantissa} : i32")


@draws("broadcast")
def broadcast_leading(draft: Draft, x: Value, name: str) -> Value:
    return draft.add(name, [x], broadcast_sizes=array_text(draft.sizes(draft.rng.choice([0, 1, 1, 2]))))


@draws("get_tuple_element")
def through_a_tuple(draft: Draft, x: Value, name: str) -> Value:
    fields, index = pair(draft, x), draft.rng.randrange(2)
    whole = draft.add("tuple", fields, Type(f"tuple<{x.type}, {x.type}>"))
    return draft.add(name, [whole], x.type, index=f"{index} : i32")


@draws("map")
def mapping(draft: Draft, x: Value, name: str) -> Value:
    inner = draft.rng.choice(["add", "multiply", "maximum", *["subtract"] * (x.type.element != "i1")])
    order = draft.rng.choice([1, -1])
    body = draft.block([Type(x.type.element, ())] * 2, "stablehlo.return", lambda *xs: [draft.add(inner, xs[::order])])
    return draft.add(name, pair(draft, x), None, body, dimensions=array_text(range(x.sample.ndim)))


draws("transpose")(
    lambda draft, x, name: draft.add(name, [x], permutation=array_text(permutation(draft, x.sample.ndim)))
)
draws("reverse")(lambda draft, x, name: draft.add(name, [x], dimensions=array_text(some_axes(draft, x.sample.ndim))))
draws("get_dimension_size")(lambda draft, x, name: draft.add(name, [x], "i32", dimension=i64(draft.axis(x))))


@draws("broadcast_in_dim dynamic_broadcast_in_dim")
def broadcast(draft: Draft, x: Value, name: str) -> Value:
    shape = draft.sizes(x.sample.ndim + draft.rng.choice([0, 1, 1, 2]))
    dims = draft.rng.sample(range(len(shape)), x.sample.ndim)
    dims = sorted(dims) if draft.chance(0.7) else dims
    for dim, size in zip(dims, shape_of(x)):
        shape[dim] = shape[dim] if size == 1 and draft.chance(0.5) else size
    given = [sizes_value(draft, shape)] if name.startswith("dynamic") else []
    return draft.add(name, [x, *given], Type(x.type.element, tuple(shape)), broadcast_dimensions=array_text(dims))


@draws("slice real_dynamic_slice")
def part(draft: Draft, x: Value, name: str) -> Value:
    spans = [span(draft, size) for size in shape_of(x)]
    bounds = {"start_indices": [start for start, _ in spans], "limit_indices": map(sum, spans)}
    bounds["strides"] = draft.rng.choices([1, 1, 1, 2, 3], k=len(spans))
    if name != "slice":
        return draft.add(name, [x, *(draft.constant(list(each), "i32") for each in bounds.values())])
    return draft.add(name, [x], **{key: array_text(each) for key, each in bounds.items()})


@draws("slices")
def parts(draft: Draft, x: Value, name: str) -> Value:
    """Neighbouring parts of one tensor, joined again or combined."""
    shape, axis, rng = shape_of(x), draft.axis(x), draft.rng
    length = rng.randint(1, max(shape[axis] // 2, 1))
    starts = list(range(0, shape[axis] - length + 1, rng.choice([length, length, 1])))[: rng.choice([2, 3, 4])]
    starts = starts if draft.chance(0.7) else rng.choices(starts, k=2)
    inner, pieces = rng.choice([[], [], KEEPING_SHAPE[:5], ["reshape", "convert", "transpose"]]), []
    seed = rng.getrandbits(32)
    for start in starts:
        bounds = resized([0] * len(shape), axis, start), resized(shape, axis, start + length), [1] * len(shape)
        attrs = dict(zip(("start_indices", "limit_indices", "strides"), map(array_text, bounds)))
        # Each part is treated alike.
        draft.rng = random.Random(seed)
        try:
            pieces.append(draft.then(draft.add("slice", [x], **attrs), inner))
        finally:
            draft.rng = rng
    require(len({piece.type for piece in pieces}) == 1)
    if draft.chance(0.5):
        return draft.add("concatenate", pieces, dimension=i64(axis if draft.chance(0.8) else draft.axis(x)))
    name = rng.choice(["add", "add", "multiply", "maximum"])
    return functools.reduce(lambda *both: draft.add(name, both), pieces)


def starts_for(draft: Draft, x: Value) -> list[Value]:
    element = draft.rng.choice(["i32", "i32", "i32", "i64", "ui8", "ui32"])
    return [draft.operand([], element, 0.6) for _ in shape_of(x)]


@draws("dynamic_slice")
def dynamic_slice(draft: Draft, x: Value, name: str) -> Value:
    return draft.add(
        name, [x, *starts_for(draft, x)], slice_sizes=array_text(span(draft, size)[1] for size in shape_of(x))
    )


@draws("dynamic_update_slice")
def dynamic_update(draft: Draft, x: Value, name: str) -> Value:
    if draft.chance(0.3):
        whole = draft.operand([size + draft.rng.choice([0, 1, 2]) for size in shape_of(x)], x.type.element)
        return draft.add(name, [whole, x, *starts_for(draft, x)])
    update = draft.operand([span(draft, size)[1] for size in shape_of(x)], x.type.element)
    return draft.add(name, [x, update, *starts_for(draft, x)])


@draws("pad dynamic_pad")
def pad(draft: Draft, x: Value, name: str) -> Value:
    edges, fill = (0, 0, 0, 1, 1, 2, -1), draft.operand([], x.type.element, 0.8)
    amounts = [draft.rng.choices(each, k=x.sample.ndim) for each in (edges, edges, (0, 0, 0, 0, 1))]
    if name != "pad":
        return draft.add(name, [x, fill, *(draft.constant(each, "i32") for each in amounts)])
    names = ("edge_padding_low", "edge_padding_high", "interior_padding")
    return draft.add(name, [x, fill], **dict(zip(names, map(array_text, amounts))))


@draws("concatenate")
def concatenate(draft: Draft, x: Value, name: str) -> Value:
    axis, parts = draft.axis(x), [x]
    for _ in range(draft.rng.choice([0, 1, 1, 1, 2])):
        other = draft.operand(resized(shape_of(x), axis, draft.size()), x.type.element)
        parts.insert(draft.rng.randint(0, len(parts)), partner(draft, x) if draft.chance(0.4) else other)
    return draft.add(name, parts, dimension=i64(axis))


def combiner(draft: Draft, element: str) -> tuple[Block, Value]:
    """A body that may be applied in any order, and its identity."""
    kind, scalar = kind_of(element), Type(element, ())
    name = draft.rng.choice(["add", "add", "maximum", "minimum", "multiply", *["and", "or", "xor"] * (kind != "f")])
    low, high = (
        (-math.inf, math.inf)
        if kind == "f"
        else (0, 1)
        if kind == "b"
        else (np.iinfo(DTYPES[element]).min, np.iinfo(DTYPES[element]).max)
    )
    identity = {"maximum": low, "minimum": high, "multiply": 1, "and": -1}.get(name, 0)
    identity = draft.rng.choice([0, 1]) if name.endswith("imum") and draft.chance(0.2) else identity
    return draft.block([scalar] * 2, "stablehlo.return", lambda *both: [draft.add(name, both)]), draft.constant(
        identity, element
    )


@draws("reduce")
def reduce(draft: Draft, x: Value, name: str) -> Value:
    body, start = combiner(draft, x.type.element)
    return draft.add(name, [x, start], None, body, dimensions=array_text(some_axes(draft, x.sample.ndim)))


@draws("reduce_two")
def reduce_two(draft: Draft, x: Value, name: str) -> Value:
    """Two operands at once, of whose results mostly one is used."""
    operands = [x, draft.like(x, draft.element())]
    bodies, starts = zip(*(combiner(draft, each.type.element) for each in operands))
    kinds = [Type(each.type.element, ()) for each in operands]

    def both(*scalars: Value) -> list[Value]:
        return [draft.add(body.ops[0].name, scalars[place::2]) for place, body in enumerate(bodies)]

    body, axes = draft.block(kinds * 2, "stablehlo.return", both), array_text(some_axes(draft, x.sample.ndim))
    draft.add("reduce", [*operands, *starts], kinds, body, dimensions=axes)
    return draft.rng.choice(draft.ops[-1].results)


def window_attrs(draft: Draft, count: int, *names: str) -> dict[str, Any]:
    attrs = {name: array_text(draft.rng.choices([1, 1, 2], k=count)) for name in names if draft.chance(0.35)}
    pads = np.array(draft.rng.choices([0, 0, 1, 1, 2, -1], k=2 * count)).reshape(count, 2)
    return {**attrs, "padding": dense_text(pads, "i64") if count and draft.chance(0.5) else None}


@draws("reduce_window")
def reduce_window(draft: Draft, x: Value, name: str) -> Value:
    body, start = combiner(draft, x.type.element)
    attrs = window_attrs(draft, x.sample.ndim, "window_strides", "window_dilations", "base_dilations")
    return draft.add(
        name,
        [x, start],
        None,
        body,
        window_dimensions=array_text(draft.rng.randint(1, size) for size in shape_of(x)),
        **attrs,
    )


@draws("select_and_scatter", "fi")
def select_and_scatter(draft: Draft, x: Value, name: str) -> Value:
    element, shape = x.type.element, shape_of(x)
    require(shape and x.sample.size <= 24)
    sizes, strides = [draft.rng.randint(1, size) for size in shape], draft.rng.choices([1, 2], k=len(shape))
    source = draft.operand([(length - size) // step + 1 for length, size, step in zip(shape, sizes, strides)], element)
    kinds, direction = [Type(element, ())] * 2, draft.rng.choice(["GE", "LE"])
    choosing = draft.block(kinds, "stablehlo.return", lambda *both: [compared(draft, list(both), direction)])
    adding = draft.block(kinds, "stablehlo.return", lambda *both: [draft.add("add", both)])
    attrs = {"window_dimensions": array_text(sizes), "window_strides": array_text(strides)}
    return draft.add(name, [x, source, draft.constant(0, element)], None, choosing, adding, **attrs)


def maybe_wider(draft: Draft, element: str) -> str:
    return WIDER.get(element, element) if draft.chance(0.3) else element


def listed(**fields: Any) -> str:
    return ", ".join(f"{name} = {each}" for name, each in fields.items() if each != [])


@draws("dot_general")
def dot_general(draft: Draft, x: Value, name: str) -> Value:
    shape = shape_of(x)
    shared = draft.rng.sample(range(len(shape)), min(len(shape), draft.rng.choice([0, 1, 1, 1, 2, 2, 3])))
    batches = draft.rng.choice([0, 0, 1]) if len(shared) < 2 else draft.rng.choice([0, 1, 1])
    other = draft.sizes(len(shared) + draft.rng.choice([0, 1, 1]))
    theirs = draft.rng.sample(range(len(other)), len(shared))
    for ours, their in zip(shared, theirs):
        other[their] = shape[ours]
    sides = [(x, shared), (draft.operand(other, x.type.element), theirs)][:: draft.rng.choice([1, 1, -1])]
    fields = {
        f"{side}_{kind}_dimensions": dims[:batches] if kind == "batching" else dims[batches:]
        for kind in ("batching", "contracting")
        for side, (_, dims) in zip(("lhs", "rhs"), sides)
    }
    operands = [operand for operand, _ in sides]
    return draft.add(
        name, operands, maybe_wider(draft, x.type.element), dot_dimension_numbers=f"#stablehlo.dot<{listed(**fields)}>"
    )


@draws("dot")
def dot(draft: Draft, x: Value, name: str) -> Value:
    require(x.sample.ndim in (1, 2))
    other = draft.operand([shape_of(x)[-1], *draft.sizes(draft.rng.choice([0, 1, 1]))], x.type.element)
    return draft.add(name, [x, other], maybe_wider(draft, x.type.element))


@draws("convolution", "fiu")
def convolution(draft: Draft, x: Value, name: str) -> Value:
    x = x if x.sample.ndim in (3, 4) else draft.param(draft.sizes(draft.rng.choice([3, 4])), x.type.element)
    spatial = list(map(str, range(x.sample.ndim - 2)))
    layouts = [["b", *spatial, "f"], [*spatial, "i", "o"], ["b", *spatial, "f"]]
    layouts = [draft.rng.sample(each, len(each)) if draft.chance(0.25) else each for each in layouts]
    sizes = dict(zip(layouts[0], shape_of(x)))
    grouped = draft.rng.choice("--ffb")
    groups = draft.rng.choice(
        [count for count in (2, sizes.get(grouped, 1)) if count and sizes.get(grouped, 1) % count == 0]
    )
    kernel = {each: draft.rng.randint(1, min(3, sizes[each])) for each in spatial}
    kernel |= {"i": sizes["f"] // (groups if grouped == "f" else 1), "o": groups * draft.rng.choice([1, 2])}
    attrs = window_attrs(draft, len(spatial), "window_strides", "lhs_dilation", "rhs_dilation")
    if draft.chance(0.1):
        flags: list[Any] = draft.rng.choices(["true", "false"], k=len(spatial))
        attrs["window_reversal"] = array_text(flags, "i1")
    attrs["dimension_numbers"] = "#stablehlo.conv<[{}]x[{}]->[{}]>".format(*map(", ".join, layouts))
    attrs |= {f"{kind}_group_count": i64(groups if grouped == kind[0] else 1) for kind in ("feature", "batch")}
    weights = draft.operand([kernel[each] for each in layouts[1]], x.type.element)
    return draft.add(name, [x, weights], maybe_wider(draft, x.type.element), **attrs)


@draws("gather scatter")
def gather_or_scatter(draft: Draft, x: Value, name: str) -> Value:
    shape, rng = shape_of(x), draft.rng
    require(x.sample.size and shape)
    mapped = some_axes(draft, len(shape)) if draft.chance(0.6) else [0]
    dropped = [dim for dim in mapped if draft.chance(0.75)]
    sizes = [
        1 if dim in dropped else span(draft, size)[1] if draft.chance(0.4) else size for dim, size in enumerate(shape)
    ]
    batch = [max(size, 1) for size in draft.sizes(rng.choice([0, 1, 1, 1, 2]))]
    vector = len(batch) if draft.chance(0.8) else rng.randint(0, len(batch))
    is_implicit = len(mapped) == 1 and vector == len(batch) and draft.chance(0.3)
    index_shape = batch if is_implicit else [*batch[:vector], len(mapped), *batch[vector:]]
    indices = draft.operand(index_shape, rng.choice(["i32", "i32", "i64", "ui32", "ui8"]))
    kept = [size for dim, size in enumerate(sizes) if dim not in dropped]
    rank = len(batch) + len(kept)
    windows = list(range(len(batch), rank)) if draft.chance(0.7) else sorted(rng.sample(range(rank), len(kept)))
    if name == "gather":
        numbers = listed(
            offset_dims=windows, collapsed_slice_dims=dropped, start_index_map=mapped, index_vector_dim=vector
        )
        return draft.add(
            name, [x, indices], dimension_numbers=f"#stablehlo.gather<{numbers}>", slice_sizes=array_text(sizes)
        )
    updates = draft.operand([(kept if dim in windows else batch).pop(0) for dim in range(rank)], x.type.element)
    replacing = draft.block([Type(x.type.element, ())] * 2, "stablehlo.return", lambda old, new: [new])
    numbers = listed(
        update_window_dims=windows,
        inserted_window_dims=dropped,
        scatter_dims_to_operand_dims=mapped,
        index_vector_dim=vector,
    )
    body = replacing if draft.chance(0.5) else combiner(draft, x.type.element)[0]
    return draft.add(
        name, [x, indices, updates], None, body, scatter_dimension_numbers=f"#stablehlo.scatter<{numbers}>"
    )


@draws("sort")
def sort(draft: Draft, x: Value, name: str) -> Value:
    direction = draft.rng.choice(["LT", "GT"])
    operands = [x, draft.like(x, draft.element())] if draft.chance(0.4) else [x]
    kinds = [Type(each.type.element, ()) for each in operands for _ in range(2)]
    body = draft.block(kinds, "stablehlo.return", lambda *xs: [compared(draft, list(xs[:2]), direction)])
    draft.add(name, operands, [each.type for each in operands], body, dimension=i64(draft.axis(x)), is_stable="true")
    return draft.rng.choice(draft.ops[-1].results)


@draws("batch_norm_inference", "f")
def batch_norm(draft: Draft, x: Value, name: str) -> Value:
    axis = draft.axis(x)
    statistics = [draft.operand([shape_of(x)[axis]], x.type.element) for _ in range(3)]
    variance = draft.constant(np.linspace(0.5, 2, shape_of(x)[axis]), x.type.element)
    return draft.add(name, [x, *statistics, variance], epsilon="1.0e-03 : f32", feature_index=i64(axis))


def steps_on(draft: Draft, x: Value) -> Value:
    """Of the same type."""
    result = draft.then(draft.then(x, KEEPING_SHAPE), KEEPING_SHAPE if draft.chance(0.4) else [])
    require(result.type == x.type)
    return result


@draws("if case")
def branch(draft: Draft, x: Value, name: str) -> Value:
    blocks = [
        draft.block([], "stablehlo.return", lambda: [steps_on(draft, x) if draft.chance(0.8) else x], ())
        for _ in range(2)
    ]
    return draft.add(name, [draft.operand([], "i1" if name == "if" else "i32", 0.4)], x.type, *blocks)


@draws("while")
def loop(draft: Draft, x: Value, name: str) -> Value:
    start, end, step = (
        draft.constant(draft.rng.choice(each), "i32") for each in ([0, 0, 1, -1], [0, 1, 2, 3, 4], [1, 1, 2])
    )
    kinds, samples = [x.type, start.type], [x.sample, start.sample]
    direction = draft.rng.choice(["LT", "LT", "LE"])
    goes_on = draft.block(
        kinds, "stablehlo.return", lambda _, index: [compared(draft, [index, end], direction)], samples
    )
    body = draft.block(
        kinds,
        "stablehlo.return",
        lambda state, index: [steps_on(draft, state), draft.add("add", [index, step])],
        samples,
    )
    return draft.add(name, [x, start], kinds, goes_on, body)


def undo_transpose(draft: Draft, x: Value, op: Op) -> Value:
    return draft.add("transpose", [x], permutation=array_text(inverse(ints(op, "permutation"))))


STABLEHLO.inverses = {
    "transpose": undo_transpose,
    "reshape": lambda draft, x, op: draft.add("reshape", [x], Type(x.type.element, op.operands[0].type.shape)),
    "convert": lambda draft, x, op: draft.add("convert", [x], op.operands[0].type.element),
    "reverse": lambda draft, x, op: draft.add("reverse", [x], **op.attrs),
}
