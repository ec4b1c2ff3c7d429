"""A function that is being drawn."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ....targets.adapter import Untranslatable
from ..attributes import as_element, dense_text, is_float, number_text
from ..meaning.machine import Invalid, Machine, require
from ..program import Program, function_of
from ..syntax import Block, Op, Type, Value, printed
from .numbers import draw_array, draw_constant

MOST_ELEMENTS = 520
FAILURES = (Invalid, Untranslatable, ValueError, TypeError, LookupError, ArithmeticError, StopIteration)
Drawer = Callable[["Draft", Value, str], Value]


@dataclass
class Dialect:
    name: str
    constant: str
    # The element types of its tensors, the usual ones several times.
    elements: Sequence[str]
    sizes: Sequence[int] = (1, 1, 2, 2, 2, 3, 3, 4, 5)
    # By operation: what adds one that reads a value, and the kinds of element that it takes.
    drawers: dict[str, tuple[Drawer, str]] = field(default_factory=dict)
    # By operation: what adds the one that undoes it.
    inverses: dict[str, Callable[[Draft, Value, Op], Value]] = field(default_factory=dict)

    def draws(self, names: str, kinds: str = "fiub") -> Callable[[Callable[..., Value]], Callable[..., Value]]:
        def register(drawer: Callable[..., Value]) -> Callable[..., Value]:
            self.drawers.update(dict.fromkeys(names.split(), (drawer, kinds)))
            return drawer

        return register


def kind_of(element: str) -> str:
    return "f" if is_float(element) else "b" if element == "i1" else "u" if element[0] == "u" else "i"


def shape_of(value: Value) -> list[int]:
    return list(value.sample.shape)


def used_by(op: Op) -> Iterator[Value]:
    return (value for inner in op.walk() for value in inner.operands)


class Draft:
    def __init__(self, rng: random.Random, dialect: Dialect) -> None:
        self.rng, self.dialect = rng, dialect
        self.params: list[Value] = []
        self.ops: list[Op] = []
        self.machine = Machine()
        # With one size for all dims, a wrong dim gives wrong values and no error.
        self.only_size = rng.choice([2, 2, 3]) if rng.random() < 0.25 else None
        self.constants = rng.choice([0.1, 0.1, 0.4, 0.4, 0.4, 0.7, 1])
        self.is_in_a_body = False

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def size(self) -> int:
        return self.only_size or self.rng.choice(self.dialect.sizes)

    def sizes(self, count: int) -> list[int]:
        return [self.size() for _ in range(count)]

    def element(self, kinds: str = "fiub") -> str:
        return self.rng.choice([each for each in self.dialect.elements if kind_of(each) in kinds])

    def axis(self, value: Value) -> int:
        return self.rng.randrange(value.sample.ndim)

    def holding(self, value: Value, sample: Any) -> Value:
        value.sample = self.machine.known[value] = sample
        return value

    def param(self, shape: Sequence[int], element: str) -> Value:
        sample = draw_array(self.rng, shape, element, "positive")
        self.params.append(self.holding(Value(Type(element, tuple(shape))), sample))
        return self.params[-1]

    @np.errstate(all="ignore")
    def append(self, op: Op) -> Op:
        """Runs it, and gives each result the shape that it had."""
        if not self.is_in_a_body:
            for value, sample in zip(op.results, self.machine.results_of(op)):
                if value.type.element[0] not in "!t":
                    sample = as_element(sample, value.type.element)
                    require(
                        sample.size <= MOST_ELEMENTS and (sample.size or 0 in self.dialect.sizes) and sample.ndim < 7
                    )
                if value.type.shape is not None:
                    value.type = Type(value.type.element, sample.shape)
                self.holding(value, sample)
        self.ops.append(op)
        return op

    def add(self, name: str, operands: Sequence[Value], result: Any = None, /, *blocks: Block, **attrs: Any) -> Value:
        """The result is a type, an element type or a list of types, and else has the first operand's elements."""
        result = operands[0].type.element if result is None else result
        kinds = [Type(result, ())] if isinstance(result, str) else result if isinstance(result, list) else [result]
        name = name if "." in name else f"{self.dialect.name}.{name}"
        texts = {key: str(text) for key, text in attrs.items() if text is not None}
        return self.append(
            Op(name, list(operands), list(map(Value, kinds)), texts, [[each] for each in blocks])
        ).results[0]

    def constant(self, elements: Any, element: str) -> Value:
        array = as_element(np.array(elements), element)
        attrs = {"values" if self.dialect.name == "tosa" else "value": dense_text(array, element)}
        return self.add(self.dialect.constant, [], Type(element, array.shape), **attrs)

    def scalar(self, number: Any, element: str) -> Value:
        text = number_text(as_element(np.array(number), element), element)
        return self.add("arith.constant", [], Type(element), value=text if element == "i1" else f"{text} : {element}")

    def tensors(self) -> list[Value]:
        made = [value for op in self.ops if op.name != "tensor.empty" for value in op.results]
        return [value for value in self.params + made if value.type.shape is not None and value.sample is not None]

    def operand(self, shape: Sequence[int], element: str, constants: float | None = None) -> Value:
        if self.chance(self.constants if constants is None else constants):
            return self.constant(draw_constant(self.rng, shape, element), element)
        fitting = [value for value in self.tensors() if value.type == Type(element, tuple(shape))]
        return self.rng.choice(fitting) if fitting and self.chance(0.4) else self.param(shape, element)

    def like(self, value: Value, element: str | None = None) -> Value:
        return self.operand(shape_of(value), element or value.type.element)

    def block(
        self, kinds: Sequence[Type], end: str, fill: Callable[..., Sequence[Value]], samples: Any = None
    ) -> Block:
        """With samples for its parameters, its operations are run as they are added. Else their types must be given."""
        params = [Value(kind) for kind in kinds]
        for param, sample in zip(params, samples or ()):
            self.holding(param, sample)
        outer = self.ops, self.is_in_a_body
        self.ops, self.is_in_a_body = [], samples is None
        try:
            results = fill(*params)
            return Block(params, [*self.ops, Op(end, list(results))])
        finally:
            self.ops, self.is_in_a_body = outer

    def then(self, value: Value, names: Sequence[str], tries: int = 6) -> Value:
        """One of these operations on the value, or else the value itself."""
        fitting = [name for name in names if kind_of(value.type.element) in self.dialect.drawers[name][1]]
        for _ in range(tries if fitting else 0):
            name, counts = self.rng.choice(fitting), (len(self.params), len(self.ops))
            with contextlib.suppress(*FAILURES):
                return self.dialect.drawers[name][0](self, value, name)
            del self.params[counts[0] :], self.ops[counts[1] :]
        return value

    def maker_of(self, value: Value) -> Op | None:
        return next((op for op in self.ops if value in op.results), None)

    def pruned(self, outputs: Sequence[Value]) -> tuple[list[Value], list[Op]]:
        needed, kept = set(outputs), []
        for op in reversed(self.ops):
            if needed.intersection(op.results):
                needed.update(used_by(op))
                kept.append(op)
        return [param for param in self.params if param in needed], kept[::-1]

    def finished(self, outputs: Sequence[Value]) -> Program:
        params, ops = self.pruned(outputs)
        require(ops)
        function = function_of(params, ops, list(outputs))
        is_dynamic = any(None in (param.type.shape or ()) for param in params)
        sizes = [list(np.shape(param.sample)) for param in params] if is_dynamic else None
        return Program(printed([function]), sizes, parsed=[function])
