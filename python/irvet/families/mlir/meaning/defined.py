"""The operations that a user defines with `--ops-file`, each by a function of its name."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from ..attributes import constant
from ..syntax import Op, Type, Value, parse, parts_of

OF_EVERY_FUNCTION = ("sym_name", "sym_visibility", "function_type", "arg_attrs")


def may_be(stated: Type, other: Type) -> bool:
    if stated.element != other.element or stated.shape is None or other.shape is None:
        return stated == other
    return len(stated.shape) == len(other.shape) and all(a is None or a == b for a, b in zip(stated.shape, other.shape))


class Definition:
    def __init__(self, function: Op) -> None:
        self.function = function
        self.name = function.attrs["sym_name"].strip('"').partition(":")[0]
        # It is for the uses that have just these attributes, beside those that are parameters.
        self.attrs = {name: text for name, text in function.attrs.items() if name not in OF_EVERY_FUNCTION}
        marks = parts_of(function.attrs.get("arg_attrs", "[]")[1:-1])
        found = [re.search(r'irvet\.attribute = "(.*?)"', mark) for mark in marks]
        params = function.block().params
        self.attributes = {param: each[1] for param, each in zip(params, found) if each}
        self.operands = [param for param in params if param not in self.attributes]
        self.results = function.block().ops[-1].operands

    def is_for(self, op: Op) -> bool:
        def fit(stated: Sequence[Value], used: Sequence[Value]) -> bool:
            return len(stated) == len(used) and all(may_be(a.type, b.type) for a, b in zip(stated, used))

        others = {name: text for name, text in op.attrs.items() if name not in self.attributes.values()}
        has_attrs = others == self.attrs and set(self.attributes.values()) <= set(op.attrs)
        elements = [[value.type.element for value in side] for side in (self.results, op.results)]
        return has_attrs and not op.regions and fit(self.operands, op.operands) and elements[0] == elements[1]

    def arguments(self, op: Op, operands: Sequence[Any]) -> list[Any]:
        given = iter(operands)
        params = self.function.block().params
        return [
            constant(op.attrs[self.attributes[each]]) if each in self.attributes else next(given) for each in params
        ]


class Definitions:
    def __init__(self) -> None:
        # In the generic form.
        self.texts: list[str] = []
        self.by_name: dict[str, list[Definition]] = {}

    def add(self, text: str) -> None:
        """Raises ValueError, or Unreadable, if it is not such a file."""
        functions = [op for op in parse(text) if "function_type" in op.attrs and op.regions and op.regions[0]]
        for definition in map(Definition, functions):
            if "." not in definition.name:
                raise ValueError(f'@{definition.name} is not named as an operation is, such as @"mine.relu"')
            self.by_name.setdefault(definition.name, []).append(definition)
        if not functions:
            raise ValueError("it has no function")
        self.texts.append(text)

    def call_for(self, op: Op) -> Definition | None:
        if op.name not in self.by_name:
            return None
        return next((each for each in self.by_name[op.name] if each.is_for(op)), None)

    def dialects(self) -> set[str]:
        return {name.partition(".")[0] for name in self.by_name}


# A worker serves one command, so it has one set.
DEFINED = Definitions()
