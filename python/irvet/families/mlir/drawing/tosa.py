"""Draws TOSA, in the dtypes that its profiles have."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..attributes import array_text, as_element, dense_text, ints, is_float, number_text
from ..meaning.machine import require
from ..syntax import Op, Type, Value
from .draft import Dialect, Draft, shape_of
from .shapes import inverse, other_shape, permutation, resized, span

TOSA = Dialect("tosa", "tosa.const", ["f32"] * 8 + ["i32"] * 5 + ["i1", "i1", "i8", "i8", "i16", "f16", "bf16"])
draws = TOSA.draws


def i32(number: int) -> str:
    return f"{number} : i32"


def nan_mode(draft: Draft, x: Value) -> str:
    return f"#tosa.nan_mode<{'IGNORE' if is_float(x.type.element) and draft.chance(0.3) else 'PROPAGATE'}>"


def shape_value(draft: Draft, sizes: Any) -> Value:
    values = dense_text(np.array(list(sizes), np.int64), "index")
    return draft.add("const_shape", [], Type(f"!tosa.shape<{len(sizes)}>"), values=values)


def partner(draft: Draft, x: Value, element: str = "") -> Value:
    if not element and draft.chance(0.12):
        return x
    shape = [size if draft.chance(0.75) else draft.size() if size == 1 else 1 for size in shape_of(x)]
    return draft.operand(shape, element or x.type.element)


def pair(draft: Draft, x: Value) -> list[Value]:
    """Only bitwise operations take narrow integers."""
    require(x.type.element not in ("i8", "i16"))
    return [x, partner(draft, x)][:: 1 if draft.chance(0.65) else -1]


def zero_point(draft: Draft, element: str) -> Value:
    return draft.constant([draft.rng.choice([0, 0, 1, -3]) if element == "i8" else 0], element)


draws("exp log rsqrt sin cos tanh sigmoid erf reciprocal floor ceil", "f")(lambda draft, x, name: draft.add(name, [x]))
draws("abs", "fi")(lambda draft, x, name: draft.add(name, pair(draft, x)[:1]))
draws("identity")(lambda draft, x, name: draft.add(name, [x]))
draws("logical_not", "b")(lambda draft, x, name: draft.add(name, [x]))
draws("bitwise_not", "i")(lambda draft, x, name: draft.add(name, [x]))
draws("clz", "i")(lambda draft, x, name: draft.add(name, pair(draft, x)[:1]))
for names, kinds in {"add sub": "fi", "intdiv": "i", "pow": "f", "logical_and logical_or logical_xor": "b"}.items():
    draws(names, kinds)(lambda draft, x, name: draft.add(name, pair(draft, x)))
draws("equal greater greater_equal", "fi")(lambda draft, x, name: draft.add(name, pair(draft, x), "i1"))
draws("maximum minimum", "fi")(lambda draft, x, name: draft.add(name, pair(draft, x), nan_mode=nan_mode(draft, x)))
draws("reverse")(lambda draft, x, name: draft.add(name, [x], axis=i32(draft.axis(x))))
draws("transpose")(
    lambda draft, x, name: draft.add(name, [x], perms=array_text(permutation(draft, x.sample.ndim or -1), "i32"))
)
draws("reshape")(lambda draft, x, name: draft.add(name, [x, shape_value(draft, other_shape(draft, shape_of(x)))]))
draws("negate", "fi")(
    lambda draft, x, name: draft.add(name, [x, *(zero_point(draft, x.type.element) for _ in range(2))])
)


@draws("bitwise_and bitwise_or bitwise_xor logical_left_shift logical_right_shift arithmetic_right_shift", "i")
def bitwise(draft: Draft, x: Value, name: str) -> Value:
    rounds = draft.rng.choice(["true", "false"]) if name.startswith("arithmetic") else None
    return draft.add(name, [x, partner(draft, x)], round=rounds)


@draws("mul", "fi")
def multiply(draft: Draft, x: Value, name: str) -> Value:
    element = x.type.element
    shift = draft.constant([draft.rng.choice([0, 0, 1, 2]) if element == "i32" else 0], "i8")
    operands = [x, partner(draft, x)][:: draft.rng.choice([1, 1, -1])]
    return draft.add(name, [*operands, shift], element if is_float(element) else "i32")


@draws("select")
def select(draft: Draft, x: Value, name: str) -> Value:
    if x.type.element == "i1" and draft.chance(0.7):
        first = partner(draft, x, draft.element())
        return draft.add(name, [x, first, partner(draft, first)], first.type.element)
    return draft.add(name, [partner(draft, x, "i1"), x, partner(draft, x)], x.type.element)


@draws("clamp", "fi")
def clamp(draft: Draft, x: Value, name: str) -> Value:
    element = x.type.element
    require(element != "i32")
    choices = [-3, -1, 0, 0, 1, 2, 6, *([-np.inf, np.inf, 0.5] if is_float(element) else [-128, 127])]
    low, high = (
        f"{number_text(as_element(np.array(each), element), element)} : {element}"
        for each in sorted(draft.rng.choices(choices, k=2))
    )
    return draft.add(name, [x], min_val=low, max_val=high, nan_mode=nan_mode(draft, x))


@draws("cast")
def cast(draft: Draft, x: Value, name: str) -> Value:
    element = x.type.element
    return draft.add(name, [x], draft.element("fi" if is_float(element) else "i" if element == "i1" else "fib"))


@draws("reduce_all reduce_any", "b")
@draws("reduce_product", "f")
@draws("reduce_sum reduce_max reduce_min argmax", "fi")
def reduction(draft: Draft, x: Value, name: str) -> Value:
    require(x.type.element not in {"reduce_sum": ("i8", "i16"), "argmax": ("i32",)}.get(name, ()))
    mode = nan_mode(draft, x) if name.endswith(("max", "min")) else None
    return draft.add(name, [x], "i32" if name == "argmax" else None, axis=i32(draft.axis(x)), nan_mode=mode)


@draws("concat")
def concatenate(draft: Draft, x: Value, name: str) -> Value:
    axis, parts = draft.axis(x), [x]
    for _ in range(draft.rng.choice([0, 1, 1, 2])):
        other = draft.operand(resized(shape_of(x), axis, draft.size()), x.type.element)
        parts.insert(draft.rng.randint(0, len(parts)), other)
    return draft.add(name, parts, axis=i32(axis))


@draws("slice tile pad")
def by_shapes(draft: Draft, x: Value, name: str) -> Value:
    rank = x.sample.ndim
    require(rank)
    if name == "slice":
        return draft.add(
            name, [x, *(shape_value(draft, each) for each in zip(*(span(draft, size) for size in shape_of(x))))]
        )
    if name == "tile":
        return draft.add(name, [x, shape_value(draft, draft.rng.choices([1, 1, 2, 3], k=rank))])
    pads = draft.rng.choices([0, 0, 1, 2], k=2 * rank)
    pads = [0, 0, *pads[2:6], 0, 0] if rank == 4 and draft.chance(0.7) else pads
    return draft.add(name, [x, shape_value(draft, pads), draft.operand([1], x.type.element, 0.9)])


def of_rank(draft: Draft, x: Value, rank: int, elements: str = "f32 f16 bf16 i8") -> Value:
    """The value, or else a new one, which an operation on images may have padded."""
    if x.sample.ndim == rank and x.type.element in elements.split():
        return x
    element = x.type.element if x.type.element in elements.split() else "f32"
    return draft.then(draft.param(draft.sizes(rank), element), ["pad"] * draft.chance(0.3))


@draws("gather scatter", "fi")
def by_indices(draft: Draft, x: Value, name: str) -> Value:
    x = of_rank(draft, x, 3, "f32 f16 i32 i8")
    count, length, channels = shape_of(x)
    width = draft.rng.randint(1, length)
    places = [draft.rng.sample(range(length), width) for _ in range(count)]
    indices = draft.constant(places, "i32") if draft.chance(0.7) else draft.param([count, width], "i32")
    updates = [draft.operand([count, width, channels], x.type.element)] if name == "scatter" else []
    return draft.add(name, [x, indices, *updates])


def sums_in(element: str) -> str:
    return "i32" if element == "i8" else element


@draws("matmul", "fi")
def matmul(draft: Draft, x: Value, name: str) -> Value:
    x = of_rank(draft, x, 3, "f32 f16 i8")
    element = x.type.element
    other = draft.operand([shape_of(x)[0], shape_of(x)[2], draft.size()], element)
    return draft.add(name, [x, other, zero_point(draft, element), zero_point(draft, element)], sums_in(element))


def window_of(draft: Draft, x: Value, dilates: bool) -> tuple[list[int], dict[str, str]]:
    kernel = [draft.rng.randint(1, min(size, 3)) for size in shape_of(x)[1:3]]
    pads = [draft.rng.randrange(taps + dilates) * draft.chance(0.5) for taps in kernel for _ in range(2)]
    dilations = draft.rng.choices([1, 1, 1, 2] if dilates else [1], k=2)
    rests = [
        size + sum(pads[2 * at : 2 * at + 2]) - 1 - (kernel[at] - 1) * dilations[at]
        for at, size in enumerate(shape_of(x)[1:3])
    ]
    strides = [draft.rng.choice([stride for stride in (1, 1, 2, 3) if rest % stride == 0]) for rest in rests]
    attrs = {"pad": pads, "stride": strides, **({"dilation": dilations} if dilates else {"kernel": kernel})}
    return kernel, {name: array_text(each) for name, each in attrs.items()}


@draws("max_pool2d avg_pool2d", "fi")
def pool(draft: Draft, x: Value, name: str) -> Value:
    x = of_rank(draft, x, 4, "f32 f16 i8")
    attrs = window_of(draft, x, False)[1]
    if name == "max_pool2d":
        return draft.add(name, [x], nan_mode=nan_mode(draft, x), **attrs)
    zeros = [zero_point(draft, x.type.element) for _ in range(2)]
    return draft.add(name, [x, *zeros], acc_type="i32" if x.type.element == "i8" else "f32", **attrs)


@draws("resize", "fi")
def resize(draft: Draft, x: Value, name: str) -> Value:
    x, rng = of_rank(draft, x, 4, "f32 f16 i8"), draft.rng
    scale: list[int] = []
    offset: list[int] = []
    border: list[int] = []
    for size in shape_of(x)[1:3]:
        parts, step = rng.choice([(1, 1), (1, 1), (2, 2), (2, 1), (4, 2), (3, 2), (1, 2), (3, 1)])
        start = rng.choice([0, 0, 0, -1, 1, -parts])
        ends = [
            end for end in (0, 0, 0, 1, -1, parts - 1) if end < parts and ((size - 1) * parts - start + end) % step == 0
        ]
        scale, offset, border = [*scale, parts, step], [*offset, start], [*border, rng.choice(ends)]
    mode = rng.choice(["NEAREST_NEIGHBOR", "BILINEAR"])
    operands = [x, *(shape_value(draft, each) for each in (scale, offset, border))]
    element = sums_in(x.type.element) if mode == "BILINEAR" else x.type.element
    return draft.add(name, operands, element, mode=f"#tosa.resize_mode<{mode}>")


@draws("rescale", "i")
def rescale(draft: Draft, x: Value, name: str) -> Value:
    rng, elements = draft.rng, {"input": x.type.element, "output": draft.rng.choice(["i8", "i8", "i16", "i32"])}
    is_wide, per_channel = draft.chance(0.75), bool(x.sample.ndim) and draft.chance(0.3)
    count, bits = shape_of(x)[-1] if per_channel else 1, 30 if is_wide else 14
    multipliers = [rng.choice([1 << bits, rng.randrange(1 << bits, 2 << bits)]) for _ in range(count)]
    shifts = [bits + rng.choice([0, 0, 1, 2, 3, -1]) for _ in range(count)]
    unsigned = rng.choice(["", "", "input", "output"]) if "i32" not in elements.values() else ""
    operands = [x, draft.constant(multipliers, "i32" if is_wide else "i16"), draft.constant(shifts, "i8")]
    operands += [zero_point(draft, element) for element in elements.values()]
    flags = {
        "scale32": is_wide,
        "per_channel": per_channel,
        **{f"{side}_unsigned": side == unsigned for side in elements},
    }
    mode = f"#tosa.rounding_mode<{'DOUBLE' if is_wide and draft.chance(0.4) else 'SINGLE'}_ROUND>"
    attrs = {key: str(is_on).lower() for key, is_on in flags.items()}
    return draft.add(name, operands, elements["output"], rounding_mode=mode, **attrs)


@draws("table", "i")
def table(draft: Draft, x: Value, name: str) -> Value:
    x = x if x.type.element in ("i8", "i16") else draft.param(shape_of(x), "i8")
    count, step = 256 if x.type.element == "i8" else 513, draft.rng.choice([1, -1, 3])
    entries = draft.constant(np.arange(count) * step - 100, x.type.element)
    return draft.add(name, [x, entries], "i8" if count == 256 else "i32")


@draws("conv2d depthwise_conv2d transpose_conv2d", "fi")
def convolution(draft: Draft, x: Value, name: str) -> Value:
    x = of_rank(draft, x, 4, "f32 f16 i8")
    element, channels, width = x.type.element, shape_of(x)[3], draft.rng.choice([1, 2])
    kernel, attrs = window_of(draft, x, True)
    if name == "transpose_conv2d":
        pads = [draft.rng.choice([0, 0, 1, 1 - taps]) for taps in kernel for _ in range(2)]
        attrs = {"out_pad": array_text(pads), "stride": array_text(draft.rng.choices([1, 1, 2], k=2))}
    is_depthwise = name.startswith("depthwise")
    weight = draft.operand([*kernel, channels, width] if is_depthwise else [width, *kernel, channels], element)
    bias = draft.operand([draft.rng.choice([1, *[width * (channels if is_depthwise else 1)] * 3])], sums_in(element))
    operands = [x, weight, bias, zero_point(draft, element), zero_point(draft, element)]
    return draft.add(name, operands, sums_in(element), acc_type="i32" if element == "i8" else "f32", **attrs)


@draws("cond_if")
def branch(draft: Draft, x: Value, name: str) -> Value:
    def steps(operand: Value) -> list[Value]:
        result = draft.then(operand, ["abs", "exp", "logical_not", "bitwise_not", "reverse", "identity"])
        require(result.type == x.type and all(set(op.operands) <= {operand} for op in draft.ops))
        return [result]

    blocks = [draft.block([x.type], "tosa.yield", steps, [x.sample]) for _ in range(2)]
    return draft.add(name, [draft.operand([], "i1", 0.3), x], x.type, *blocks)


@draws("while_loop")
def loop(draft: Draft, x: Value, name: str) -> Value:
    start = draft.constant(draft.rng.choice([0, 0, 1, 3]), "i32")
    kinds, samples = [x.type, start.type], [x.sample, start.sample]

    def goes_on(_: Value, index: Value) -> list[Value]:
        return [draft.add("greater", [draft.constant(2, "i32"), index], "i1")]

    def step(state: Value, index: Value) -> list[Value]:
        state = draft.then(state, ["abs", "exp", "logical_not", "bitwise_not", "reverse"])
        return [state, draft.add("add", [index, draft.constant(1, "i32")])]

    return draft.add(
        name, [x, start], kinds, *(draft.block(kinds, "tosa.yield", each, samples) for each in (goes_on, step))
    )


def undo_transpose(draft: Draft, x: Value, op: Op) -> Value:
    return draft.add("transpose", [x], perms=array_text(inverse(ints(op, "perms")), "i32"))


TOSA.inverses = {
    "transpose": undo_transpose,
    "reshape": lambda draft, x, op: draft.add("reshape", [x, shape_value(draft, shape_of(op.operands[0]))]),
}
