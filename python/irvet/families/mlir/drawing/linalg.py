"""Draws linalg on tensors, with the operations of the tensor dialect that its passes move around it."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from ..attributes import array_text, ints, is_float
from ..meaning.machine import require
from ..syntax import Op, Type, Value
from . import bodies
from .draft import Dialect, Draft, shape_of
from .shapes import inverse, permutation, resized, some_axes, span

LINALG = Dialect("linalg", "arith.constant", ["f32"] * 8 + ["i32"] * 4 + ["i8", "i8", "i1", "i1", "i64", "f16", "f64"])
draws = LINALG.draws
WIDER = {"i8": "i32", "f16": "f32", "i32": "i64", "f32": "f64", "i1": "i32"}
# The loops of each operand and of the result. Those that the result lacks are summed over.
PRODUCTS = (
    ["mk kn mn"] * 4 + ["bmk bkn bmn"] * 2 + ["mk k m", "k kn n", "k k ", "bmk bk bm", "bmk bkn mn", "bmk kn bmn"]
)


def empty(draft: Draft, shape: Sequence[int], element: str) -> Value:
    return draft.add("tensor.empty", [], Type(element, tuple(shape)))


def map_text(loops: Sequence[str], results: Sequence[str]) -> str:
    """Each letter in the results is a loop."""
    names = {loop: f"d{place}" for place, loop in enumerate(loops)}
    listed = ["".join(names.get(letter, letter) for letter in result) for result in results]
    return f"affine_map<({', '.join(names.values())}) -> ({', '.join(listed)})>"


def structured(draft: Draft, name: str, operands: Sequence[Value], body: Callable[..., Value], **attrs: Any) -> Value:
    block = draft.block(
        [Type(each.type.element) for each in operands], "linalg.yield", lambda *scalars: [body(*scalars)]
    )
    return draft.add(name, operands, operands[-1].type, block, **attrs)


def segments(operands: Sequence[Value]) -> str:
    return array_text([len(operands) - 1, 1], "i32")


def loop_attrs(loops: Sequence[str], maps: Sequence[Sequence[str]]) -> dict[str, str]:
    kinds = ", ".join(f"#linalg.iterator_type<{'parallel' if loop in maps[-1] else 'reduction'}>" for loop in loops)
    return {"indexing_maps": f"[{', '.join(map_text(loops, each) for each in maps)}]", "iterator_types": f"[{kinds}]"}


def generic(
    draft: Draft, operands: Sequence[Value], maps: Sequence[Sequence[str]], loops: Sequence[str], body: Any
) -> Value:
    loops = draft.rng.sample(list(loops), len(loops)) if draft.chance(0.15) else loops
    return structured(
        draft, "generic", operands, body, operandSegmentSizes=segments(operands), **loop_attrs(loops, maps)
    )


@draws("fill")
def fill(draft: Draft, x: Value, name: str, numbers: Sequence[int] = (0, 0, 1, 2, -1)) -> Value:
    operands = [draft.scalar(draft.rng.choice(numbers), x.type.element), x]
    return structured(draft, "fill", operands, lambda number, _: number, operandSegmentSizes=segments(operands))


def start(draft: Draft, shape: Sequence[int], element: str) -> Value:
    """For a result that is read before it is written."""
    return (
        fill(draft, empty(draft, shape, element), "fill", (0, 0, 0, 1))
        if draft.chance(0.5)
        else draft.operand(shape, element)
    )


def shuffled(draft: Draft, loops: Sequence[str], share: float) -> list[str]:
    return draft.rng.sample(list(loops), len(loops)) if draft.chance(share) else list(loops)


@draws("elementwise")
def elementwise(draft: Draft, x: Value, name: str) -> Value:
    own = list("ijklmn"[: x.sample.ndim])
    sizes = dict(zip(own, shape_of(x))) | ({"z": draft.size()} if draft.chance(0.15) else {})
    loops = shuffled(draft, list(sizes), 0.25)
    operands, maps = [x], [["0" if sizes[loop] == 1 and draft.chance(0.15) else loop for loop in own]]
    for _ in range(draft.rng.choice([0, 0, 1, 1, 1, 2])):
        kept = shuffled(draft, [loop for loop in loops if draft.chance(0.8)], 0.2)
        element = x.type.element if draft.chance(0.85) else draft.element()
        is_scalar = not kept and draft.chance(0.4)
        place = draft.rng.randint(0, len(maps))
        operands.insert(
            place, draft.scalar(2, element) if is_scalar else draft.operand([sizes[loop] for loop in kept], element)
        )
        maps.insert(place, kept)
    element, written = x.type.element if draft.chance(0.85) else draft.element(), shuffled(draft, loops, 0.1)
    reads_result = draft.chance(0.15)
    result = (start if reads_result else empty)(draft, [sizes[loop] for loop in written], element)

    def body(*scalars: Value) -> Value:
        return bodies.expression(draft, scalars if reads_result else scalars[:-1], element, len(loops))

    return generic(draft, [*operands, result], [*maps, written], loops, body)


@draws("two_results")
def two_results(draft: Draft, x: Value, name: str) -> Value:
    """Of one generic operation. Mostly one is used."""
    loops, element = list("ijklmn"[: x.sample.ndim]), x.type.element
    maps = [loops, loops, shuffled(draft, loops, 0.2), shuffled(draft, loops, 0.2)]
    shapes = [[shape_of(x)[loops.index(loop)] for loop in each] for each in maps[2:]]
    operands = [x, x if draft.chance(0.3) else draft.like(x), *(empty(draft, shape, element) for shape in shapes)]

    def body(*scalars: Value) -> list[Value]:
        first = bodies.expression(draft, scalars[:2], element, len(loops))
        return [first, draft.rng.choice([first, scalars[0], bodies.combined(draft, first, scalars[1])])]

    attrs = {**loop_attrs(loops, maps), "operandSegmentSizes": array_text([2, 2], "i32")}
    block = draft.block([Type(element)] * 4, "linalg.yield", body)
    draft.add("generic", operands, [each.type for each in operands[2:]], block, **attrs)
    first, second = draft.ops[-1].results
    return (
        draft.rng.choice([first, second])
        if first.type != second.type or draft.chance(0.6)
        else (draft.add(draft.rng.choice(bodies.BINARY[is_float(element)]), [first, second]))
    )


@draws("strided")
def strided(draft: Draft, x: Value, name: str) -> Value:
    """A copy whose map skips, shifts or repeats along one dim."""
    loops, axis, shape = list("ijklmn"[: x.sample.ndim]), draft.axis(x), shape_of(x)
    size, loop = shape[axis], loops[axis]
    read, count = draft.rng.choice([(f"{loop} * 2", (size + 1) // 2), (f"{loop} + 1", size - 1), (str(size - 1), 2)])
    operands = [x, empty(draft, resized(shape, axis, count), x.type.element)]
    maps = [[read if each == loop else each for each in loops], loops]
    return generic(
        draft, operands, maps, loops, lambda term, _: bodies.twisted(draft, term) if draft.chance(0.4) else term
    )


@draws("extract")
def gathering(draft: Draft, x: Value, name: str) -> Value:
    """A generic operation that reads its operand by indices that it computes."""
    order = permutation(draft, x.sample.ndim or -1)
    loops, shape = list("ijklmn"[: len(order)]), shape_of(x)

    def index(axis: int) -> Value:
        own = draft.add("linalg.index", [], Type("index"), dim=f"{order.index(axis)} : i64")
        last = draft.scalar(shape[axis] - 1, "index")
        return draft.rng.choice([own, own, own, last, bodies.applied(draft, "arith.subi", last, own)])

    def body(_: Value) -> Value:
        return draft.add("tensor.extract", [x, *map(index, range(len(shape)))], Type(x.type.element))

    return generic(draft, [empty(draft, [shape[axis] for axis in order], x.type.element)], [loops], loops, body)


@draws("map copy")
def mapping(draft: Draft, x: Value, name: str) -> Value:
    element, result = x.type.element, empty(draft, shape_of(x), x.type.element)
    if name == "copy":
        return structured(draft, name, [x, result], lambda term, _: term, operandSegmentSizes=segments([x, result]))
    operands = [x, draft.like(x), result]
    return structured(draft, name, operands, lambda *scalars: bodies.expression(draft, scalars[:2], element, 0))


def tiling_attrs(op: Op) -> dict[str, str]:
    return {name: text for name, text in op.attrs.items() if name != "operandSegmentSizes"}


@draws("pack")
def pack(draft: Draft, x: Value, name: str) -> Value:
    shape, element = shape_of(x), x.type.element
    require(0 < len(shape) < 4)
    dims = draft.rng.sample(range(len(shape)), draft.rng.randint(1, min(2, len(shape))))
    tiles = {dim: draft.rng.choice([1, 2, 2, shape[dim]]) for dim in dims}
    order = permutation(draft, len(shape)) if draft.chance(0.3) else None
    outer = [math.ceil(shape[dim] / tiles.get(dim, 1)) for dim in order or range(len(shape))]
    pads = any(shape[dim] % tile for dim, tile in tiles.items()) or draft.chance(0.2)
    operands = [
        x,
        empty(draft, [*outer, *tiles.values()], element),
        *[draft.scalar(draft.rng.choice([0, 1]), element)] * pads,
    ]
    attrs = {
        "inner_dims_pos": dims,
        "static_inner_tiles": tiles.values(),
        **({"outer_dims_perm": order} if order else {}),
    }
    counts = array_text([1, 1, int(pads), 0], "i32")
    return draft.add(
        name, operands, operandSegmentSizes=counts, **{key: array_text(each) for key, each in attrs.items()}
    )


def undo_pack(draft: Draft, x: Value, op: Op) -> Value:
    result = draft.add("unpack", [x, empty(draft, shape_of(op.operands[0]), x.type.element)], **tiling_attrs(op))
    if draft.chance(0.6):
        return result
    fill = [draft.scalar(draft.rng.choice([0, 2]), x.type.element)] * (len(op.operands) > 2)
    return draft.add("pack", [result, empty(draft, shape_of(x), x.type.element), *fill], **op.attrs)


def steps_on(draft: Draft, x: Value) -> list[Value]:
    result = draft.then(x, ["arithmetic", "map", "fill", "insert_slice"]) if draft.chance(0.8) else x
    require(result.type == x.type)
    return [result]


@draws("if for")
def control(draft: Draft, x: Value, name: str) -> Value:
    if name == "if":
        blocks = [draft.block([], "scf.yield", lambda: steps_on(draft, x), ()) for _ in range(2)]
        flag = draft.add("tensor.extract", [draft.operand([], "i1", 0.3)], Type("i1"))
        return draft.add("scf.if", [flag], x.type, *blocks)
    bounds = [draft.scalar(draft.rng.choice(each), "index") for each in ([0, 0, 1], [0, 1, 2, 3], [1, 1, 2])]
    samples = [bounds[0].sample, x.sample]
    body = draft.block([Type("index"), x.type], "scf.yield", lambda _, state: steps_on(draft, state), samples)
    return draft.add("scf.for", [*bounds, x], x.type, body)


@draws("reduction reduce")
def reduction(draft: Draft, x: Value, name: str) -> Value:
    loops, axes = list("ijklmn"[: x.sample.ndim]), some_axes(draft, x.sample.ndim)
    kept = shuffled(draft, [loop for axis, loop in enumerate(loops) if axis not in axes], 0.15 * (name != "reduce"))
    result = start(draft, [shape_of(x)[loops.index(loop)] for loop in kept], x.type.element)

    def body(term: Value, total: Value) -> Value:
        return bodies.accumulated(
            draft, total, bodies.expression(draft, [term], x.type.element, 0) if draft.chance(0.3) else term
        )

    if name == "reduce":
        return structured(draft, name, [x, result], body, dimensions=array_text(axes))
    return generic(draft, [x, result], [loops, kept], loops, body)


@draws("contraction matmul")
def contraction(draft: Draft, x: Value, name: str) -> Value:
    form = draft.rng.choice(PRODUCTS[:6] if name == "matmul" else PRODUCTS).split(" ")
    maps = [shuffled(draft, each, 0.2 if name != "matmul" else 0) for each in form]
    x = x if x.sample.ndim == len(maps[0]) else draft.param(draft.sizes(len(maps[0])), x.type.element)
    loops = [loop for loop in "bmnk" if loop in "".join(form)]
    sizes = dict(zip(loops, draft.sizes(len(loops)))) | dict(zip(maps[0], shape_of(x)))
    element = WIDER.get(x.type.element, x.type.element) if draft.chance(0.35) and name != "matmul" else x.type.element
    other, result = ([sizes[loop] for loop in each] for each in maps[1:])
    operands = [x, draft.operand(other, x.type.element), start(draft, result, element)]
    if name != "matmul":
        return generic(draft, operands, maps, loops, lambda *scalars: bodies.product_sum(draft, *scalars))
    require(element != "i1")
    suffix = "f" if is_float(element) else "i"

    def body(first: Value, second: Value, total: Value) -> Value:
        return bodies.applied(
            draft, f"arith.add{suffix}", total, bodies.applied(draft, f"arith.mul{suffix}", first, second)
        )

    listed = f"[{', '.join(map_text(loops, each) for each in maps)}]"
    return structured(
        draft,
        "batch_" * ("b" in loops) + name,
        operands,
        body,
        indexing_maps=listed,
        operandSegmentSizes=segments(operands),
    )


@draws("convolution pooling", "fi")
def windowed(draft: Draft, x: Value, name: str) -> Value:
    """As a generic operation, in one of the layouts that have a name."""
    count = draft.rng.choice([1, 1, 2])
    places, taps, is_first = "hw"[-count:], "uv"[-count:], draft.chance(0.3)
    sizes = {loop: draft.rng.choice([1, 2, 2]) for loop in "ncfuv"} | dict(zip("hw", draft.sizes(2)))
    stride, dilation = draft.rng.choice([1, 1, 2]), draft.rng.choice([1, 1, 2])
    reads = [f"{place}{' * 2' * (stride == 2)} + {tap}{' * 2' * (dilation == 2)}" for place, tap in zip(places, taps)]
    sizes |= {
        read: (sizes[place] - 1) * stride + (sizes[tap] - 1) * dilation + 1
        for read, place, tap in zip(reads, places, taps)
    }
    made = "c" if name == "pooling" or draft.chance(0.3) else "f"
    kernel = [*taps] if name == "pooling" else [*dict.fromkeys([made, "c", *taps] if is_first else [*taps, "c", made])]
    maps = (
        [["n", "c", *reads], kernel, ["n", made, *places]]
        if is_first
        else [["n", *reads, "c"], kernel, ["n", *places, made]]
    )
    image, window, result = ([sizes[each] for each in listed] for listed in maps)
    element = x.type.element
    operands = [
        x if shape_of(x) == image else draft.param(image, element),
        draft.operand(window, element),
        start(draft, result, element),
    ]

    def body(term: Value, weight: Value, total: Value) -> Value:
        return (
            bodies.accumulated(draft, total, term)
            if name == "pooling"
            else bodies.product_sum(draft, term, weight, total)
        )

    return generic(draft, operands, maps, [*dict.fromkeys([*maps[2], *kernel])], body)


def transposed(draft: Draft, x: Value, order: list[int]) -> Value:
    result = empty(draft, [shape_of(x)[axis] for axis in order], x.type.element)
    return structured(draft, "transpose", [x, result], lambda element, _: element, permutation=array_text(order))


draws("transpose")(lambda draft, x, name: transposed(draft, x, permutation(draft, x.sample.ndim or -1)))


@draws("broadcast")
def broadcast(draft: Draft, x: Value, name: str) -> Value:
    axis, shape = draft.rng.randint(0, x.sample.ndim), shape_of(x)
    result = empty(draft, [*shape[:axis], draft.size(), *shape[axis:]], x.type.element)
    return structured(draft, name, [x, result], lambda element, _: element, dimensions=array_text([axis]))


def groups_text(rank: int, merged: int) -> str:
    """Of that many axes, one of which goes with the next."""
    return str([[axis, axis + 1] if axis == merged else [axis] for axis in range(rank) if axis != merged + 1])


@draws("collapse_shape")
def collapse(draft: Draft, x: Value, name: str) -> Value:
    return draft.add(
        "tensor.collapse_shape", [x], reassociation=groups_text(x.sample.ndim, draft.rng.randrange(x.sample.ndim - 1))
    )


@draws("expand_shape")
def expand(draft: Draft, x: Value, name: str) -> Value:
    axis, shape = draft.axis(x), shape_of(x)
    factor = draft.rng.choice([each for each in (1, 2, 2, shape[axis]) if shape[axis] % each == 0])
    grown = [*shape[:axis], factor, shape[axis] // factor, *shape[axis + 1 :]]
    return draft.add(
        "tensor.expand_shape", [x], reassociation=groups_text(len(grown), axis), static_output_shape=array_text(grown)
    )


@draws("extract_slice insert_slice")
def slicing(draft: Draft, x: Value, name: str) -> Value:
    element, is_part = x.type.element, name == "insert_slice" and draft.chance(0.6)
    strides = draft.rng.choices([1, 1, 1, 2], k=x.sample.ndim or -1)
    require(strides)
    if is_part:
        offsets, sizes = draft.rng.choices([0, 0, 1], k=len(strides)), shape_of(x)
        shape = [offset + size * stride for offset, size, stride in zip(offsets, sizes, strides)]
        operands = [x, draft.operand(shape, element)]
    else:
        offsets, lengths = map(list, zip(*(span(draft, size) for size in shape_of(x))))
        sizes = [math.ceil(length / stride) for length, stride in zip(lengths, strides)]
        kept = [size for size in sizes if size != 1] if draft.chance(0.3) else sizes
        operands = [draft.operand(kept, element), x] if name == "insert_slice" else [x]
    attrs = {
        f"static_{key}": array_text(each)
        for key, each in zip(("offsets", "sizes", "strides"), (offsets, sizes, strides))
    }
    result = Type(element, tuple(kept)) if name == "extract_slice" else None
    return draft.add(
        f"tensor.{name}",
        operands,
        result,
        operandSegmentSizes=array_text([1] * len(operands) + [0] * 3, "i32"),
        **attrs,
    )


@draws("pad")
def pad(draft: Draft, x: Value, name: str) -> Value:
    require(x.sample.ndim)
    number = draft.scalar(draft.rng.choice([0, 0, 1]), x.type.element)
    body = draft.block([Type("index")] * x.sample.ndim, "tensor.yield", lambda *_: [number])
    edges = {f"static_{side}": array_text(draft.rng.choices([0, 0, 1, 2], k=x.sample.ndim)) for side in ("low", "high")}
    return draft.add("tensor.pad", [x], None, body, operandSegmentSizes=array_text([1, 0, 0], "i32"), **edges)


@draws("concat")
def concatenate(draft: Draft, x: Value, name: str) -> Value:
    axis = draft.axis(x)
    parts = [x, draft.operand(resized(shape_of(x), axis, draft.size()), x.type.element)]
    return draft.add("tensor.concat", parts[:: draft.rng.choice([1, -1])], dim=f"{axis} : i64")


@draws("arithmetic")
def arithmetic(draft: Draft, x: Value, name: str) -> Value:
    operands = [x, draft.like(x)][:: draft.rng.choice([1, -1])]
    return draft.add(draft.rng.choice(bodies.BINARY[is_float(x.type.element)]), operands)


def undo_transpose(draft: Draft, x: Value, op: Op) -> Value:
    return transposed(draft, x, inverse(ints(op, "permutation")))


LINALG.inverses = {
    "transpose": undo_transpose,
    "pack": undo_pack,
    "expand_shape": lambda draft, x, op: draft.add(
        "tensor.collapse_shape", [x], reassociation=op.attrs["reassociation"]
    ),
}
