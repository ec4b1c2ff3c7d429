"""The programs that are one step smaller than a program."""

from __future__ import annotations

import contextlib
import functools
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from ..marks import marks_of
from ..program import Program, Value, values_in
from .calls import params_of
from .draft import Aim, Draft, Invalid
from .edits import Edit, replay, resized, with_dtype, with_size
from .preconditions import is_unchecked

# So many of each kind are offered at once for a large program. The next round offers more.
MOST_OF_A_KIND = 24


def keep(value: Value, twin: Value) -> None:
    return None


def measure(program: Program) -> tuple[float, ...]:
    tensors = [value.tensor for value in program.values if value.target is None]
    calls = [value for value in program.calls() if hasattr(value.target, "_schema")]
    marks = sum(len(marks_of(value, program)) for value in calls) + sum(bool(value.spelling) for value in calls)
    listed = sum(len(value.operands()) + len(value.args) + len(value.kwargs) for value in calls)
    digits = sum(len(str(tensor.flatten()[:64].tolist())) for tensor in tensors)
    sizes = sum(tensor.numel() + tensor.dim() + tensor.shape.count(0) * 99 for tensor in tensors)
    return (
        len(calls),
        len(program.outputs),
        marks + sum(value.is_weight for value in program.values),
        listed,
        sizes,
        digits,
    )


def spaced(items: Sequence[Any]) -> Sequence[Any]:
    return items[:: 1 + len(items) // MOST_OF_A_KIND]


class Shrinker:
    def __init__(self, program: Program) -> None:
        self.program = program
        self.calls = [value for value in program.calls() if hasattr(value.target, "_schema")]
        self.sources = [value for value in program.values if value.target is None]
        self.draft = Draft(random.Random(0), Aim())

    def edited(self, edit: Edit, outputs: Sequence[Value] | None = None, control: str | None = None) -> Program:
        self.draft.values = []
        results = replay(self.draft, self.program, edit, outputs)
        return self.draft.finished(results, self.program.control if control is None else control)

    def as_inputs(self, chosen: Sequence[Value], keeps_writes: bool = True) -> Edit:
        def edit(value: Value, twin: Value) -> Value | None:
            if value.writes() and not keeps_writes and value not in self.program.outputs:
                return twin.operands()[0]
            if value not in chosen or not isinstance(value.result, torch.Tensor):
                return None
            return self.draft.add(Value(tensor=value.result.resolve_conj().contiguous().clone()))

        return edit

    def bypassing(self, chosen: Value, place: int) -> Edit:
        return lambda value, twin: twin.operands()[place] if value is chosen else None

    def changing(self, chosen: Value, **fields: Any) -> Edit:
        def edit(value: Value, twin: Value) -> None:
            for name, change in fields.items() if value is chosen else ():
                setattr(twin, name, change(getattr(twin, name)) if callable(change) else change)

        return edit

    def structure(self) -> Iterator[Any]:
        program, computed = self.program, [each for each in self.program.calls() if hasattr(each.result, "dtype")]
        if program.control or program.is_symbolic():
            yield lambda value, twin: setattr(twin, "symbolic", ()), None, ""
        for value in spaced(computed):
            yield self.as_inputs(value.operands(), keeps_writes=False), [value]
        for value in spaced(computed):
            yield self.as_inputs([], keeps_writes=False), [value]
        for output in program.outputs if len(program.outputs) > 1 else ():
            yield keep, [each for each in program.outputs if each is not output] or [output]
        for value in spaced(computed):
            yield self.as_inputs([value]), None
            yield keep, [value if each is program.outputs[0] else each for each in program.outputs]
        for value in spaced(self.calls):
            for place in range(min(2, len(value.operands()))):
                yield self.bypassing(value, place), None

    def arguments(self, value: Value) -> Iterator[Edit]:
        yield self.changing(value, spelling="")
        for name in value.kwargs:
            yield self.changing(
                value, kwargs=lambda kwargs, name=name: {key: kwargs[key] for key in kwargs if key != name}
            )
        yield self.changing(value, args=lambda args: args[:-1])
        for place, ((param, _, may_be_none), given) in enumerate(zip(params_of(value.target), value.args)):
            for other in [*([param.default_value] if param.has_default_value() else []), *([None] * may_be_none)]:
                yield self.changing(value, args=functools.partial(replacing, place, lambda _, other=other: other))
            for index in range(len(given)) if isinstance(given, list) and any(values_in(given)) else ():
                drop = functools.partial(lambda index, parts: parts[:index] + parts[index + 1 :], index)
                yield self.changing(value, args=functools.partial(replacing, place, drop))

    def details(self) -> Iterator[Edit]:
        dtypes = {value.result.dtype: None for value in self.program.values if hasattr(value.result, "dtype")}
        for dtype in dtypes:
            yield with_dtype(dtype, torch.float32)
            yield with_dtype(dtype, torch.int64)
        for value in spaced(self.calls):
            yield from self.arguments(value)
        for size in sorted({size for value in self.sources for size in value.tensor.shape}, reverse=True):
            yield from (with_size(size, smaller) for smaller in sorted({1, 2, size // 2, size - 1}) if smaller > 0)
        for value in spaced(self.sources):
            tensor = value.tensor
            yield with_dtype(tensor.dtype, torch.float32, value)
            yield self.changing(value, is_weight=False)
            for dim, size in enumerate(tensor.shape):
                halves = [tensor.narrow(dim, 0, size // 2), tensor.narrow(dim, size // 2, size - size // 2)]
                for part in [resized(tensor, dim, 1)] if size == 0 else [tensor.squeeze(dim)] if size == 1 else halves:
                    yield self.changing(value, tensor=part.contiguous().clone(), symbolic=())
            if tensor.is_floating_point():
                counted = torch.arange(1, tensor.numel() + 1).reshape(tensor.shape).to(tensor.dtype)
                for plainer in (counted, tensor.nan_to_num(1, 1, -1), tensor.round()):
                    yield self.changing(value, tensor=plainer)


def replacing(place: int, change: Any, args: Sequence[Any]) -> list[Any]:
    return [change(each) if index == place else each for index, each in enumerate(args)]


def shrinking_steps(program: Program, structure_only: bool) -> list[Callable[[], Program | None]]:
    shrinker, size = Shrinker(program), measure(program)
    edits = [] if structure_only and len(shrinker.calls) == 1 and not program.control else list(shrinker.structure())
    if not structure_only and not any(map(is_unchecked, program.values)):
        edits += [(edit,) for edit in shrinker.details()]

    def step(*edit: Any) -> Program | None:
        with contextlib.suppress(Invalid):
            candidate = shrinker.edited(*edit)
            is_plainer = (candidate.control, candidate.is_symbolic()) != (program.control, program.is_symbolic())
            if is_plainer or measure(candidate) < size:
                return candidate
        return None

    return [functools.partial(step, *edit) for edit in edits]
