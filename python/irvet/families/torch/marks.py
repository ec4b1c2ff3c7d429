"""What is unusual about a call. It tells two bugs on one operator apart, and how likely a model is to meet one."""

from __future__ import annotations

from collections.abc import Iterator

import torch

from ..own.outline import Step
from .program import Program, Value

USUAL_DTYPES = (torch.float32, torch.float16, torch.bfloat16, torch.int64, torch.int32, torch.bool, torch.uint8)
ODDITIES = ("an empty tensor", "a special value")
INDEX_NAMES = ("index", "indices", "mask", "condition", "target")


def operand_marks(name: str, operand: Value) -> Iterator[str]:
    tensor = operand.result
    if not isinstance(tensor, torch.Tensor):
        return
    if tensor.dtype != torch.float32 and not (name in INDEX_NAMES and not tensor.is_floating_point()):
        yield str(tensor.dtype).removeprefix("torch.")
    if not tensor.dim():
        yield "rank 0"
    if not tensor.numel():
        yield "an empty tensor"
    if operand.symbolic:
        yield "a symbolic dim"
    if operand.target is None and tensor.is_floating_point() and not operand.tensor.isfinite().all():
        yield "a special value"


def marks_of(value: Value, program: Program) -> set[str]:
    params = {param.name: param for param in value.target._schema.arguments}
    marks = {program.control} - {""}
    for name, given in [*zip(params, value.args), *value.kwargs.items()]:
        param = params[name]
        for operand in given if isinstance(given, (list, tuple)) else [given]:
            marks.update(operand_marks(name, operand) if isinstance(operand, Value) else ())
        if isinstance(given, (str, torch.dtype)):
            marks.add(f"{name}={str(given).removeprefix('torch.').replace(',', ' ')}")
        elif param.has_default_value() and given != param.default_value and name != "dim":
            marks.add(name)
    return marks - {"dtype=float32"}


def steps_of(program: Program) -> list[Step]:
    return [(value.name, marks_of(value, program)) for value in program.calls() if hasattr(value.target, "_schema")]


def oddities_of(program: Program) -> list[str]:
    steps = steps_of(program)
    needs = [oddity for oddity in ODDITIES if any(oddity in marks for _, marks in steps)]
    dtypes = {value.result.dtype for value in program.values if isinstance(value.result, torch.Tensor)}
    if not dtypes <= set(USUAL_DTYPES):
        needs.append("a rare dtype")
    return [*needs, "as_strided"] if any(name.startswith("as_strided") for name, _ in steps) else needs
