"""Makes programs of what a pass says that it matches: Inductor's pattern trees, and the functions behind them."""

from __future__ import annotations

import inspect
import operator
import re
from typing import Any

import torch
from torch._inductor import pattern_matcher as patterns

from ..graphs import program_of
from ..program import Value, mapped
from ..recording import record
from ..spelling import MODULE_OPERATORS, OPERATORS
from .calls import OMITTED, draw_call, overloads_of, params_of
from .draft import Draft, Invalid, Want
from .tensors import FLOATS

FREE = object()
ATEN_NAMES = {"to": "_to_copy", "type": "_to_copy", "swapaxes": "transpose"}
SPLITS = ("split", "split_with_sizes", "unbind", "chunk")


def aten_overloads(function: Any) -> list[Any]:
    """Of an operator, a function of torch's, a method's name or a module's class."""
    if isinstance(function, torch._ops.OpOverload):
        return [function] if function in overloads_of(function.overloadpacket) else []
    if isinstance(function, torch._ops.OpOverloadPacket):
        return overloads_of(function)
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    name = next((op for op, each in OPERATORS.items() if each is function), MODULE_OPERATORS.get(name, name))
    names = ["split", "split_with_sizes"] if name == "split" else [ATEN_NAMES.get(name, name)]
    packets = [getattr(torch.ops.aten, each, None) for each in names if each.isidentifier() and each[:2] != "__"]
    return [op for packet in packets if isinstance(packet, torch._ops.OpOverloadPacket) for op in overloads_of(packet)]


def spelling_of(pattern: Any, function: Any) -> str:
    if pattern.op != "call_function":
        return "method" if pattern.op == "call_method" else "module"
    if getattr(function, "__module__", "") == "torch.nn.functional":
        return "functional"
    return (
        "operator" if function in OPERATORS.values() else "keywords" if getattr(pattern, "kwargs", None) else "function"
    )


def some_of(draft: Draft, parts: list[Value]) -> list[Value]:
    """All of them in order, or nearly so."""
    way = draft.rng.choice(["all", "all", "all", "run", "shuffled", "mixed"])
    if way == "run":
        start = draft.rng.randrange(len(parts))
        return parts[start : draft.rng.randint(start + 1, len(parts))]
    if way == "shuffled":
        return draft.rng.sample(parts, len(parts))
    if way == "mixed":
        other = draft.rng.choice([draft.operand(Want(list(parts[0].result.shape))), draft.rng.choice(parts)])
        place = draft.rng.randint(0, len(parts))
        return [*parts[:place], other, *parts[place:]]
    return parts


def pieces_of(draft: Draft, whole: Value, name: str) -> list[Value]:
    """Each index of one dim, by `select` or `slice`."""
    if not whole.result.dim() or not whole.result.numel():
        raise Invalid
    dim = draft.rng.randrange(whole.result.dim())
    indices = range(min(whole.result.shape[dim], 8))
    if name == "select":
        return [draft.call(torch.ops.aten.select.int, whole, dim, index) for index in indices]
    return [draft.call(torch.ops.aten.slice.Tensor, whole, dim, index, index + 1) for index in indices]


class Planter:
    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.named: dict[str, Any] = {}
        self.made: dict[int, Any] = {}

    def plant(self, pattern: Any) -> Any:
        if isinstance(pattern, (list, tuple)):
            parts = [self.plant(part) for part in pattern]
            return FREE if any(part is FREE for part in parts) else parts
        if isinstance(pattern, (patterns.KeywordArg, patterns.ExclusiveKeywordArg)):
            return self.named.get(pattern.name, FREE)
        if isinstance(pattern, patterns.ListOf):
            return self.plant_list(pattern.pattern)
        if isinstance(pattern, patterns.RepeatedExpr):
            return self.plant_list(pattern.inner_pattern)[-1]
        if isinstance(pattern, patterns.MultiOutputPattern):
            first, *rest = (self.plant(output) for output in pattern.outputs if output is not None)
            self.draft.planted += [each for each in rest if isinstance(each, Value) and torch.is_tensor(each.result)]
            return first
        if hasattr(pattern, "fns"):
            if id(pattern) not in self.made:
                self.made[id(pattern)] = self.plant_call(pattern)
            return self.made[id(pattern)]
        return FREE if isinstance(pattern, patterns.PatternExpr) else pattern

    def plant_list(self, element: Any) -> Any:
        """Elements that lead back to one split each take another part of it."""
        if not hasattr(element, "fns"):
            return FREE
        chain = [element]
        while (
            chain[-1].fns[0] is not operator.getitem
            and getattr(chain[-1], "args", None)
            and hasattr(chain[-1].args[0], "fns")
        ):
            chain.append(chain[-1].args[0])
        if chain[-1].fns[0] is not operator.getitem:
            first = Planter(self.draft).plant(element)
            if first.name in ("select", "slice") and self.draft.chance(0.8):
                return some_of(self.draft, pieces_of(self.draft, first.args[0], first.name))
            return [first, *(Planter(self.draft).plant(element) for _ in range(self.draft.rng.choice([1, 1, 2])))]
        elements: list[Value] = []
        for part in some_of(self.draft, self.draft.parts_of(self.several(chain[-1].args[0]))):
            for link in reversed(chain[:-1]):
                earlier = elements[-1] if elements and link is element else None
                part = (
                    self.draft.call(earlier.target, part, *earlier.args[1:], **earlier.kwargs)
                    if earlier
                    else self.plant_call(link, part)
                )
            elements.append(part)
        return elements

    def several(self, pattern: Any) -> Value:
        made = self.plant(pattern)
        made = draw_call(self.draft, aten_overloads(self.draft.rng.choice(SPLITS))) if made is FREE else made
        if not self.draft.parts_of(made):
            raise Invalid
        return made

    def plant_call(self, pattern: Any, first: Value | None = None) -> Value:
        draft, function = self.draft, self.draft.rng.choice(pattern.fns)
        wanted, keywords = getattr(pattern, "args", None), getattr(pattern, "kwargs", {})
        if function is operator.getitem and wanted:
            parts = draft.parts_of(self.several(wanted[0]))
            return parts[wanted[1]] if isinstance(wanted[1], int) else draft.rng.choice(parts)
        args = [
            first or self.plant(each) if place == 0 else self.plant(each) for place, each in enumerate(wanted or ())
        ]
        kwargs = {name: self.plant(each) for name, each in keywords.items()}
        ops = [op for op in aten_overloads(function) if takes(op, args, kwargs)]
        if not ops:
            raise Invalid
        op = draft.rng.choice(ops)
        names = [param.name for param, _, _ in params_of(op)]
        given = {name: each for name, each in [*zip(names, args), *kwargs.items()] if each is not FREE}
        # A pattern matches only calls that have just its arguments.
        others = params_of(op)[len(args) :] if wanted is not None and draft.chance(0.85) else []
        given |= {
            param.name: OMITTED for param, _, _ in others if param.has_default_value() and param.name not in kwargs
        }
        draft.read_params = {name for name, each in keywords.items() if isinstance(each, patterns.KeywordArg)}
        value = draw_call(draft, [op], given, tries=4)
        drawn = {**dict(zip(names, value.args)), **value.kwargs}
        for name, each in [*zip(names, wanted or ()), *keywords.items()]:
            if isinstance(each, patterns.KeywordArg) and name in drawn and (name != "dim" or draft.chance(0.7)):
                self.named.setdefault(each.name, drawn[name])
        if draft.aim.spellings and draft.chance(0.9):
            value.spelling = spelling_of(pattern, function)
        return value


def takes(op: Any, args: list[Any], kwargs: dict[str, Any]) -> bool:
    kinds = {param.name: kind for param, kind, _ in params_of(op)}
    is_fitting = all("Tensor" in kind for kind, each in zip(kinds.values(), args) if isinstance(each, Value))
    return is_fitting and len(args) <= len(kinds) and set(kwargs) <= set(kinds)


def plant_pattern(draft: Draft, pattern: Any) -> Value:
    if draft.chance(0.3):
        draft.only_size = draft.rng.choice([2, 3, 4])
    try:
        made = Planter(draft).plant(pattern)
    except (IndexError, TypeError) as error:
        raise Invalid from error
    if not isinstance(made, Value):
        raise Invalid
    return made


def example_operand(draft: Draft, name: str, shape: list[int], is_first: bool) -> Value:
    if "mask" not in name and draft.chance(0.9):
        shape = shape[-1:] if re.fullmatch(r"b\d|bias|gain|shift", name) and draft.chance(0.9) else shape
        return draft.source(Want(shape, kind="normal", is_data=is_first or name in ("key", "value")), draft.dtype)
    kept = shape[draft.rng.choice([0, 0, 0, 1, 2, 3]) :]
    dtype = torch.bool if "mask" in name and draft.chance(0.4) else draft.dtype
    return draft.source(Want([1 if draft.chance(0.2) else size for size in kept]), dtype)


def example_number(draft: Draft, name: str, usual: Any) -> Any:
    if "dropout" in name:
        return 0.0
    if name == "eps":
        return draft.rng.choice([1e-5, 1e-6, 0.1])
    return draft.rng.choice([0.5, 2.0, 3.0, -2.0]) if isinstance(usual, float) else usual


def plant_example(draft: Draft, function: Any, scalars: dict[str, Any]) -> Value:
    """Runs the function on operands of one size, and keeps its calls."""
    draft.dtype = draft.dtype if draft.chance(0.3) else draft.rng.choice(FLOATS)
    names = list(inspect.signature(function).parameters)
    shape = [draft.rng.choice([2, 3, 4])] * draft.rng.choice(
        [4] * 5 + [3] if "query" in names else [1, 2, 2, 2, 3, 3, 4]
    )
    scales = {name: 1.0 for name in names if "scale" in name and draft.chance(0.9)}
    numbers = {name: example_number(draft, name, usual) for name, usual in {**scales, **scalars}.items()}
    operands = {name: example_operand(draft, name, shape, name == names[0]) for name in names if name not in numbers}

    def call(*tensors: Any) -> Any:
        given = {**numbers, **dict(zip(operands, tensors))}
        return function(*(given[name] for name in names))

    tensors = [value.tensor for value in operands.values()]
    try:
        program = program_of(record(call, tensors, kept=None), tensors)
    except Exception as error:
        raise Invalid from error
    places = {value.tensor.data_ptr(): value for value in operands.values()}
    known = {value: places[value.tensor.data_ptr()] for value in program.inputs()}
    for value in program.values:
        if value not in known:
            value.args, value.kwargs = mapped([value.args, value.kwargs], known.__getitem__)
            value.spelling = draft.spelling_for(value.target)
            known[value] = draft.add(value)
    draft.planted += [known[each] for each in program.outputs[1:]]
    return known[program.outputs[0]]
