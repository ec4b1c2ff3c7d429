"""Says a graph in irvet's IR. It is traced into core ATen first, so that every dialect is lifted alike."""

from __future__ import annotations

import functools
import json
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import fx

from ...targets.adapter import Untranslatable
from ..hosted import first_line
from .forms import Form, core_table
from .graphs import attribute
from .program import bytes_of
from .recording import record

aten = torch.ops.aten
DTYPE_NAMES = {
    **{torch.float32: "f32", torch.float64: "f64", torch.float16: "f16", torch.bfloat16: "bf16", torch.bool: "bool"},
    **{torch.int8: "i8", torch.int16: "i16", torch.int32: "i32", torch.int64: "i64", torch.uint8: "u8"},
}
RULES: dict[str, Callable[..., Any]] = {}


class Lifted(str):
    """A variable's name, with a tensor of its type."""

    like: Any


def dtype_name(dtype: Any) -> str:
    if dtype not in DTYPE_NAMES:
        raise Untranslatable(f"irvet has no {dtype}")
    return DTYPE_NAMES[dtype]


def type_text(tensor: Any) -> str:
    return f"{dtype_name(tensor.dtype)}[{','.join(map(str, tensor.shape))}]"


def params_of(form: Form) -> list[str]:
    return [f"%{json.dumps(name)}: {type_text(tensor)}" for name, tensor in zip(form.names or (), form.examples)]


class Lifter:
    def __init__(self) -> None:
        self.lines: list[str] = []
        # The type of the call that is being lifted, or of its first result, and its node's name.
        self.like: Any = None
        self.name = ""

    def bind(self, text: str, like: Any = None) -> Lifted:
        made = Lifted(f"%{self.name}_{len(self.lines)}")
        made.like = self.like if like is None else like
        self.lines.append(f"{made} = {text}")
        return made

    def op(self, name: str, *operands: Any, **attrs: Any) -> Lifted:
        written = {
            key: dtype_name(each) if isinstance(each, torch.dtype) else json.dumps(each) for key, each in attrs.items()
        }
        return self.bind(f"{name} {', '.join([*(each or '_' for each in operands), *map('='.join, written.items())])}")

    def const(self, tensor: Any) -> Lifted:
        return self.bind(f'const {type_text(tensor)} "{bytes_of(tensor).hex()}"', tensor)

    def ints(self, numbers: Any) -> Lifted:
        return self.const(torch.tensor(numbers, dtype=torch.int64))

    def cast(self, operand: Any, dtype: Any = None) -> Lifted:
        dtype = dtype or self.like.dtype
        if not isinstance(operand, Lifted):
            number = torch.tensor(operand, dtype=torch.float64 if isinstance(operand, float) else None).to(dtype)
            # A kernel may keep such a scalar in a wider dtype.
            require(
                number.item() == operand
                or (dtype.is_floating_point and math.isclose(number.item(), operand, rel_tol=1e-2))
            )
            return self.const(number)
        if operand.like.dtype == dtype:
            return operand
        made = self.op("Cast", operand, to=dtype)
        made.like = torch.empty(operand.like.shape, dtype=dtype, device="meta")
        return made

    def shaped(self, operand: Lifted) -> Lifted:
        return self.op("Reshape", operand, self.ints(list(self.like.shape)))


def require(holds: Any) -> None:
    if not holds:
        raise Untranslatable("irvet does not model this use of an operator")


def rule(names: str) -> Callable[[Callable[..., Any]], None]:
    return lambda function: RULES.update(dict.fromkeys(names.split(), function))


@functools.cache
def lifting_table() -> dict[Any, Any]:
    return {op: entry for op, entry in core_table().items() if getattr(op, "overloadpacket", op).__name__ not in RULES}


def lift_call(lifter: Lifter, node: Any, args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    if node.target is operator.getitem:
        require(args[1] < len(args[0]))
        return args[0][args[1]]
    name = node.target.overloadpacket.__name__
    if name not in RULES:
        raise Untranslatable(f"irvet does not model {node.target}")
    result = node.meta["val"]
    lifter.name, lifter.like = node.name, result[0] if isinstance(result, (list, tuple)) else result
    require(lifter.like.numel())
    named = {each.name: each.default_value for each in node.target._schema.arguments}
    named |= {**dict(zip(named, args)), **kwargs}
    made = RULES[name](lifter, name, *named.values())
    for part, like in zip(made, result) if isinstance(made, list) else ():
        part.like = like
    return made


def lift(form: Form) -> str:
    from . import lift_ops  # noqa: F401

    if form.names is None or form.symbolic:
        raise Untranslatable("it is one of PyTorch's own programs")
    if getattr(form.subject, "leaves_torch", False):
        raise Untranslatable("a recording would take its results for constants")
    try:
        module = record(form, form.examples, lifting_table())
    except Exception as error:
        raise Untranslatable(first_line(error)) from error
    lifter = Lifter()
    known: dict[Any, Any] = {}
    for node, name in zip(module.graph.find_nodes(op="placeholder"), form.names):
        known[node] = Lifted(f"%{json.dumps(name)}")
        known[node].like = node.meta["val"]
    for node in module.graph.nodes:
        args, kwargs = fx.node.map_arg((node.args, node.kwargs), known.__getitem__)
        if node.op == "get_attr":
            lifter.name = "weight"
            known[node] = lifter.const(attribute(module, node.target))
        elif node.op == "call_function":
            known[node] = lift_call(lifter, node, args, kwargs)
    require(all(isinstance(each, Lifted) for each in args[0]))
    results = ", ".join(f'{each} as "output{place}"' for place, each in enumerate(args[0]))
    return "\n".join([f"func @main({', '.join(params_of(form))}) {{", *lifter.lines, f"return {results}", "}"])
