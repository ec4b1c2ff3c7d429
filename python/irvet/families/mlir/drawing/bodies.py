"""Draws the scalar operations in the body of a structured operation."""

from __future__ import annotations

from collections.abc import Sequence

from ..attributes import DTYPES, is_float
from ..syntax import Type, Value
from .draft import Draft

UNARY = {
    True: ["arith.negf", *(f"math.{name}" for name in "absf exp tanh floor ceil sqrt log round rsqrt erf".split())],
    False: ["math.absi"],
}
BINARY = {
    True: [f"arith.{name}f" for name in "add add sub sub mul mul div maximum minimum maxnum minnum".split()]
    + ["math.powf"],
    False: [
        f"arith.{name}i"
        for name in "add add sub sub mul mul and or xor maxs mins maxu minu divs divu rems shl shrs".split()
    ],
}
# They may be applied in any order.
ACCUMULATING = {
    True: [f"arith.{name}f" for name in "add add add mul maximum minimum maxnum".split()],
    False: [f"arith.{name}i" for name in "add add add mul maxs mins maxu minu and or xor".split()],
}


def width_of(element: str) -> int:
    return 1 if element == "i1" else int(8 * DTYPES[element].itemsize)


def converted(draft: Draft, x: Value, element: str) -> Value:
    source, sign = x.type.element, draft.rng.choice("ssu")
    if source == element:
        return x
    if is_float(source) and element == "i1":
        return draft.add("arith.cmpf", [x, draft.scalar(0, source)], Type("i1"), predicate="2 : i64")
    if is_float(source) != is_float(element):
        name = f"fpto{sign}i" if is_float(source) else f"{sign}itofp"
    elif width_of(source) > width_of(element):
        name = "truncf" if is_float(source) else "trunci"
    else:
        name = "extf" if is_float(source) else f"ext{sign}i"
    return draft.add(f"arith.{name}", [x], Type(element))


def applied(draft: Draft, name: str, *operands: Value) -> Value:
    return draft.add(name, operands, operands[0].type)


def twisted(draft: Draft, x: Value) -> Value:
    """With one more operation, on it alone or with a number."""
    floats = is_float(x.type.element)
    if draft.chance(0.5):
        return applied(draft, draft.rng.choice(UNARY[floats]), x)
    number = draft.scalar(draft.rng.choice([0, 1, 1, 2, -1, 3]), x.type.element)
    return applied(draft, draft.rng.choice(BINARY[floats]), *[x, number][:: draft.rng.choice([1, -1])])


def combined(draft: Draft, x: Value, y: Value) -> Value:
    floats, operands = is_float(x.type.element), [x, y][:: draft.rng.choice([1, 1, -1])]
    if draft.chance(0.88):
        return applied(draft, draft.rng.choice(BINARY[floats]), *operands)
    predicate = f"{draft.rng.randrange(1, 14) if floats else draft.rng.randrange(10)} : i64"
    holds = draft.add("arith.cmpf" if floats else "arith.cmpi", operands, Type("i1"), predicate=predicate)
    return draft.add("arith.select", [holds, x, y], x.type)


def index_of(draft: Draft, loops: int) -> Value:
    index = draft.add("linalg.index", [], Type("index"), dim=f"{draft.rng.randrange(loops)} : i64")
    return draft.add("arith.index_cast", [index], Type("i32"))


def expression(draft: Draft, operands: Sequence[Value], element: str, loops: int) -> Value:
    """Of most of the operands, in that element type."""
    terms = [each for each in operands if draft.chance(0.95)]
    terms += [index_of(draft, loops)] if loops and draft.chance(0.12) else []
    first, *rest = [converted(draft, each, element) for each in terms] or [draft.scalar(1, element)]
    for other in rest or [first] * draft.chance(0.1):
        first = combined(draft, first, twisted(draft, other) if draft.chance(0.1) else other)
    return twisted(draft, first) if draft.chance(0.15 if rest else 0.7) else first


def accumulated(draft: Draft, total: Value, term: Value, name: str = "") -> Value:
    name = name or draft.rng.choice(ACCUMULATING[is_float(total.type.element)])
    return applied(draft, name, *[total, term][:: draft.rng.choice([1, 1, -1])])


def product_sum(draft: Draft, x: Value, y: Value, total: Value) -> Value:
    """The body of a contraction, or nearly."""
    suffix = "f" if is_float(total.type.element) else "i"
    factors = [
        converted(draft, twisted(draft, each) if draft.chance(0.1) else each, total.type.element) for each in (x, y)
    ]
    product = applied(draft, f"arith.mul{suffix}", *factors[:: draft.rng.choice([1, 1, -1])])
    product = (
        combined(draft, *factors) if draft.chance(0.1) else twisted(draft, product) if draft.chance(0.05) else product
    )
    return accumulated(draft, total, product, f"arith.add{suffix}" if draft.chance(0.9) else "")
