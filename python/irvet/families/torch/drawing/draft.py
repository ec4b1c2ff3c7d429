"""A program that is being drawn."""

from __future__ import annotations

import math
import operator
import random
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import torch

from ..program import Program, Value, evaluate
from .preconditions import is_allowed
from .tensors import FLOATS, draw_dtype, draw_kind, draw_scalar, draw_tensor

aten = torch.ops.aten
MOST_ELEMENTS = 20_000
MOST_COUNTED = 8192
SIZES = [1, 1, 2, 2, 2, 2, 3, 3, 3, 4, 4, 5, 6, 8]


class Invalid(Exception):
    """Eager does not take what was drawn."""


@dataclass
class Aim:
    """What is known of the programs on which a pass fires."""

    ops: list[Any] = field(default_factory=list)
    # The operators in its name, in that order, each as its overloads.
    named: list[list[Any]] = field(default_factory=list)
    # Inductor's pattern trees, and functions that compute what a pattern matches, each with its scalar arguments.
    patterns: list[Any] = field(default_factory=list)
    examples: list[tuple[Any, dict[str, Any]]] = field(default_factory=list)
    # Of idioms.py: those that it may be for.
    idioms: list[Any] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    # The spellings to choose from, for a pass at the level of torch.
    spellings: Sequence[str] = ()
    # By operator: those in which its code names it.
    own_spellings: dict[Any, list[str]] = field(default_factory=dict)
    # Whether it names more operators of ExecuTorch's edge dialect than of plain ATen.
    is_for_edge: bool = False
    # Whether a program is one call of one of `ops`.
    is_one_call: bool = False
    # The shares of operands that are weights, that are views, and that are filled with one number.
    weights: float = 0
    views: float = 0.12
    fills: float = 0.08
    # The share of programs in which the same calls are made side by side.
    twins: float = 0.03
    # The share of further results that are left as dead code.
    dead_code: float = 0.05
    writes: bool = True
    # The share of programs with symbolic sizes or control flow, each of which costs twenty others.
    traces: float = 0.008


@dataclass
class Want:
    """A tensor to find or make."""

    shape: Sequence[int]
    # None for the draft's own, mostly.
    dtype: Any = None
    # Of `draw_tensor`, or `sorted`.
    kind: str = ""
    # For indices: the size that they index, and whether they may count from its end.
    below: int | None = None
    may_be_negative: bool = False
    is_data: bool = False


class Draft:
    def __init__(self, rng: random.Random, aim: Aim) -> None:
        self.rng = rng
        self.aim = aim
        self.values: list[Value] = []
        self.dtype = draw_dtype(rng) if aim.is_one_call or rng.random() < 0.6 else torch.float32
        self.dtype = rng.choice(FLOATS) if aim.weights > 0.5 and rng.random() < 0.8 else self.dtype
        # A careful pass fires only on f32 with no options. Mutation then finds the edges of that.
        self.is_plain = not (aim.is_one_call or aim.patterns or aim.examples) and rng.random() < 0.2
        self.dtype = torch.float32 if self.is_plain else self.dtype
        self.kind = draw_kind(rng)
        # With one size for all dims, nearly any operands fit each other, and a wrong dim gives no error.
        self.only_size = rng.choice([2, 2, 3, 4]) if rng.random() < 0.3 else None
        self.empties = 0.2 if rng.random() < 0.04 else 0
        self.rank = rng.choice([0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 4])
        self.spelling = rng.choice(aim.spellings) if aim.spellings else ""
        # A pass may wait for so many elements.
        if (counts := [each for each in aim.numbers if 16 <= each <= MOST_COUNTED]) and self.chance(0.15):
            self.rank = rng.choice([2, 2, 3])
            self.only_size = math.ceil(rng.choice(counts) ** (1 / self.rank))
        # The further results of what was planted.
        self.planted: list[Value] = []
        # The parameters that a planted pattern hands to its pass, which are seldom left out.
        self.read_params: set[str] = set()
        # The inputs that may hold any elements.
        self.free: list[Value] = []

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def size(self) -> int:
        return self.only_size or (0 if self.chance(self.empties) else self.rng.choice(SIZES))

    def scalar(self) -> Any:
        """Sometimes an element of an operand, so that a comparison meets a tie."""
        last = self.values[-1].tensor if self.values else None
        if last is not None and last.numel() and not last.is_complex() and self.chance(0.25):
            element = last.flatten()[self.rng.randrange(last.numel())].item()
            return element if not isinstance(element, float) else round(element, 3) if math.isfinite(element) else 1.0
        return draw_scalar(self.rng, self.dtype, self.aim.numbers)

    def tensors(self) -> list[Value]:
        return [value for value in self.values if isinstance(value.result, torch.Tensor)]

    def add(self, value: Value) -> Value:
        try:
            if not is_allowed(value):
                raise Invalid
            result = evaluate(value).result
        except Exception as error:
            raise Invalid from error
        for part in result if isinstance(result, (list, tuple)) else [result]:
            if isinstance(part, torch.Tensor) and (part.numel() > MOST_ELEMENTS or part.layout != torch.strided):
                raise Invalid
        self.values.append(value)
        return value

    def spelling_for(self, target: Any) -> str:
        spelling = self.rng.choice(self.aim.spellings) if self.spelling and self.chance(0.15) else self.spelling
        if spelling and target in self.aim.own_spellings and self.chance(0.8):
            spelling = self.rng.choice(self.aim.own_spellings[target])
        return "unpacked" if spelling == "method" and self.chance(0.5) else spelling

    def call(self, target: Any, *args: Any, **kwargs: Any) -> Value:
        return self.add(Value(target, args, kwargs, spelling=self.spelling_for(target)))

    def parts_of(self, value: Value) -> list[Value]:
        """The tensors that a call gives."""
        if not isinstance(value.result, (list, tuple)):
            return [value] if isinstance(value.result, torch.Tensor) else []
        made = {each.args[1]: each for each in self.values if each.target is operator.getitem and each.args[0] is value}
        places = [place for place, part in enumerate(value.result) if isinstance(part, torch.Tensor)]
        return [made.get(place) or self.add(Value(operator.getitem, [value, place])) for place in places]

    def elements(self, want: Want, dtype: Any) -> Any:
        if math.prod(want.shape) > MOST_ELEMENTS or min(want.shape, default=0) < 0:
            raise Invalid
        if want.below is None:
            kind = want.kind or (self.kind if self.chance(0.7) else draw_kind(self.rng))
            if kind == "sorted":
                return draw_tensor(self.rng, want.shape, dtype, self.rng.choice(["scalars", "small"])).sort().values
            return draw_tensor(self.rng, want.shape, dtype, kind)
        count, low = math.prod(want.shape), -want.below if want.may_be_negative and self.chance(0.3) else 0
        if count and not want.below:
            raise Invalid
        is_distinct = count <= want.below and self.chance(0.6)
        indices = (
            self.rng.sample(range(want.below), count)
            if is_distinct
            else self.rng.choices(range(low, want.below), k=count)
        )
        return torch.tensor(indices, dtype=dtype).reshape(list(want.shape)).clone()

    def source(self, want: Want, dtype: Any) -> Value:
        is_weight = not want.is_data and self.chance(self.aim.weights)
        try:
            value = self.add(Value(tensor=self.elements(want, dtype), is_weight=is_weight))
        except (RuntimeError, TypeError) as error:
            raise Invalid from error
        if want.below is None and want.kind in ("", "scalars"):
            self.free.append(value)
        return value

    def view(self, want: Want, dtype: Any) -> Value:
        """Of a larger input, or of one in another order."""
        shape, way = list(want.shape), self.rng.choice(["transpose", "transpose", "slice", "select", "expand"])
        if way == "transpose" and len(shape) > 1:
            first, second = self.rng.sample(range(len(shape)), 2)
            shape[first], shape[second] = shape[second], shape[first]
            return self.call(aten.transpose.int, self.source(Want(shape, kind=want.kind), dtype), first, second)
        if way == "select" or not shape:
            return self.call(aten.select.int, self.source(Want([2, *shape], kind=want.kind), dtype), 0, 1)
        dim, step = self.rng.randrange(len(shape)), self.rng.choice([1, 2])
        shape[dim] = 1 if way == "expand" else shape[dim] * step + 1
        whole = self.source(Want(shape, kind=want.kind), dtype)
        if way == "expand":
            return self.call(aten.expand.default, whole, list(want.shape))
        return self.call(aten.slice.Tensor, whole, dim, 1, shape[dim], step)

    def operand(self, want: Want) -> Value:
        dtype = want.dtype or (draw_dtype(self.rng) if self.values and self.chance(0.13) else self.dtype)
        if want.below is not None or want.kind == "sorted" or self.chance(self.aim.weights):
            return self.source(want, dtype)
        if self.chance(0.03 if self.aim.is_one_call else 0.2):
            fitting = [each for each in self.tensors() if each.result.dtype == dtype]
            if fitting := [each for each in fitting if list(each.result.shape) == list(want.shape)]:
                return self.rng.choice(fitting)
        if not want.kind and not want.is_data and self.chance(self.aim.fills):
            number = self.rng.choice([0, 1, self.scalar()])
            return self.call(aten.full.default, list(want.shape), number, dtype=dtype)
        return self.view(want, dtype) if self.chance(self.aim.views) else self.source(want, dtype)

    def finished(self, outputs: Sequence[Value], control: str = "") -> Program:
        program = Program(self.values, list(outputs), control).pruned()
        if not outputs or not program.calls():
            raise Invalid
        # Tracing takes its fake mode from an input.
        if not program.inputs():
            program.values.insert(0, evaluate(Value(tensor=torch.zeros(1))))
        return program
