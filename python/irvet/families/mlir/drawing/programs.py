"""Draws a short chain of a few kinds of operation, since a rewrite looks at two or three that meet."""

from __future__ import annotations

import contextlib
import functools
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ....targets.adapter import Untranslatable
from ..attributes import as_element
from ..meaning.machine import Invalid, Machine, require
from ..program import Program
from ..syntax import Type, Value
from .defined import USERS
from .draft import FAILURES, Dialect, Draft, used_by
from .linalg import LINALG
from .stablehlo import STABLEHLO
from .tosa import TOSA

DIALECTS = {dialect.name: dialect for dialect in (STABLEHLO, TOSA, LINALG)}
ALL_DIALECTS = {**DIALECTS, USERS.name: USERS}
# Rewrites look for these far more often than for the rest.
USUAL = re.compile(
    "add|mul|sub|div|compare|select|convert|cast|slice|pad|reshape|transpose|broadcast_in|concat|reduc|dot|"
    "elementwise|contraction"
)
RARE = re.compile("real_|dynamic_(pad|reshape|broadcast)|bitcast|_precision|_two|select_and|^dot$")
DYNAMIC_SHARE = 0.1
TRIES = 20


@functools.cache
def weight_of(name: str) -> float:
    return 8 if name == "elementwise" else 1 if RARE.search(name) or not USUAL.search(name) else 3


@dataclass
class Aim:
    dialects: Sequence[str]
    # Of the operations that it is for, if that is known.
    favoured: re.Pattern[str] | None = None
    # Of those that it refuses.
    avoided: re.Pattern[str] | None = None

    def names_in(self, dialect: Dialect) -> list[str]:
        return [name for name in dialect.drawers if not (self.avoided and self.avoided.search(name))]

    def some_names(self, rng: random.Random, dialect: Dialect) -> list[str]:
        names = self.names_in(dialect)
        weights = [weight_of(name) for name in names]
        favoured = [name for name in names if self.favoured and self.favoured.search(name)]
        chosen = rng.choices(names, weights, k=rng.choice([1, 2, 2, 3, 3, 5]))
        return [rng.choice(favoured), *chosen[1:]] if favoured and rng.random() < 0.8 else chosen


def chain(draft: Draft, x: Value, names: list[str], length: int) -> Value:
    for place in range(length):
        x = draft.then(x, [names[place % len(names)]] if draft.chance(0.7) else names)
    return x


def undone(draft: Draft, x: Value, names: list[str]) -> Value:
    """Some operations between one and its inverse."""
    name = draft.rng.choice([each for each in names if each in draft.dialect.inverses] or list(draft.dialect.inverses))
    inner = draft.then(x, [name])
    maker = draft.maker_of(inner)
    if inner is x or maker is None:
        raise Invalid
    for _ in range(draft.rng.choice([0, 1, 1, 1, 2])):
        choices = list(draft.dialect.drawers) if draft.chance(0.6) else names
        tries = (draft.then(inner, choices) for _ in range(4))
        inner = next((each for each in tries if each.sample.shape == inner.sample.shape), inner)
    return draft.dialect.inverses[name](draft, inner, maker)


@np.errstate(all="ignore")
def with_dynamic_dims(draft: Draft, outputs: Sequence[Value]) -> None:
    """Makes one size of the inputs dynamic, and mostly each that follows from it. A type may also say less or more."""
    params, ops = draft.pruned(outputs)
    made = [value for op in ops if op.operands and not op.regions for value in op.results if value.type.shape]
    if made and draft.dialect is not LINALG and draft.chance(0.15):
        value = draft.rng.choice(made)
        value.type = Type(value.type.element, (None, *(value.type.shape or ())[1:]))
        return
    size = draft.rng.choice([size for param in params for size in param.sample.shape] or [0])
    chosen = [param for param in params if size and size in param.sample.shape and draft.chance(0.9)]
    machine, grown = Machine(), {}
    for param in params:
        shape = [each + (each == size and param in chosen) for each in param.sample.shape]
        machine.known[param] = grown[param] = np.resize(param.sample, shape)
    with contextlib.suppress(*FAILURES):
        for op in ops if draft.chance(0.75) else ():
            for value, sample in zip(op.results, machine.results_of(op)):
                machine.known[value] = sample if value.type.shape is None else as_element(sample, value.type.element)
        grown = machine.known
    for value, sample in grown.items():
        if value.type.shape and value.sample is not None:
            dims = tuple(size if size == other else None for size, other in zip(value.type.shape, sample.shape))
            value.type = Type(value.type.element, dims)
    for op in ops:
        if op.name.startswith("linalg") or op.name.endswith("insert_slice"):
            written = op.operands[1:2] if op.name.endswith("pack") else op.operands[-len(op.results) :]
            for result, operand in zip(op.results, written):
                result.type = operand.type
        # The verifier lets some of these differ in what is dynamic, but their own syntax cannot say that.
        if op.name.startswith(("arith", "scf")):
            values = [*op.results, *used_by(op)]
            require(len({each.type.shape for each in values if each.type.shape}) <= 1)


def finished(draft: Draft, outputs: list[Value]) -> Program:
    if draft.chance(DYNAMIC_SHARE):
        with_dynamic_dims(draft, outputs)
    return draft.finished(outputs)


def one_attempt(draft: Draft, aim: Aim, ops: int) -> Program:
    names = aim.some_names(draft.rng, draft.dialect)
    element = draft.element(draft.dialect.drawers[names[0]][1])
    x = draft.operand(
        draft.sizes(draft.rng.choice([0, 1, 1, 1, 2, 2, 2, 2, 3, 3, 4])), element, 0.1 if draft.constants < 1 else 1
    )
    if draft.dialect.inverses and draft.chance(0.5 if names[0] in draft.dialect.inverses else 0.03):
        x = undone(draft, x, names)
        names = names[1:] or names
    outputs = [chain(draft, x, names, ops or draft.rng.choice([len(names), len(names), 1, 2, 3, 4]))]
    while draft.chance(0.2):
        earlier = draft.rng.choice(draft.tensors())
        outputs.append(draft.then(earlier, names) if draft.chance(0.6) else earlier)
    return finished(draft, outputs)


def draw_program(aim: Aim, rng: random.Random, ops: int) -> Program:
    for _ in range(TRIES):
        with contextlib.suppress(*FAILURES):
            return one_attempt(Draft(rng, ALL_DIALECTS[rng.choice(aim.dialects)]), aim, ops)
    raise Untranslatable("irvet drew no program")
