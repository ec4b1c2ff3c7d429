"""Rebuilds a program with a change. Mutating and shrinking are both made of these."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from typing import Any, Optional

import torch

from ..program import Program, Value, mapped
from .draft import Draft, Invalid

# Gets a value of the old program and its copy, which is not yet in the draft. Gives what takes its place, if not that.
Edit = Callable[[Value, Value], Optional[Value]]


def replay(draft: Draft, program: Program, edit: Edit, outputs: Sequence[Value] | None = None) -> list[Value]:
    """Gives the new outputs. A value that cannot be made is dropped, unless one of those needs it."""
    known: dict[Value, Value] = {}
    for value in program.values:
        try:
            twin = copy.copy(value)
            twin.args, twin.kwargs = mapped([value.args, value.kwargs], known.__getitem__)
            known[value] = edit(value, twin) or draft.add(twin)
        except (Invalid, KeyError):
            continue
    wanted = program.outputs if outputs is None else outputs
    if not all(output in known and isinstance(known[output].result, torch.Tensor) for output in wanted):
        raise Invalid
    return [known[output] for output in wanted]


def resized(tensor: Any, dim: int, size: int) -> Any:
    if not tensor.shape[dim]:
        return tensor.new_ones([size if place == dim else each for place, each in enumerate(tensor.shape)])
    return tensor.index_select(dim, torch.arange(size) % tensor.shape[dim])


def with_size(old: int, new: int) -> Edit:
    """Wherever a tensor or a list of sizes has it."""

    def edit(value: Value, twin: Value) -> None:
        if value.target is None:
            for dim, size in enumerate(value.tensor.shape):
                twin.tensor = resized(twin.tensor, dim, new) if size == old else twin.tensor
            twin.symbolic = [dim for dim in value.symbolic if twin.tensor.shape[dim] > 1]
        elif hasattr(value.target, "_schema"):
            names = [param.name for param in value.target._schema.arguments]
            twin.args = [
                mapped(each, lambda size: new if size == old else size, int)
                if name in ("size", "shape", "normalized_shape")
                else each
                for name, each in zip(names, twin.args)
            ]

    return edit


def cast(tensor: Any, dtype: Any) -> Any:
    real = tensor.real if tensor.is_complex() else tensor
    if real.is_floating_point() and not (dtype.is_floating_point or dtype.is_complex):
        real = real.nan_to_num(0, 0, 0).clamp(-100, 100).long()
    return real.to(dtype).clone()


def with_dtype(old: Any, new: Any, only: Value | None = None) -> Edit:
    def edit(value: Value, twin: Value) -> None:
        if only not in (None, value):
            return
        if value.target is None and value.tensor.dtype == old:
            twin.tensor = cast(value.tensor, new)
        twin.args, twin.kwargs = mapped(
            [twin.args, twin.kwargs], lambda each: new if each == old else each, torch.dtype
        )

    return edit
