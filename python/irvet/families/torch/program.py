"""A program of ATen calls, with the values of its inputs."""

from __future__ import annotations

import base64
import functools
import json
import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

NAMED_CONSTANTS = (torch.dtype, torch.memory_format, torch.layout)


@dataclass(eq=False)
class Value:
    """An input, a weight, or else a call."""

    target: Any = None
    args: Sequence[Any] = ()
    kwargs: dict[str, Any] = field(default_factory=dict)
    # Of an input or a weight.
    tensor: Any = None
    is_weight: bool = False
    # The dims of an input that are traced as symbols.
    symbolic: Sequence[int] = ()
    # How a call is written at the level of torch. See spelling.py.
    spelling: str = ""
    # What eager made of it, after any later writes.
    result: Any = None

    @property
    def name(self) -> str:
        return str(getattr(self.target, "overloadpacket", self.target).__name__)

    def operands(self) -> list[Value]:
        return list(values_in([self.args, self.kwargs]))

    def writes(self) -> bool:
        return bool(getattr(self.target, "_schema", None) and self.target._schema.is_mutable)


def values_in(argument: Any) -> Iterator[Value]:
    if isinstance(argument, Value):
        yield argument
    elif isinstance(argument, (list, tuple, dict)):
        for part in argument.values() if isinstance(argument, dict) else argument:
            yield from values_in(part)


def mapped(argument: Any, change: Callable[[Any], Any], kind: Any = Value) -> Any:
    if isinstance(argument, kind):
        return change(argument)
    if isinstance(argument, (list, tuple)):
        return [mapped(part, change, kind) for part in argument]
    if isinstance(argument, dict):
        return {key: mapped(part, change, kind) for key, part in argument.items()}
    return argument


@dataclass(eq=False)
class Program:
    values: list[Value]
    outputs: list[Value]
    # `cond` or `while_loop`, if the calls are the body of one.
    control: str = ""

    def inputs(self) -> list[Value]:
        return [value for value in self.values if value.target is None and not value.is_weight]

    def calls(self) -> list[Value]:
        return [value for value in self.values if value.target is not None]

    def examples(self) -> list[Any]:
        return [value.tensor for value in self.inputs()]

    def is_symbolic(self) -> bool:
        return any(value.symbolic for value in self.values)

    def __call__(self, *inputs: Any) -> tuple[Any, ...]:
        known: dict[Value, Any] = dict(zip(self.inputs(), inputs))
        for value in self.values:
            if value.target is not None:
                args, kwargs = mapped([value.args, value.kwargs], known.__getitem__)
                known[value] = value.target(*args, **kwargs)
            elif value.is_weight:
                known[value] = value.tensor
        return tuple(known[output] for output in self.outputs)

    def pruned(self) -> Program:
        """Without what no result and no write needs."""
        needed = {*self.outputs, *filter(Value.writes, self.values)}
        for value in reversed(self.values):
            if value in needed:
                needed.update(value.operands())
        return Program([value for value in self.values if value in needed], self.outputs, self.control)

    @functools.cached_property
    def text(self) -> str:
        places = {value: place for place, value in enumerate(self.values)}
        whole = {"values": [value_json(value, places) for value in self.values]}
        return json.dumps({**whole, "outputs": [places[each] for each in self.outputs], "control": self.control})


def target_text(target: Any) -> str:
    return str(target) if hasattr(target, "_schema") else f"operator.{target.__name__}"


def target_named(text: str) -> Any:
    first, *rest = text.split(".")
    return functools.reduce(getattr, rest, operator if first == "operator" else getattr(torch.ops, first))


def argument_json(argument: Any, places: dict[Value, int]) -> Any:
    if isinstance(argument, Value):
        return {"value": places[argument]}
    if isinstance(argument, (list, tuple)):
        return [argument_json(part, places) for part in argument]
    if isinstance(argument, NAMED_CONSTANTS):
        return {"torch": str(argument).removeprefix("torch.")}
    if isinstance(argument, complex):
        return {"complex": [argument.real, argument.imag]}
    return {"device": str(argument)} if isinstance(argument, torch.device) else argument


def argument_from(written: Any, values: list[Value]) -> Any:
    if isinstance(written, list):
        return [argument_from(part, values) for part in written]
    if not isinstance(written, dict):
        return written
    ((kind, content),) = written.items()
    readers: dict[str, Callable[[Any], Any]] = {
        "value": values.__getitem__,
        "torch": lambda name: getattr(torch, name),
        "complex": lambda parts: complex(*parts),
        "device": torch.device,
    }
    return readers[kind](content)


def bytes_of(tensor: Any) -> bytes:
    flat = torch.empty(tensor.numel(), dtype=tensor.dtype).copy_(tensor.detach().reshape(-1))
    return bytes(flat.view(torch.uint8).numpy().tobytes()) if tensor.numel() else b""


def value_json(value: Value, places: dict[Value, int]) -> dict[str, Any]:
    if value.target is None:
        written = {
            "dtype": str(value.tensor.dtype).removeprefix("torch."),
            "shape": list(value.tensor.shape),
            "base64": base64.b64encode(bytes_of(value.tensor)).decode(),
        }
        optional = {"weight": value.is_weight, "symbolic": list(value.symbolic)}
    else:
        written = {"call": target_text(value.target), "args": argument_json(value.args, places)}
        kwargs = {name: argument_json(each, places) for name, each in value.kwargs.items()}
        optional = {"kwargs": kwargs, "spelling": value.spelling}
    return {**written, **{key: content for key, content in optional.items() if content}}


def value_from(written: dict[str, Any], values: list[Value]) -> Value:
    if "call" in written:
        kwargs = {name: argument_from(each, values) for name, each in written.get("kwargs", {}).items()}
        args = argument_from(written["args"], values)
        return Value(target_named(written["call"]), args, kwargs, spelling=written.get("spelling", ""))
    dtype, elements = getattr(torch, written["dtype"]), bytearray(base64.b64decode(written["base64"]))
    flat = torch.frombuffer(elements, dtype=dtype).clone() if elements else torch.empty(0, dtype=dtype)
    tensor = flat.reshape(written["shape"]).clone()
    return Value(tensor=tensor, is_weight=written.get("weight", False), symbolic=written.get("symbolic", ()))


def evaluate(value: Value) -> Value:
    """Sets its result. An input gets a copy, which later calls may write to."""
    if value.target is None:
        value.result = value.tensor if value.is_weight else value.tensor.clone()
    else:
        args, kwargs = mapped([value.args, value.kwargs], operator.attrgetter("result"))
        value.result = value.target(*args, **kwargs)
    return value


def parse_program(text: str) -> Program:
    written = json.loads(text)
    values: list[Value] = []
    for each in written["values"]:
        values.append(evaluate(value_from(each, values)))
    return Program(values, [values[place] for place in written["outputs"]], written["control"])
