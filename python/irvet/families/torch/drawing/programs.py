"""Draws a program for a pass: what the pass looks for, in the surroundings that its conditions must allow for."""

from __future__ import annotations

import bisect
import contextlib
import dataclasses
import functools
import itertools
import random
import re
from collections.abc import Callable
from typing import Any

import torch

from ....targets.adapter import Untranslatable
from ..graphs import program_of
from ..program import Program, Value, mapped
from ..recording import record
from .calls import TAKES_A_SCALAR, draw_call, draw_call_on
from .draft import Aim, Draft, Invalid, Want
from .planting import SPLITS, aten_overloads, plant_example, plant_pattern, some_of
from .preconditions import may_write
from .tensors import FLOATS, draw_dtype

aten = torch.ops.aten
POINTWISE = "add add sub mul mul div neg abs relu tanh sigmoid exp clamp _to_copy clone"
VIEWS = "view view permute transpose slice select unsqueeze squeeze expand unfold diagonal as_strided"
OTHERS = """
    mm addmm matmul linear bmm cat stack split unbind sum mean amax softmax log_softmax cumsum where pow sqrt rsqrt
    reciprocal floor_divide remainder eq lt maximum gelu silu layer_norm batch_norm conv2d avg_pool2d max_pool2d gather
    index_put index_select scatter slice_scatter select_scatter masked_fill constant_pad_nd flip repeat full arange
    full_like var argmax tril
"""
WRITES = "add_ add_ mul_ copy_ copy_ zero_ fill_ relu_ index_put_ masked_fill_"
NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "pow": 1}
TRIES = 40
TRIES_OF_A_WAY = 8
# All their results but the first are kept for the backward call, in any form that suits that.
KEEPS_STATE = re.compile("_forward|flash|batch_norm|rms_norm|embedding_bag|_interface")


def is_written_by_users(op: Any) -> bool:
    """Python gives a number to the overload for tensors, where that takes one."""
    return not (TAKES_A_SCALAR.fullmatch(op.overloadpacket.__name__) and op._overloadname.startswith("Scalar"))


@functools.cache
def ops_named(names: str) -> list[list[Any]]:
    return [[op for op in aten_overloads(name) if is_written_by_users(op)] for name in names.split()]


def by_packet(ops: list[Any]) -> list[list[Any]]:
    packets: dict[Any, list[Any]] = {}
    for op in ops:
        packets.setdefault(op.overloadpacket, []).append(op)
    return list(packets.values())


def last_tensor(draft: Draft, value: Value) -> Value:
    if not (parts := draft.parts_of(value)):
        raise Invalid
    return parts[0] if draft.chance(0.7) else draft.rng.choice(parts)


def chain(draft: Draft, choices: list[list[Any]], length: int, start: Value | None = None) -> Value:
    """Each call reads the one before it, or sometimes an earlier one."""
    last = start or last_tensor(draft, draw_call(draft, draft.rng.choice(choices)))
    wanted = length - (start is None)
    for _ in range(3 * wanted):
        operand = last if draft.chance(0.85) else draft.rng.choice(draft.tensors())
        with contextlib.suppress(Invalid):
            last = last_tensor(draft, draw_call_on(draft, draft.rng.choice(choices), operand))
            if (wanted := wanted - 1) == 0:
                break
    return last


def as_named(draft: Draft) -> Value:
    """The operators in a pass's name, in turn. Few names have all that a pass looks for."""
    first, *rest = draft.aim.named
    last = chain(draft, [first], 1)
    for ops in rest:
        last = chain(draft, [ops], 1, last)
    goes_on = draft.aim.ops and draft.chance(0.1 if rest or draft.aim.twins > 0.5 else 0.7)
    return chain(draft, by_packet(draft.aim.ops), draft.rng.choice([1, 1, 2]), last) if goes_on else last


def split_and_join(draft: Draft) -> Value:
    """The parts of one tensor, put together again in the same way or in another."""
    split = draw_call(draft, aten_overloads(draft.rng.choice(SPLITS[:3])))
    if not (parts := draft.parts_of(split)):
        raise Invalid
    parts = some_of(draft, parts)
    if draft.chance(0.3):
        first = draw_call(
            draft, draft.rng.choice(by_packet(draft.aim.ops) + ops_named("view squeeze")), {"self": parts[0]}
        )
        parts = [first, *(draft.call(first.target, part, *first.args[1:], **first.kwargs) for part in parts[1:])]
    dim = {"dim": split.args[-1]} if len(split.args) > 2 - (split.name == "unbind") and draft.chance(0.6) else {}
    return draw_call(draft, aten_overloads(draft.rng.choice(["cat", "stack"])), {"tensors": parts, **dim})


def through_a_view(draft: Draft) -> Value:
    """A tensor, after a write to a part of it."""
    draft.rank = max(draft.rank, 1)
    base = chain(draft, ops_named(POINTWISE), 1)
    view = chain(draft, ops_named(VIEWS), draft.rng.choice([1, 1, 2]), base)
    draw_call(draft, draft.rng.choice(ops_named(WRITES)), {"self": view})
    return base


def doing_nothing(draft: Draft, names: set[str]) -> Value:
    """A call with its neutral element, which simplifiers drop."""
    draft.aim, aim = dataclasses.replace(draft.aim, fills=0, views=0.5), draft.aim
    operand = draft.operand(Want([draft.size() for _ in range(draft.rank)], is_data=True))
    draft.aim, name = aim, draft.rng.choice(sorted(names & set(NEUTRAL)))
    neutral: Any = draft.rng.choice([int, float])(NEUTRAL[name])
    if draft.chance(0.4):
        shape = list(operand.result.shape) if draft.chance(0.7) else [1] * draft.rng.randint(0, 3)
        dtype = draw_dtype(draft.rng) if draft.chance(0.2) else operand.result.dtype
        neutral = draft.call(aten.full.default, shape, neutral, dtype=dtype)
    overload = "Tensor" if name != "pow" else "Tensor_Tensor" if isinstance(neutral, Value) else "Tensor_Scalar"
    return draft.call(getattr(getattr(aten, name), overload), operand, neutral)


def core_of(draft: Draft, ops: int, lot: float) -> Value:
    """The lot chooses the way."""
    aim, rng = draft.aim, draft.rng
    anything = ops_named(f"{POINTWISE} {VIEWS} {OTHERS}")
    names = {op.overloadpacket.__name__ for op in aim.ops}
    is_planted = bool(aim.patterns or aim.examples)
    length = ops or rng.choice([1, 2, 2, 3, 3, 4])
    ways: list[tuple[float, Callable[[], Value]]] = [
        (8 * bool(aim.patterns), lambda: plant_pattern(draft, rng.choice(aim.patterns))),
        (16 * bool(aim.examples), lambda: plant_example(draft, *rng.choice(aim.examples))),
        ((1 if is_planted else 5) * bool(aim.idioms), lambda: plant_example(draft, *rng.choice(aim.idioms))),
        ((1.5 if is_planted else 8) * bool(aim.ops), lambda: chain(draft, by_packet(aim.ops), length)),
        ((1 if is_planted else 8) * bool(aim.named), lambda: as_named(draft)),
        (
            2 * bool(aim.ops and not is_planted),
            lambda: chain(draft, by_packet(aim.ops) * 2 + ops_named(POINTWISE), length + 1),
        ),
        (3 * bool(names & set(SPLITS) and names & {"cat", "stack"}), lambda: split_and_join(draft)),
        (
            8 * any(op._schema.is_mutable for op in aim.ops if not aim.spellings) * aim.writes,
            lambda: through_a_view(draft),
        ),
        (min(len(names & set(NEUTRAL)), 4) * (0.1 if is_planted else 1), lambda: doing_nothing(draft, names)),
        (0.3 if is_planted else 1, lambda: chain(draft, anything, ops or rng.randint(1, 5))),
    ]
    bounds = list(itertools.accumulate(weight for weight, _ in ways))
    return last_tensor(draft, ways[bisect.bisect(bounds, lot * bounds[-1])][1]())


def add_twin(draft: Draft, original: Value) -> Value:
    """The calls that lead to a value, once more, with some of their operands or one number changed."""
    cone = Program(draft.values, [original]).pruned().values
    shares = draft.rng.choice([0, 0.5, 1])
    dtype = draw_dtype(draft.rng) if draft.chance(0.25) else None
    twins: dict[Value, Value] = {}

    def retyped(number: Any) -> Any:
        return int(number) if isinstance(number, float) and number.is_integer() else float(number)

    for value in cone:
        if value.target is None and (draft.chance(shares) or (not value.tensor.is_floating_point() and not dtype)):
            twins[value] = value
        elif value.target is None:
            tensor = draft.elements(Want(list(value.tensor.shape)), dtype or value.tensor.dtype)
            twins[value] = draft.add(Value(tensor=tensor, is_weight=value.is_weight))
        else:
            args, kwargs = mapped([value.args, value.kwargs], twins.__getitem__)
            if (
                len(args) == 2
                and isinstance(args[1], (int, float))
                and "dim" not in str(getattr(value.target, "_schema", "dim"))
            ):
                args[1] = draft.rng.choice([args[1], retyped(args[1]), draft.scalar()])
            twins[value] = draft.add(Value(value.target, args, kwargs, spelling=value.spelling))
    return twins[original]


def add_write(draft: Draft, result: Value) -> None:
    """To an input, a view of one, or something that was computed."""
    inputs = [value for value in draft.values if value.target is None and not value.is_weight]
    written = draft.rng.choice(inputs if inputs and draft.chance(0.7) else draft.tensors())
    if (
        written is not result
        and written.result.shape == result.result.shape
        and may_write(written)
        and draft.chance(0.5)
    ):
        draft.call(aten.copy_.default, written, result)
        return
    if draft.chance(0.3):
        written = draw_call(draft, draft.rng.choice(ops_named(VIEWS)), {"self": written})
    draw_call(draft, draft.rng.choice(ops_named(WRITES)), {"self": written})


def surround(draft: Draft, outputs: list[Value]) -> None:
    """Adds one thing that a rewrite must reckon with."""
    ways = {
        "reader": 4,
        "view": 2,
        "strides": 1.5,
        "twin": 2.5,
        "result": 1.5,
        "late reader": 1.5,
        "write": 3 * draft.aim.writes,
    }
    way = draft.rng.choices(list(ways), list(ways.values()))[0]
    count = len(draft.values)
    try:
        if way == "twin":
            outputs += [add_twin(draft, outputs[0]) for _ in range(draft.rng.choice([1, 1, 2]))]
        elif way == "result":
            outputs.append(draft.rng.choice([value for value in draft.tensors() if value.target is not None]))
        elif way == "late reader":
            outputs.append(chain(draft, ops_named(POINTWISE), 1, draft.rng.choice(draft.tensors())))
        elif way == "write":
            add_write(draft, outputs[0])
        else:
            names = {"reader": POINTWISE, "view": VIEWS, "strides": "as_strided"}[way]
            outputs[0] = chain(draft, ops_named(names), 1, outputs[0])
    except (Invalid, IndexError):
        del draft.values[count:]


def with_tracing(draft: Draft, outputs: list[Value]) -> Program:
    program = draft.finished(outputs)
    if len(outputs) > 1 and draft.chance(draft.aim.dead_code):
        program.outputs.pop()
    # Dynamo would write a symbolic size or a block in a way that irvet does not. Tracing takes long for each call.
    if draft.aim.spellings or not draft.chance(draft.aim.traces * min(1, 3 / len(program.calls())) ** 2):
        return program
    if draft.chance(0.7):
        sizes = [size for tensor in program.examples() for size in tensor.shape if size > 1]
        size = draft.rng.choice(sizes or [0])
        for value in program.inputs():
            value.symbolic = [dim for dim, each in enumerate(value.tensor.shape) if each == size > 1]
    elif not any(map(Value.writes, program.values)):
        program.control = draft.rng.choice(["cond", "while_loop"])
    return program


def forward_of(op: Any) -> list[Any]:
    name = re.sub(r"_dense_backward|_backward(_data)?", "", op.overloadpacket.__name__)
    name = {"threshold": "relu", "native_dropout": "", "_prelu_kernel": "prelu"}.get(name, name)
    return aten_overloads(name) or aten_overloads(name + "_forward") if name else []


def is_backward(op: Any) -> bool:
    return "backward" in op.overloadpacket.__name__


def backward_call(draft: Draft, ops: list[Any]) -> Program:
    """Eager does not check that the operands of such a call belong together, so they come from autograd."""
    if not (forward := forward_of(ops[0])):
        raise Untranslatable("irvet knows no call whose gradient it is")
    draft.dtype, draft.kind = draft.rng.choice(FLOATS), draft.rng.choice(["normal", "small"])
    program = draft.finished([last_tensor(draft, draw_call(draft, forward))])
    seed = draft.elements(Want(list(program.outputs[0].result.shape), kind="normal"), program.outputs[0].result.dtype)

    def gradients(*inputs: Any) -> Any:
        leaves = [tensor.requires_grad_() for tensor in inputs[:3] if tensor.is_floating_point()]
        with torch.enable_grad():
            return torch.autograd.grad(program(*inputs)[0], leaves, seed, allow_unused=True)

    try:
        whole = program_of(record(gradients, program.examples()), program.examples())
    except Exception as error:
        raise Invalid from error
    draft.values = []
    for value in whole.calls():
        if value.target in ops:
            args, kwargs = mapped(
                [value.args, value.kwargs], lambda each: draft.add(Value(tensor=each.result.contiguous()))
            )
            return draft.finished(draft.parts_of(draft.call(value.target, *args, **kwargs)))
    raise Invalid


def one_attempt(draft: Draft, ops: int, lot: float) -> Program:
    aim = draft.aim
    if aim.is_one_call:
        if is_backward(aim.ops[0]):
            return backward_call(draft, aim.ops)
        call = draw_call(draft, aim.ops, tries=3)
        return draft.finished(draft.parts_of(call)[: 1 if KEEPS_STATE.search(call.name) else None])
    outputs = [core_of(draft, ops, lot)]
    outputs += [value for value in draft.planted if value in draft.values]
    if draft.chance(aim.twins):
        outputs += [add_twin(draft, outputs[0]) for _ in range(draft.rng.choice([1, 1, 2]))]
    for _ in range(draft.rng.choice([0, 1, 1, 1, 2, 2, 3])):
        surround(draft, outputs)
    return with_tracing(draft, outputs)


def drawn(aim: Aim, rng: random.Random, ops: int) -> tuple[Program, Draft]:
    for attempt in range(TRIES):
        # Were the way drawn anew each time, the easiest would win.
        if attempt % TRIES_OF_A_WAY == 0:
            lot = rng.random()
        with contextlib.suppress(Invalid):
            return one_attempt(draft := Draft(rng, aim), ops, lot), draft
    raise Untranslatable("irvet drew no call of it that eager accepts")


def draw_program(aim: Aim, rng: random.Random, ops: int) -> Program:
    return drawn(aim, rng, ops)[0]
