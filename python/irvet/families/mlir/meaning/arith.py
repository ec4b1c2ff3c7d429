"""The dialects arith and math, on scalars and tensors alike. An integer has the sign that an operation reads."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..attributes import constant, dtype_of, integer
from ..syntax import Op
from .elements import (
    FUNCTIONS,
    angle,
    counted,
    is_past_the_width,
    quotient,
    round_away,
    shifted,
    signed,
    to_integer,
    unsigned,
    whole_power,
    wide,
)
from .machine import ARITHMETIC, FUNCTION, Machine, means, short_name

ORDERS = [operator.eq, operator.gt, operator.ge, operator.lt, operator.le, operator.ne]
INTEGER_ORDERS = [operator.eq, operator.ne, *[operator.lt, operator.le, operator.gt, operator.ge] * 2]
PLAIN: dict[str, Any] = {
    **{"negf": np.negative, "maximumf": np.maximum, "minimumf": np.minimum, "maxnumf": np.fmax, "minnumf": np.fmin},
    **{"andi": np.bitwise_and, "ori": np.bitwise_or, "xori": np.bitwise_xor, "select": np.where},
    **{"extf": np.asarray, "extsi": signed, "extui": unsigned, "trunci": unsigned},
    **{"index_cast": signed, "index_castui": unsigned},
    "maxsi": lambda x, y: np.maximum(signed(x), signed(y)),
    "minsi": lambda x, y: np.minimum(signed(x), signed(y)),
    "maxui": lambda x, y: np.maximum(unsigned(x), unsigned(y)),
    "minui": lambda x, y: np.minimum(unsigned(x), unsigned(y)),
}
ROUNDED: dict[str, Any] = {
    **{"addf": np.add, "subf": np.subtract, "mulf": np.multiply, "divf": np.divide, "remf": np.fmod, "truncf": wide},
    **{"sitofp": lambda x: wide(signed(x)), "uitofp": lambda x: wide(unsigned(x))},
}
PLAIN_MATH: dict[str, Any] = {
    **{
        "absf": np.abs,
        "floor": np.floor,
        "ceil": np.ceil,
        "trunc": np.trunc,
        "round": round_away,
        "roundeven": np.rint,
    },
    **{"copysign": np.copysign, "isnan": np.isnan, "isinf": np.isinf, "isfinite": np.isfinite},
    "absi": lambda x: np.abs(signed(x)),
    "ctpop": lambda x: counted(x, "ones"),
    "ctlz": lambda x: counted(x, "leading"),
    "cttz": lambda x: counted(x, "trailing"),
    "clampf": lambda x, low, high: np.maximum(np.minimum(x, high), low),
}
ROUNDED_MATH = {**FUNCTIONS, "powf": np.power, "fpowi": np.power, "fma": lambda x, y, z: x * y + z}
DIVISIONS = {"div": "trunc", "rem": "rest", "ceildiv": "ceil", "floordiv": "floor"}

means(" ".join(PLAIN), "arith")(lambda machine, op, *operands: PLAIN[short_name(op)](*operands))
means(" ".join(ROUNDED), "arith", ARITHMETIC)(lambda machine, op, *operands: ROUNDED[short_name(op)](*operands))
means(" ".join(PLAIN_MATH), "math")(lambda machine, op, *operands: PLAIN_MATH[short_name(op)](*operands))
means(" ".join(ROUNDED_MATH), "math", FUNCTION)(lambda machine, op, *xs: ROUNDED_MATH[short_name(op)](*map(wide, xs)))
means("atan2", "math", FUNCTION)(lambda machine, op, y, x: angle(machine, y, x))
means("ipowi", "math")(lambda machine, op, x, y: whole_power(machine, signed(x), signed(y)))
means("constant", "arith")(lambda machine, op: constant(op.attrs["value"]))
means("bitcast", "arith")(lambda machine, op, x: reinterpreted(machine, op, x))


def reinterpreted(machine: Machine, op: Op, x: Any) -> Any:
    """The bits of a computed zero or NaN are open."""
    machine.is_open |= x.dtype.kind == "f" and bool(np.any((x == 0) | np.isnan(x)))
    bits = unsigned(x.view(f"u{x.itemsize}") >> 16 * (op.operands[0].type.element == "bf16"))
    element = op.results[0].type.element
    return (bits.astype(f"u{dtype_of(element).itemsize}") << 16 * (element == "bf16")).view(dtype_of(element))


@means("addi subi muli", "arith")
def wrapping(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    function = {"addi": np.add, "subi": np.subtract, "muli": np.multiply}[short_name(op)]
    for flag, read in (("nsw", signed), ("nuw", unsigned)):
        if flag in op.attrs.get("overflowFlags", ""):
            machine.may_overflow(lambda read=read: function(wide(read(x)), wide(read(y))), read(x).dtype)  # type: ignore[misc]
    return function(unsigned(x), unsigned(y))


@means("divsi divui remsi remui ceildivsi ceildivui floordivsi", "arith")
def division(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    read = signed if op.name.endswith("si") else unsigned
    return quotient(machine, read(x), read(y), DIVISIONS[short_name(op)[:-2]])


@means("shli shrsi shrui", "arith")
def shift(machine: Machine, op: Op, x: Any, count: Any) -> Any:
    way = {"shli": "left", "shrsi": "arithmetic", "shrui": "logical"}[short_name(op)]
    return machine.undefined(shifted(x, count, way), is_past_the_width(x, count))


@means("fptosi fptoui", "arith")
def truncation(machine: Machine, op: Op, x: Any) -> Any:
    dtype = dtype_of(op.results[0].type.element)
    return to_integer(machine, x, np.dtype(f"{'i' if op.name.endswith('si') else 'u'}{dtype.itemsize}"))


@means("cmpi", "arith")
def compare_integers(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    predicate = integer(op, "predicate")
    read = signed if predicate < 6 else unsigned
    return INTEGER_ORDERS[predicate](read(x), read(y))


@means("cmpf", "arith")
def compare_floats(machine: Machine, op: Op, x: Any, y: Any) -> Any:
    """Predicates 0 to 7 are false of a NaN, and 8 to 15 true."""
    predicate, is_unordered = integer(op, "predicate"), np.isnan(x) | np.isnan(y)
    if predicate in (0, 7, 14, 15):
        return np.where(is_unordered, predicate > 7, predicate in (7, 15))
    return np.where(is_unordered, predicate > 7, ORDERS[(predicate - 1) % 7](x, y))
