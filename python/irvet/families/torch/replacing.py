"""Passes that put something else in the place of each call of one operator."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from ...targets.adapter import PassSpec
from .drawing.calls import LEFT_ALONE, overloads_of
from .drawing.draft import Aim
from .forms import Form


def is_default(param: Any, argument: Any) -> bool:
    return bool(param.has_default_value() and repr(param.default_value) == repr(argument))


class Replacing(TorchFunctionMode):  # type: ignore[misc]
    def __init__(self, table: Mapping[Any, Any]) -> None:
        super().__init__()
        self.table, self.has_replaced = table, False

    def __torch_function__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = NotImplemented
        if op in self.table:
            # The dispatcher leaves out the defaults at the end.
            given, params = list(args), op._schema.arguments
            while given and is_default(params[len(given) - 1], given[-1]):
                given.pop()
            result = self.table[op](*given, **kwargs or {})
        self.has_replaced |= result is not NotImplemented
        return op(*args, **kwargs or {}) if result is NotImplemented else result


class Replaced:
    """A program that runs with the replacements."""

    def __init__(self, form: Form, table: Mapping[Any, Any], text: str) -> None:
        self.form, self.mode, self.text = form, Replacing(table), text

    def __call__(self, *inputs: Any) -> Any:
        with self.mode:
            return self.form(*inputs)

    def has_replaced(self) -> bool:
        self(*(tensor.clone() for tensor in self.form.examples))
        return self.mode.has_replaced


def by_operator(table: Mapping[Any, Any]) -> dict[str, dict[Any, Any]]:
    """Those of ATen's overloads that irvet can call, by the operator's name."""
    grouped: dict[str, dict[Any, Any]] = {}
    for op, entry in table.items():
        if isinstance(op, torch._ops.OpOverload) and op.namespace == "aten" and op in overloads_of(op.overloadpacket):
            grouped.setdefault(op.overloadpacket.__name__, {})[op] = entry
    return {name: dict(sorted(grouped[name].items(), key=lambda item: str(item[0]))) for name in sorted(grouped)}


def spec_for(name: str, ops: Mapping[Any, Any], summary: str) -> PassSpec:
    first = next(iter(ops))
    operator = first.overloadpacket.__name__
    is_random = torch.Tag.nondeterministic_seeded in first.tags and "attention" not in operator
    is_unset = "empty" in operator or operator.startswith("resize")
    is_for_a_gpu = operator.startswith(("cudnn", "miopen"))
    # There is more to get wrong in an operator with many overloads and parameters, and models use the core ones most.
    choices = sum(param.name not in LEFT_ALONE for op in ops for param in op._schema.arguments)
    cost = 4 / (1 + min(choices, 10)) / (2 if any(torch.Tag.core in op.tags for op in ops) else 1)
    return PassSpec(name, summary, in_group=not (is_random or is_unset or is_for_a_gpu), cost=cost)


def aim_at(ops: Mapping[Any, Any], views: float) -> Aim:
    return Aim(ops=list(ops), is_one_call=True, views=views, fills=0, traces=0)
