"""Chooses among many calls of one operator. A glance at a call costs a tenth of a case, and the case still decides."""

from __future__ import annotations

import contextlib
import random
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from torch.utils._pytree import tree_leaves

from ....targets.adapter import Untranslatable
from ...own.landmarks import landmarks
from ..program import Program, Value
from .draft import Aim, Draft, Invalid
from .edits import replay
from .programs import drawn
from .tensors import draw_kind, draw_tensor, tensor_among

# A case looks for only some kinds of difference, so that a bug that is everywhere does not hide a rare one.
SOUGHT = ("values", "values", "values", "specials", "types", "crash")
ALSO_SOUGHT = 0.45


class Screen(NamedTuple):
    # Runs a program on inputs with the pass's replacements. It raises Untranslatable for what the pass refuses.
    run: Callable[..., Any]
    calls: int
    # The sets of inputs for each call.
    fillings: int


def differences(was: Any, now: Any) -> set[str]:
    if not torch.is_tensor(now) or (was.dtype, was.shape) != (now.dtype, now.shape):
        return {"types"}
    if torch.equal(was, now):
        return set()
    if not (was.is_floating_point() or was.is_complex()):
        return {"values"}
    tolerance = torch.finfo(was.dtype).eps * (8 if was.itemsize == 2 else 64)
    apart = ~torch.isclose(now, was, tolerance, tolerance, equal_nan=True)
    return {"values" if is_finite else "specials" for is_finite in was.isfinite()[apart].tolist()}


def outcome_of(run: Callable[..., Any], inputs: Sequence[Any]) -> tuple[list[Any], list[bool]]:
    """The results and then the inputs, and whether each result lies in an input."""
    copies = [tensor.clone() for tensor in inputs]
    results = tree_leaves(run(*copies))
    homes = {tensor.untyped_storage()._cdata for tensor in copies}
    return [*results, *copies], [torch.is_tensor(each) and each.untyped_storage()._cdata in homes for each in results]


def what_looks_wrong(screen: Screen, program: Program, inputs: Sequence[Any]) -> set[str]:
    """Raises Untranslatable if the pass refuses the call."""
    try:
        was, were_views = outcome_of(program, inputs)
    except Exception:
        return set()
    try:
        now, are_views = outcome_of(lambda *copies: screen.run(program, *copies), inputs)
    except Untranslatable:
        raise
    except Exception:
        return {"crash"}
    shares_more = any(is_view > was_view for was_view, is_view in zip(were_views, are_views))
    return {"types"} if shares_more else set().union(*map(differences, was, now))


def fillings(program: Program, draft: Draft, count: int) -> Iterator[list[Any]]:
    """Its own inputs, and then others, some of them near the call's scalars."""
    rng, free = draft.rng, [value in draft.free for value in program.inputs()]
    arguments = tree_leaves([[value.args, value.kwargs] for value in program.calls()[-1:]])
    near = landmarks(each for each in arguments if type(each) in (int, float))

    def refilled(tensor: Any) -> Any:
        if near and draft.chance(0.4):
            return tensor_among(rng, tensor.shape, tensor.dtype, near)
        return draw_tensor(rng, tensor.shape, tensor.dtype, rng.choice([draw_kind(rng), "large", "special"]))

    yield program.examples()
    for _ in range(count - 1 if any(free) else 0):
        yield [refilled(tensor) if is_free else tensor for tensor, is_free in zip(program.examples(), free)]


def with_inputs(program: Program, inputs: Sequence[Any], draft: Draft) -> Program:
    tensors = dict(zip(program.inputs(), inputs))

    def edit(value: Value, twin: Value) -> None:
        twin.tensor = tensors.get(value, twin.tensor)

    draft.values = []
    return draft.finished(replay(draft, program, edit))


def screened(screen: Screen, aim: Aim, rng: random.Random) -> Program:
    """The first call that looks wrong in a way that is sought, or else the last that the pass took."""
    first, last = rng.choice(SOUGHT), None
    sought = {first, *(kind for kind in sorted(set(SOUGHT)) if rng.random() < ALSO_SOUGHT)}
    for _ in range(screen.calls):
        program, draft = drawn(aim, rng, 0)
        with contextlib.suppress(Untranslatable, Invalid):
            for inputs in fillings(program, draft, screen.fillings if first in ("values", "specials") else 1):
                if sought & what_looks_wrong(screen, program, inputs):
                    return with_inputs(program, inputs, draft)
            last = program
    return last or program
