"""Changes a thing or two in a program that fired, since a pass's mistakes lie at the edge of what it matches."""

from __future__ import annotations

import contextlib
import random
from typing import Any

from ....targets.adapter import Untranslatable
from ..program import Program, Value
from ..spelling import SPELLINGS, named_arguments
from .calls import draw_call, overloads_of, params_of
from .draft import SIZES, Aim, Draft, Invalid, Want
from .edits import Edit, replay, with_dtype, with_size
from .planting import some_of
from .preconditions import is_unchecked
from .programs import POINTWISE, by_packet, chain, ops_named, surround, with_tracing
from .tensors import draw_dtype, draw_kind

TRIES = 12
MOST_CALLS = 24


def redrawn_argument(draft: Draft, chosen: Value) -> Edit:
    """One or two of a call's arguments, with the rest kept."""

    def edit(value: Value, twin: Value) -> Value | None:
        if value is not chosen:
            return None
        named = named_arguments(twin)
        kept = list(named)[: len(twin.args)] + list(twin.kwargs)
        names = [param.name for param, _, _ in params_of(twin.target)]
        changed = draft.rng.sample(names, min(len(names), draft.rng.choice([1, 1, 2])))
        given = {name: named[name] for name in kept if name not in changed}
        if "tensors" in changed and named["tensors"] and draft.chance(0.7):
            given["tensors"] = some_of(draft, named["tensors"])
        made = draw_call(draft, [twin.target], given, tries=3)
        made.spelling = twin.spelling
        return made

    return edit


def other_operator(draft: Draft, chosen: Value) -> Edit:
    def edit(value: Value, twin: Value) -> Value | None:
        if value is not chosen:
            return None
        own = overloads_of(twin.target.overloadpacket)
        ops = draft.aim.ops if draft.aim.is_one_call else draft.rng.choice([own, own, *by_packet(draft.aim.ops)[:8]])
        given = {name: each for name, each in named_arguments(twin).items() if isinstance(each, Value)}
        return draw_call(draft, ops or [twin.target], given, tries=3)

    return edit


def other_source(draft: Draft, chosen: Value) -> Edit:
    """Other elements, another shape that broadcasts, or something computed in its place."""

    def edit(value: Value, twin: Value) -> Value | None:
        if value is not chosen:
            return None
        shape, dtype, way = list(value.tensor.shape), value.tensor.dtype, draft.rng.randrange(4)
        if way == 0:
            twin.tensor = draft.elements(Want(shape, kind=draw_kind(draft.rng)), dtype)
        elif way == 1:
            other = [1 if draft.chance(0.3) else size for size in shape[draft.rng.randint(0, len(shape)) :]]
            twin.tensor, twin.symbolic = draft.elements(Want(other), dtype), ()
        elif way == 2 and draft.aim.views:
            return draft.view(Want(shape), dtype)
        elif not draft.aim.is_one_call:
            return chain(draft, ops_named(POINTWISE), 1, draft.add(twin))
        return None

    return edit


def other_spelling(draft: Draft, chosen: Value) -> Edit:
    def edit(value: Value, twin: Value) -> None:
        twin.spelling = draft.rng.choice(SPELLINGS) if value is chosen else twin.spelling

    return edit


def draw_edit(draft: Draft, program: Program) -> Edit | None:
    """None for a change to the surroundings."""
    rng, aim = draft.rng, draft.aim
    calls = [value for value in program.calls() if hasattr(value.target, "_schema")]
    calls = calls[-1:] if aim.is_one_call else calls
    sources = [value for value in program.values if value.target is None]
    # Integers may be indices, which eager does not always check.
    data = [value for value in sources if value.tensor.is_floating_point() or value is sources[0]]
    typed = rng.choice([value for value in program.values if hasattr(value.result, "dtype")])
    sizes = [size for value in sources for size in value.tensor.shape]
    ways: list[tuple[float, Any]] = [
        (5 * bool(calls), lambda: redrawn_argument(draft, rng.choice(calls))),
        (1 * bool(calls), lambda: other_operator(draft, rng.choice(calls))),
        (2.5, lambda: other_source(draft, rng.choice(data))),
        (2, lambda: with_dtype(typed.result.dtype, draw_dtype(rng))),
        (1.5, lambda: with_dtype(typed.result.dtype, draw_dtype(rng), typed)),
        (1 * bool(sizes), lambda: with_size(rng.choice(sizes), rng.choice([*SIZES, 0, 16]))),
        (1 * bool(calls and aim.spellings), lambda: other_spelling(draft, rng.choice(calls))),
        (5 * (not aim.is_one_call and len(calls) < MOST_CALLS), lambda: None),
    ]
    return rng.choices([way for _, way in ways], [weight for weight, _ in ways])[0]()  # type: ignore[no-any-return]


def mutated_once(program: Program, aim: Aim, rng: random.Random) -> Program:
    if any(map(is_unchecked, program.values)):
        raise Untranslatable("eager would not notice operands that do not belong together")
    for _ in range(TRIES):
        draft = Draft(rng, aim)
        draft.dtype = program.outputs[0].result.dtype
        with contextlib.suppress(Invalid):
            edit = draw_edit(draft, program)
            outputs = replay(draft, program, edit or (lambda value, twin: None))
            if edit is None:
                surround(draft, outputs)
            # Symbols cost twenty plain cases, so they seldom pass to a mutant.
            for value in draft.values if draft.chance(0.8) else ():
                value.symbolic = ()
            mutant = with_tracing(draft, outputs)
            if mutant.text != program.text:
                return mutant
    raise Untranslatable("irvet found no change to the program that eager accepts")


def mutate(program: Program, aim: Aim, rng: random.Random) -> Program:
    """A change costs a tenth of a case, and many bugs need two at once."""
    mutant = mutated_once(program, aim, rng)
    with contextlib.suppress(Untranslatable):
        while rng.random() < 0.45:
            mutant = mutated_once(mutant, aim, rng)
    return mutant
