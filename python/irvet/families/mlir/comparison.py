"""Runs two modules on the same inputs, and compares their results."""

from __future__ import annotations

import contextlib
import itertools
import math
import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...targets.adapter import Untranslatable
from ..hosted import first_line
from ..own.adapter import Comparing
from ..own.values import BUDGET_UNITS, Result, Shaken, Sighting, compare_values, differing_types
from .attributes import DTYPES, UNITS, constant, dtype_of
from .drawing.numbers import KINDS, draw_array
from .meaning.machine import MOST_STEPS_OF_A_FILE, Invalid, Machine, static_shape
from .program import CONSTANTS, Program, constant_name
from .syntax import Op, Type

# How many sets of inputs a program gets: one that is drawn, one that is being shrunk, and a user's.
DRAWN_SETS, SHRUNK_SETS, GIVEN_SETS = 5, 20, 80
FEW_ELEMENTS = 8
SIZE_TRIES = 200
MOST_SHOWN = 64


@np.errstate(all="ignore")
def run(program: Program, function: Op, inputs: Sequence[Any], machine: Machine | None = None) -> list[Result]:
    machine = machine or Machine(program.functions)
    machine.most_steps = MOST_STEPS_OF_A_FILE if program.is_given else machine.most_steps
    try:
        arrays = machine.call(function, inputs)
    except (ValueError, TypeError, IndexError, KeyError, AttributeError, RecursionError, StopIteration) as error:
        raise Untranslatable(f"irvet cannot run this use of an operation: {first_line(error)}") from error
    if not all(isinstance(array, np.ndarray) for array in arrays):
        raise Untranslatable("a result is no tensor")
    elements = [value.type.element for value in function.block().ops[-1].operands]
    return [
        Result(f"result {place}", element, array, UNITS.get(element, 0))
        for place, (array, element) in enumerate(zip(arrays, elements))
    ]


def numbers_in(program: Program) -> list[float]:
    numbers: set[float] = set()
    for op in program.walk():
        with contextlib.suppress(Untranslatable):
            if op.name in CONSTANTS:
                numbers.update(constant(op.attrs[constant_name(op)]).ravel()[:4].tolist())
    return sorted(number for number in numbers if abs(number) < 1e18)


def inputs_at(function: Op, shapes: Sequence[Sequence[int]], number: int, numbers: Sequence[float] = ()) -> list[Any]:
    rng = random.Random(number)
    return [
        draw_array(rng, shape, param.type.element, KINDS[number % len(KINDS)], numbers)
        for param, shape in zip(function.block().params, shapes)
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


def input_sets(program: Program, function: Op, comparing: Comparing) -> Iterator[list[Any]]:
    if comparing.inputs is not None:
        yield comparing.inputs
        return
    count = GIVEN_SETS if program.is_given else SHRUNK_SETS if program.is_shrunk else DRAWN_SETS
    numbers, sizes = numbers_in(program), fitting_sizes(program, function)
    # One set of a few elements holds few combinations of values.
    if program.is_given and sizes and max(map(math.prod, sizes[0]), default=0) < FEW_ELEMENTS:
        count *= 5
    for number, shapes in zip(range(count if function.block().params else 1), itertools.cycle(sizes)):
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


def compare_on(
    before: Program, after: Program, functions: tuple[Op, Op], inputs: list[Any], comparing: Comparing
) -> Sighting | None:
    """Nothing if the original cannot run on them, or leaves its results open."""
    original, result = Machine(before.functions), Machine(after.functions)
    try:
        was = run(before, functions[0], inputs, original)
    except Invalid:
        return None
    try:
        now = run(after, functions[1], inputs, result)
    except Invalid as error:
        if original.is_open or original.made_up or result.made_up:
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
    return seen


def compare_functions(before: Program, after: Program, first: Op, comparing: Comparing) -> list[Sighting]:
    second = next((op for op in after.functions if op.attrs["sym_name"] == first.attrs["sym_name"]), None)
    if second is None and len(before.entries) == len(after.entries) == 1:
        second = after.entries[0]
    if second is None:
        return [Sighting("same-interface", True, f"the function {first.attrs['sym_name']} is gone", "function")]
    if changed := differing_signature(first, second, comparing.waived):
        return [changed]
    held: list[Sighting] = []
    unsure: list[Sighting] = []
    for inputs in input_sets(before, first, comparing):
        if seen := compare_on(before, after, (first, second), inputs, comparing):
            if seen.convicts():
                return [seen]
            (unsure if seen.detail else held).append(seen)
    # Inputs that the dialect rules out say nothing either way, so they count only if there are no others.
    counted = [each for each in unsure if each.differs and each.doubt != "left-open"] if held else unsure
    if not held and not counted and comparing.inputs is None:
        return [Sighting("same-values", detail=f"irvet has found no inputs on which {first.attrs['sym_name']} runs")]
    total = sum(each.elements for each in held), sum(each.decided for each in held)
    return [*counted[:1], *[Sighting("same-values", elements=total[0], decided=total[1])] * bool(held)]


def compare(before: Program, after: Program, comparing: Comparing) -> list[Sighting]:
    entries = before.entries[:1] if comparing.inputs is not None else before.entries
    return [seen for function in entries for seen in compare_functions(before, after, function, comparing)]
