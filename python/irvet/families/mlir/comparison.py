"""Runs two modules on the same inputs, and compares their results."""

from __future__ import annotations

import contextlib
import functools
import itertools
import math
import random
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Optional

import numpy as np

from ...targets.adapter import Untranslatable
from ..hosted import first_line
from ..own.adapter import Comparing
from ..own.values import BUDGET_UNITS, Result, Shaken, Sighting, compare_values, differing_types
from .attributes import DTYPES, UNITS, constant, dtype_of
from .drawing.numbers import KINDS, draw_array
from .meaning.machine import MOST_STEPS_OF_A_FILE, Invalid, Machine, TooLarge, static_shape
from .program import CONSTANTS, Program, constant_name
from .syntax import Op, Type, Value

# How many sets of inputs a program gets: one that is drawn, one that is being shrunk, and a user's.
DRAWN_SETS, SHRUNK_SETS, GIVEN_SETS = 5, 21, 105
# A drawn program gets one of the later kinds of input, in place of the first, now and then.
FAR_ONE_IN = 4
FEW_ELEMENTS = 8
SIZE_TRIES = 200
MOST_SHOWN = 64

# Runs a program on inputs, and gives its name and results like irvet's, if it can.
Witness = Callable[[Program, list[Any], list[Result]], Optional[tuple[str, list[Result]]]]


@np.errstate(all="ignore")
def run(program: Program, function: Op, inputs: Sequence[Any], machine: Machine | None = None) -> list[Result]:
    machine = machine or Machine(program.functions)
    machine.most_steps = MOST_STEPS_OF_A_FILE if program.is_given else machine.most_steps
    try:
        arrays = machine.call(function, inputs)
    except (
        ValueError,
        TypeError,
        LookupError,
        ArithmeticError,
        AttributeError,
        RecursionError,
        StopIteration,
    ) as error:
        raise Untranslatable(f"irvet cannot run this use of an operation: {first_line(error)}") from error
    if not all(isinstance(array, np.ndarray) for array in arrays):
        raise Untranslatable("a result is no tensor")
    elements = [value.type.element for value in function.block().ops[-1].operands]
    return [
        Result(f"result {place}", element, array, UNITS.get(element, 0))
        for place, (array, element) in enumerate(zip(arrays, elements))
    ]


def numbers_in(*programs: Program) -> list[float]:
    numbers: set[float] = set()
    for op in (op for program in programs for op in program.walk()):
        names = [constant_name(op)] if op.name in CONSTANTS else ["min_val", "max_val"] * (op.name == "tosa.clamp")
        for name in names:
            with contextlib.suppress(Untranslatable):
                numbers.update(constant(op.attrs.get(name, "")).ravel()[:4].tolist())
    return sorted(number for number in numbers if abs(number) < 1e18)


def input_at(place: int, shape: tuple[int, ...], element: str, number: int, numbers: tuple[float, ...]) -> Any:
    return draw_array(random.Random(number << 16 | place), shape, element, KINDS[number % len(KINDS)], numbers)


cached_input_at = functools.lru_cache(maxsize=1 << 14)(input_at)


def inputs_at(function: Op, shapes: Sequence[Sequence[int]], number: int, numbers: Sequence[float] = ()) -> list[Any]:
    """Callers must not write to them."""
    numbers = tuple(numbers) if KINDS[number % len(KINDS)] in ("edges", "limits") else ()
    return [
        (cached_input_at if math.prod(shape) < 1000 else input_at)(
            place, tuple(shape), param.type.element, number, numbers
        )
        for place, (param, shape) in enumerate(zip(function.block().params, shapes))
    ]


def fitting_sizes(program: Program, function: Op) -> list[list[list[int]]]:
    """Shapes of the inputs at which the function runs."""
    kinds = [param.type for param in function.block().params]
    for kind in kinds:
        dtype_of(kind.element)
    if all(None not in (kind.shape or ()) for kind in kinds):
        return [[static_shape(Type(kind.element, kind.shape or ())) for kind in kinds]]
    if program.sizes:
        return [program.sizes]
    stated = {size for op in function.walk() for value in op.results for size in value.type.shape or () if size}
    rng, choices, found = random.Random(0), sorted({1, 2, 3, 4, *stated})[:12], []
    for attempt in range(SIZE_TRIES):
        sizes = choices[attempt : attempt + 1] or choices
        shapes = [[rng.choice(sizes) if size is None else size for size in kind.shape or ()] for kind in kinds]
        with contextlib.suppress(Invalid):
            if shapes not in found and run(program, function, inputs_at(function, shapes, 0)) is not None:
                found.append(shapes)
        if len(found) == 4:
            break
    return found


def input_sets(before: Program, after: Program, function: Op, comparing: Comparing) -> Iterator[list[Any]]:
    if comparing.inputs is not None:
        yield comparing.inputs
        return
    count = GIVEN_SETS if before.is_given else SHRUNK_SETS if before.is_shrunk else DRAWN_SETS
    numbers, sizes = numbers_in(before, *[after] * before.is_given), fitting_sizes(before, function)
    # One set of a few elements holds few combinations of values.
    if before.is_given and sizes and max(map(math.prod, sizes[0]), default=0) < FEW_ELEMENTS:
        count *= 5
    chosen = list(range(count if function.block().params else 1))
    if count == DRAWN_SETS and (lot := zlib.crc32(before.body.encode()) % (2 * FAR_ONE_IN)) < 2:
        chosen[0] = DRAWN_SETS + lot
    for number, shapes in zip(chosen, itertools.cycle(sizes)):
        yield inputs_at(function, shapes, number, numbers)


def listed(label: str, arrays: Sequence[Any]) -> str:
    texts = [" ".join(np.array2string(each, separator=", ", threshold=MOST_SHOWN).split()) for each in arrays]
    return "".join(f"\n{label.format(place)} = {text}" for place, text in enumerate(texts))


def differing_signature(first: Op, second: Op, waived: Sequence[str]) -> Sighting | None:
    """A pass may make an input's type say more only by ruling inputs out, which is then seen when it is run."""
    was, now = (
        [DTYPES.get(each.type.element, each.type.element) for each in side.block().params] for side in (first, second)
    )
    if was == now:
        return None
    if "same-interface" in waived or "same-dtypes" in waived:
        raise Untranslatable("the two functions take other inputs")
    return Sighting("same-interface", True, f"the inputs of {first.attrs['sym_name']} have changed", "inputs")


class Pair(NamedTuple):
    before: Program
    after: Program
    functions: tuple[Op, Op]
    # For each value of the result that is computed as one of the original's is, that one.
    twins: dict[Value, Value]
    witness: Witness | None


def twins_in(before: Program, after: Program, first: Op, second: Op) -> dict[Value, Value]:
    """A digest does not look into the function that is called."""
    if len(before.functions) > 1 or len(after.functions) > 1:
        return {}
    was, now = (
        [*side.block().params, *(value for op in side.block().ops for value in op.results)] for side in (first, second)
    )
    by_digest = dict(zip(before.digests_of(was), was))
    return {value: by_digest[digest] for value, digest in zip(now, after.digests_of(now)) if digest in by_digest}


def witnessed(seen: Sighting, pair: Pair, inputs: list[Any], runs: Sequence[list[Result]], shake: Any) -> None:
    """A difference does not count if a dialect's own implementation gives the results of the other side."""
    if pair.witness is None or not seen.convicts():
        return
    for program, own, other, side in zip((pair.before, pair.after), runs, runs[::-1], ("original", "result")):
        if (opinion := pair.witness(program, inputs, own)) is None:
            continue
        name, theirs = opinion
        is_own, is_other = (
            not (differing_types(each, theirs, ()) or compare_values(each, theirs, shake, "rounding", ()).differs)
            for each in (own, other)
        )
        if is_own:
            seen.detail += f"\n{name} agrees with irvet on the {side}"
        elif is_other or side == "original":
            seen.doubt = "kernel-differs"


def compare_on(pair: Pair, inputs: list[Any], comparing: Comparing) -> Sighting | None:
    """Nothing if the original cannot run on them, or leaves its results open."""
    before, after, functions = pair.before, pair.after, pair.functions
    original, result = Machine(before.functions), Machine(after.functions)
    try:
        was = run(before, functions[0], inputs, original)
    except Invalid:
        return None
    result.shared = {value: original.computed[twin] for value, twin in pair.twins.items()}
    try:
        now = run(after, functions[1], inputs, result)
    except Invalid as error:
        if isinstance(error, TooLarge) or original.is_open or original.made_up or result.made_up:
            return None
        return Sighting("runs", True, f"the result cannot run: {error}{listed('input {}', inputs)}", "runs")
    if new := sorted(set(result.made_up) - set(original.made_up)):
        raise Untranslatable(f"irvet does not model {new[0]}")

    def shake(seed: int) -> Shaken:
        machine = Machine(
            before.functions, seed, None if comparing.numerics == "exact" else BUDGET_UNITS[comparing.numerics]
        )
        try:
            return Shaken(run(before, functions[0], inputs, machine), machine.is_open)
        except (Invalid, Untranslatable):
            return Shaken(None, machine.is_open)

    seen = differing_types(was, now, comparing.waived)
    seen = seen or compare_values(was, now, shake, comparing.numerics, comparing.waived)
    if seen.differs:
        seen.doubt = "made-up-value" if original.made_up else "left-open" if original.is_open else seen.doubt
        results = [[each.elements for each in side] for side in (was, now)]
        seen.detail += (
            listed("input {}", inputs) + listed("result {} before", results[0]) + listed("result {} after ", results[1])
        )
        witnessed(seen, pair, inputs, (was, now), shake)
    return seen


def compare_functions(
    before: Program, after: Program, first: Op, comparing: Comparing, witness: Witness | None
) -> list[Sighting]:
    second = next((op for op in after.functions if op.attrs["sym_name"] == first.attrs["sym_name"]), None)
    if second is None and len(before.entries) == len(after.entries) == 1:
        second = after.entries[0]
    if second is None:
        return [Sighting("same-interface", True, f"the function {first.attrs['sym_name']} is gone", "function")]
    if changed := differing_signature(first, second, comparing.waived):
        return [changed]
    held: list[Sighting] = []
    unsure: list[Sighting] = []
    pair = Pair(before, after, (first, second), twins_in(before, after, first, second), witness)
    was, now = (side.block().ops[-1].operands for side in (first, second))
    has_nothing_new = all(op.results and op.results[0] in pair.twins for op in second.block().ops[:-1])
    are_computed_alike = has_nothing_new and [pair.twins.get(value) for value in now] == was
    for inputs in input_sets(before, after, first, comparing):
        if seen := compare_on(pair, inputs, comparing):
            if seen.convicts():
                return [seen]
            (unsure if seen.detail else held).append(seen)
        if held and are_computed_alike:
            break
    # Inputs that the dialect rules out say nothing either way, so they count only if there are no others.
    counted = [each for each in unsure if each.differs and each.doubt != "left-open"] if held else unsure
    if not held and not counted and comparing.inputs is None:
        return [Sighting("same-values", detail=f"irvet has found no inputs on which {first.attrs['sym_name']} runs")]
    total = sum(each.elements for each in held), sum(each.decided for each in held)
    return [*counted[:1], *[Sighting("same-values", elements=total[0], decided=total[1])] * bool(held)]


def compare(before: Program, after: Program, comparing: Comparing, witness: Witness | None = None) -> list[Sighting]:
    entries = before.entries[:1] if comparing.inputs is not None else before.entries
    return [seen for function in entries for seen in compare_functions(before, after, function, comparing, witness)]
