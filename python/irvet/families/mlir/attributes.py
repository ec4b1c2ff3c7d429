"""Element types as NumPy has them, and the attributes that operations are steered by."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Iterable
from typing import Any

import numpy as np

from ...targets.adapter import Untranslatable
from .syntax import Op, Type, bracketed, parts_of, type_from

# NumPy has no bf16, so it is held in f32 and rounded after each operation.
DTYPES: dict[str, Any] = {
    **{"i1": np.dtype(bool), "index": np.dtype(np.int64), "bf16": np.dtype(np.float32)},
    **{
        f"{sign}i{bits}": np.dtype(f"{'u' * (sign == 'u')}int{bits}")
        for sign in ("", "s", "u")
        for bits in (8, 16, 32, 64)
    },
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
}
UNITS = {"f16": 2.0**-11, "bf16": 2.0**-8, "f32": 2.0**-24, "f64": 2.0**-53}
MOST_ELEMENTS = 1 << 24
# In `static_sizes` and its kin: the next operand.
DYNAMIC = -(2**63)
NUMBER = re.compile(r"true|false|0x[0-9A-Fa-f]+|-?\d[\d.]*(?:[eE][-+]?\d+)?")
AFFINE_TOKEN = re.compile(r"[ds]\d+|\d+|floordiv|ceildiv|mod|[-+*()]")


def dtype_of(element: str) -> Any:
    if element not in DTYPES:
        raise Untranslatable(f"irvet does not model the type {element}")
    return DTYPES[element]


def is_float(element: str) -> bool:
    return element in UNITS


def as_element(array: Any, element: str) -> Any:
    """Integers wrap."""
    array, dtype = np.asarray(array), dtype_of(element)
    if element == "bf16":
        bits = array.astype(np.float32).view(np.uint32)
        nearest = ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype(np.uint32).view(np.float32)
        return np.where(np.isnan(array), np.float32(np.nan), nearest)
    if array.dtype == dtype:
        return array
    return np.asarray(array & 1 if element == "i1" and array.dtype.kind in "iu" else array).astype(dtype)


def number_from(text: str, element: str) -> Any:
    if text.startswith("0x") and is_float(element):
        bits, dtype = int(text, 16) << 16 * (element == "bf16"), DTYPES[element]
        return np.array(bits, f"u{dtype.itemsize}").view(dtype).item()
    if is_float(element):
        return float(text)
    return text == "true" if text.isalpha() else int(text, 0) & (2**64 - 1)


def elements_in(literal: str, element: str) -> Any:
    if '"' not in literal:
        numbers = [number_from(each, element) for each in NUMBER.findall(literal)]
        return as_element(np.array(numbers, np.float64 if is_float(element) else np.uint64), element)
    if not (found := re.fullmatch(r'dense<"0x(\w*)">', literal)):
        raise Untranslatable(f"irvet cannot read the constant {literal[:40]}")
    if element == "bf16":
        return (np.frombuffer(bytes.fromhex(found[1]), np.uint16).astype(np.uint32) << 16).view(np.float32)
    return np.frombuffer(bytes.fromhex(found[1]), dtype_of(element))


def read_constant(text: str) -> Any:
    literal, _, stated = text.rpartition(" : ")
    if text in ("true", "false"):
        return np.array(text == "true")
    kind = type_from(stated)
    if not literal or (kind.shape is not None and not literal.startswith("dense<")):
        raise Untranslatable(f"irvet cannot read the constant {text[:40]}")
    try:
        flat = elements_in(literal, kind.element)
    except (ValueError, OverflowError) as error:
        raise Untranslatable(f"irvet cannot read the constant {text[:40]}") from error
    shape: Any = kind.shape or ()
    if None in shape or math.prod(shape) > MOST_ELEMENTS:
        raise Untranslatable("a constant is too large")
    # Older releases pack eight booleans into a byte.
    if flat.size not in (1, math.prod(shape)):
        raise Untranslatable(f"irvet cannot read the constant {text[:40]}")
    return np.full(shape, flat[0]) if flat.size == 1 else flat.reshape(shape)


cached_constant = functools.lru_cache(maxsize=2048)(read_constant)


def constant(text: str) -> Any:
    """Of `dense<...> : TYPE` or `NUMBER : TYPE`. Callers must not write to it."""
    return (cached_constant if len(text) < 2000 else read_constant)(text)


@functools.lru_cache(maxsize=4096)
def ints_in(text: str) -> tuple[int, ...]:
    if text.startswith("dense<"):
        return tuple(map(int, constant(text).ravel()))
    listed = text.partition(":")[2] if text.startswith("array<") else re.sub(r": \w+", "", text)
    return tuple(int(each == "true" if each.isalpha() else each) for each in re.findall(r"true|false|-?\d+", listed))


def ints(op: Op, name: str, otherwise: Iterable[int] = ()) -> list[int]:
    return list(ints_in(op.attrs[name]) if name in op.attrs else otherwise)


def integer(op: Op, name: str, otherwise: int = 0) -> int:
    return ints(op, name, [otherwise])[0]


def word(op: Op, name: str, otherwise: str = "") -> str:
    """Of an enum."""
    return str(re.findall(r"\w+", op.attrs[name])[-1]) if name in op.attrs else otherwise


@functools.lru_cache(maxsize=1024)
def fields_in(text: str) -> dict[str, list[int]]:
    """Of an attribute such as `#stablehlo.dot<a = [1], b = 2>`."""
    pairs = (part.partition(" = ") for part in parts_of(bracketed(text[text.index("<") :])[0]))
    return {name: list(ints_in(value)) for name, _, value in pairs}


class AffineMap:
    def __init__(self, text: str) -> None:
        heads, _, results = text.removeprefix("affine_map<").removesuffix(">").partition(" -> ")
        self.variables = re.findall(r"[ds]\d+", heads)
        self.results = parts_of(results[1:-1])
        # The place of each result's dim, if it is nothing more.
        self.bare = [self.variables.index(each) if each in self.variables else None for each in self.results]

    def __call__(self, values: list[Any]) -> list[Any]:
        known = dict(zip(self.variables, values))
        return [
            known[each] if each in known else sum_of(AFFINE_TOKEN.findall(each)[::-1], known) for each in self.results
        ]


def sum_of(tokens: list[str], known: dict[str, Any]) -> Any:
    """Takes its tokens from the end."""
    total = product_of(tokens, known)
    while tokens and tokens[-1] in "+-":
        total = total + (1 if tokens.pop() == "+" else -1) * product_of(tokens, known)
    return total


def product_of(tokens: list[str], known: dict[str, Any]) -> Any:
    left = factor_of(tokens, known)
    while tokens and tokens[-1] in ("*", "floordiv", "ceildiv", "mod"):
        operator, right = tokens.pop(), factor_of(tokens, known)
        quotient = None if operator == "*" else -(-left // right) if operator == "ceildiv" else left // right
        left = left * right if operator == "*" else left % right if operator == "mod" else quotient
    return left


def factor_of(tokens: list[str], known: dict[str, Any]) -> Any:
    token = tokens.pop()
    if token == "(":
        return (sum_of(tokens, known), tokens.pop())[0]
    return -factor_of(tokens, known) if token == "-" else known[token] if token in known else int(token)


@functools.lru_cache(maxsize=2048)
def maps_in(text: str) -> list[AffineMap]:
    return [AffineMap(each) for each in parts_of(text[1:-1] if text.startswith("[") else text)]


def number_text(number: Any, element: str) -> str:
    if not is_float(element):
        return str(bool(number)).lower() if element == "i1" else str(int(number))
    if math.isfinite(number):
        return np.format_float_scientific(number, trim="0")
    bits = int(np.array(number, DTYPES[element]).view(f"u{DTYPES[element].itemsize}"))
    return f"0x{bits >> 16 * (element == 'bf16'):X}"


def elements_text(array: Any, element: str) -> str:
    return (
        f"[{', '.join(elements_text(part, element) for part in array)}]" if array.ndim else number_text(array, element)
    )


def dense_text(array: Any, element: str) -> str:
    is_splat = array.size and array.tobytes() == array.ravel()[:1].tobytes() * array.size
    elements = elements_text(array.ravel()[0] if is_splat else array, element) if array.size else ""
    return f"dense<{elements}> : {Type(element, array.shape)}"


def array_text(numbers: Iterable[int], element: str = "i64") -> str:
    listed = ", ".join(map(str, numbers))
    return f"array<{element}: {listed}>" if listed else f"array<{element}>"
