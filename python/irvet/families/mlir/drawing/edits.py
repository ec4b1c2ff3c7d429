"""Rebuilds a function with a change: one thing at random, or each that makes it smaller."""

from __future__ import annotations

import contextlib
import functools
import random
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Optional

import numpy as np

from ....targets.adapter import Untranslatable
from ..attributes import DTYPES, as_element, constant, dense_text, is_float
from ..comparison import fitting_sizes, inputs_at
from ..meaning.machine import require, short_name
from ..program import CONSTANTS, Program, constant_name, function_of, steps_of
from ..syntax import Op, Type, Value, copied, parse, printed
from .defined import USERS
from .draft import FAILURES, Draft, kind_of, shape_of
from .numbers import draw_constant
from .programs import ALL_DIALECTS, DIALECTS, Aim, chain, finished

# Gets an operation's place and its copy, which is not yet in the draft. Gives what stands for its result, if not that.
Edit = Callable[[int, Op], Optional[Value]]
TRIES = 10
MOST_OPS = 16
MOST_OF_A_KIND = 16
STATING = re.compile("compare|dynamic|gather|scatter|while|case|bitcast|size")


def keep(place: int, op: Op) -> None:
    return None


def dialect_of(function: Op) -> str:
    names = {op.name.partition(".")[0] for op in function.walk()}
    if USERS.drawers and any(op.name in USERS.drawers for op in function.walk()):
        return USERS.name
    return next((name for name in DIALECTS if name in names), "linalg")


class Editor:
    def __init__(self, program: Program, function: Op, rng: random.Random) -> None:
        self.function, self.rng, self.dialect = function, rng, ALL_DIALECTS[dialect_of(function)]
        *self.ops, last = function.block().ops
        self.outputs = last.operands
        self.shapes = fitting_sizes(program, function)[0]
        self.samples = inputs_at(function, self.shapes, 3)
        self.draft = Draft(rng, self.dialect)

    def replay(self, edit: Edit, outputs: Sequence[Value] | None = None, keeps_types: bool = False) -> list[Value]:
        """Every type is static afterwards, unless they are kept."""
        self.draft = draft = Draft(self.rng, self.dialect)
        known: dict[Value, Value] = {}
        for param, sample in zip(self.function.block().params, self.samples):
            kind = param.type if keeps_types or param.type.shape is None else Type(param.type.element, sample.shape)
            draft.params.append(known.setdefault(param, draft.holding(Value(kind), sample)))
        for place, op in enumerate(self.ops):
            twin = copied(op, known)
            if (other := edit(place, twin)) is not None:
                known[op.results[0]] = other
                continue
            draft.append(twin)
            for old, new in zip(op.results, twin.results) if keeps_types else ():
                new.type = old.type
        return [known[output] for output in (self.outputs if outputs is None else outputs)]

    def new_input(self, like: Value) -> Value:
        """Of its type, dynamic dims included."""
        require(like.type.shape is not None)
        made = self.draft.param(shape_of(like), like.type.element)
        made.type = like.type
        return made


def retyped(program: Program, pattern: str, replacement: str) -> Program:
    body = re.sub(pattern, replacement, program.content)
    return Program(body, parsed=parse(body))


def with_element(program: Program, old: str, new: str) -> Program:
    """Constants are written anew, and attributes that steer keep their types."""
    copy = retyped(program, "^$", "")
    for op in copy.walk():
        if op.name in CONSTANTS and op.results[0].type.element == old and op.results[0].type.shape is not None:
            with np.errstate(all="ignore"):
                op.attrs[constant_name(op)] = dense_text(as_element(constant(op.attrs[constant_name(op)]), new), new)
        elif op.name in CONSTANTS or op.name == "tosa.clamp":
            require(op.results[0].type.element != old)
        for value in op.results + [param for region in op.regions for block in region for param in block.params]:
            value.type = value.type._replace(element=new) if value.type.element == old else value.type
    copy.sizes = program.sizes
    return copy


def one_mutation(editor: Editor, aim: Aim) -> Program:
    rng = editor.rng
    chosen, way = (
        rng.randrange(len(editor.ops)),
        rng.choice(["redraw", "redraw", "operand", "operand", "insert", "append"]),
    )
    names = aim.some_names(rng, editor.dialect)

    def edit(place: int, op: Op) -> Value | None:
        draft, tensors = editor.draft, [each for each in op.operands if each.type.shape is not None]
        if place != chosen or way == "append":
            return None
        if op.name in CONSTANTS:
            kind = op.results[0].type
            require(kind.shape is not None and kind.shape != (1,))
            return draft.constant(draw_constant(rng, kind.shape or (), kind.element), kind.element)  # type: ignore[arg-type]
        if way in ("redraw", "insert") and draft.chance(0.4):
            # Any operation at all in this setting, since a rewrite may hold for most of a kind but not for one.
            wanted, anything = (op.results if way == "redraw" else tensors)[0].type, aim.names_in(editor.dialect)
            tries = (draft.then(tensors[0], anything, 1) for _ in range(8))
            other = next(each for each in tries if each.type == wanted and each is not tensors[0])
            if way == "redraw":
                return other
            op.operands[op.operands.index(tensors[0])] = other
            return None
        if way == "redraw":
            own = [short_name(op)] * (short_name(op) in editor.dialect.drawers and draft.chance(0.7))
            return draft.then(tensors[0], own or names)
        old = rng.choice(tensors[:2] if op.name.startswith("tosa") else tensors)
        require(old.sample.shape != (1,) or not op.name.startswith("tosa"))
        new = draft.then(old, names) if way == "insert" else draft.like(old)
        require(new.type == old.type)
        op.operands[op.operands.index(old)] = new
        return None

    outputs = editor.replay(edit)
    if way == "append" or len(editor.ops) < 2:
        require(len(editor.ops) < MOST_OPS)
        outputs[0] = chain(editor.draft, outputs[0], names, 1)
    # The evaluator does not check element types as a verifier does.
    require(all(agrees_in_type(op, editor.ops) for op in editor.draft.pruned(outputs)[1]))
    return finished(editor.draft, outputs)


def agrees_in_type(op: Op, originals: Sequence[Op]) -> bool:
    alike = [each for each in originals if (each.name, each.attrs) == (op.name, op.attrs)]
    elements = [value.type.element for value in op.operands]
    return not alike or any(elements == [value.type.element for value in each.operands] for each in alike)


def other_elements(program: Program, old: str) -> list[str]:
    """Those of StableHLO's that each operation on the old one takes."""
    dialect, kinds = DIALECTS["stablehlo"], set("fiub")
    for op in program.walk():
        if any(value.type.element == old for value in op.operands) and not op.name.endswith("return"):
            # Some operations state the kind, or take indices.
            is_free = len({value.type.element for value in op.operands}) == 1 and not STATING.search(op.name)
            kinds &= set(dialect.drawers.get(short_name(op), (None, ""))[1]) if is_free else set()
    return sorted({each for each in dialect.elements if kind_of(each) in {*kinds, kind_of(old)}} - {old})


def mutate(program: Program, aim: Aim, rng: random.Random) -> Program:
    for _ in range(TRIES):
        with contextlib.suppress(*FAILURES):
            parent = program
            old = rng.choice([value.type.element for op in program.walk() for value in op.results])
            if rng.random() < 0.15 and dialect_of(program.entries[0]) == "stablehlo" and old != "i1":
                parent = with_element(program, old, rng.choice(other_elements(program, old)))
                if rng.random() < 0.5:
                    return rebuilt(Editor(parent, parent.entries[0], rng), keep, None, False)
            mutant = one_mutation(Editor(parent, parent.entries[0], rng), aim)
            if mutant.body != program.body:
                return mutant
    raise Untranslatable("irvet found no change to the program")


def measure(program: Program) -> tuple[int, ...]:
    steps, block = steps_of(program), program.entries[0].block()
    marks = sum(len(list(marks)) for _, marks in steps)
    sizes = sum(size or 0 for param in block.params for size in param.type.shape or ())
    return len(steps), len(block.ops[-1].operands), marks, len(program.content), sizes


def structure_edits(editor: Editor) -> Iterator[tuple[Edit, Sequence[Value] | None]]:
    places = [
        place
        for place, op in enumerate(editor.ops)
        if op.operands and op.results and op.results[0].type.shape is not None
    ]
    spaced = places[:: 1 + len(places) // MOST_OF_A_KIND]

    def as_inputs(chosen: Sequence[int]) -> Edit:
        def edit(place: int, op: Op) -> Value | None:
            if place not in chosen or len(op.results) > 1:
                return None
            kind = op.results[0].type
            editor.draft.append(op)
            op.results[0].type = kind
            return editor.new_input(op.results[0])

        return edit

    def as_constant(chosen: int) -> Edit:
        def edit(place: int, op: Op) -> Value | None:
            if place != chosen:
                return None
            require(len(op.results) == 1)
            made = editor.draft.append(op).results[0]
            return editor.draft.constant(made.sample, made.type.element)

        return edit

    def bypassing(chosen: int, operand: int) -> Edit:
        def edit(place: int, op: Op) -> Value | None:
            require(place != chosen or op.operands[operand].type == op.results[0].type)
            return op.operands[operand] if place == chosen else None

        return edit

    for count in (1, 2):
        for last in spaced[count - 1 :]:
            yield as_inputs(places[: places.index(last) + 1 - count]), editor.ops[last].results[:1]
    for output in editor.outputs if len(editor.outputs) > 1 else ():
        yield keep, [output]
    for place in spaced:
        yield keep, editor.ops[place].results[:1]
        yield as_inputs([place]), None
        yield as_constant(place), None
        yield from ((bypassing(place, operand), None) for operand in range(min(3, len(editor.ops[place].operands))))
    for place in [place for place, op in enumerate(editor.ops) if op.name in CONSTANTS][:MOST_OF_A_KIND]:
        yield as_inputs([place]), None


def without_inner_op(program: Program, number: int, operand: int) -> Program:
    """That operation of a body is replaced by one of its operands."""
    copy = retyped(program, "^$", "")
    gone = list(copy.walk())[number]
    for each in list(copy.walk()):
        each.operands = [gone.operands[operand] if value is gone.results[0] else value for value in each.operands]
        for block in (block for region in each.regions for block in region):
            block.ops = [inner for inner in block.ops if inner is not gone]
    copy.sizes = program.sizes
    return copy


def without_unused_ops(program: Program) -> Program:
    """In bodies too, which a draft takes whole."""
    copy = retyped(program, "^$", "")
    used: set[Value] = set()
    for op in reversed(list(copy.walk())):
        if not op.results or op.regions or used.intersection(op.results):
            used.update(op.operands)
    for block in (block for op in copy.walk() for region in op.regions for block in region):
        block.ops = [op for op in block.ops if not op.results or op.regions or used.intersection(op.results)]
    copy.sizes = program.sizes
    return copy


def up_to_region(program: Program, place: int, region: int) -> Program:
    """What comes before that operation, and then the body of one of its regions, whose parameters become inputs."""
    outer = retyped(program, "^$", "").entries[0].block()
    body = outer.ops[place].block(region)
    *ops, last = body.ops
    require(all(value.type.shape is not None for value in body.params + last.operands))
    function = function_of(outer.params + body.params, outer.ops[:place] + ops, last.operands)
    return Program(printed([function]), parsed=[function])


def body_edits(program: Program) -> Iterator[Callable[[], Program]]:
    outer = program.entries[0].block().ops
    yield functools.partial(without_unused_ops, program)
    for place, op in enumerate(outer) if len(program.functions) == 1 else ():
        yield from (functools.partial(up_to_region, program, place, region) for region in range(len(op.regions)))
    for number, op in enumerate(program.walk()) if len(outer) < MOST_OPS else ():
        for operand in range(len(op.operands)) if number and op not in outer and len(op.results) == 1 else ():
            if op.operands[operand].type == op.results[0].type:
                yield functools.partial(without_inner_op, program, number, operand)


def type_edits(program: Program) -> Iterator[Callable[[], Program]]:
    elements = {value.type.element for op in program.walk() for value in op.results + op.operands}
    for old in sorted(elements & set(DTYPES) - {"f32", "i32", "index"}):
        yield functools.partial(with_element, program, old, "f32" if is_float(old) else "i32")
    for size in sorted({int(each) for each in re.findall(r"(?<=[<x])\d+(?=x)", program.content)}, reverse=True)[:6]:
        for smaller in sorted({1, 2, size - 1} & set(range(1, size))):
            yield functools.partial(retyped, program, rf"(?<=[<x]){size}(?=x)", str(smaller))


def rebuilt(editor: Editor, edit: Edit, outputs: Sequence[Value] | None, keeps_types: bool) -> Program:
    results = editor.replay(edit, outputs, keeps_types)
    return editor.draft.finished(results)


def shrinking_steps(program: Program, structure_only: bool) -> list[Callable[[], Program | None]]:
    def retried(change: Callable[[], Program]) -> Program:
        other = change()
        return rebuilt(Editor(other, other.entries[0], random.Random(0)), keep, None, "?" in other.body)

    def step(make: Callable[..., Program], *arguments: Any) -> Program | None:
        with contextlib.suppress(*FAILURES):
            if measure(candidate := make(*arguments)) < size:
                candidate.is_shrunk = True
                return candidate
        return None

    size = measure(program)
    steps: list[Callable[[], Program | None]] = []
    for function in program.entries:
        with contextlib.suppress(*FAILURES):
            editor = Editor(program, function, random.Random(0))
            steps += [functools.partial(step, rebuilt, editor, keep, None, keeps) for keeps in (False, True)]
            edits = structure_edits(editor) if len(program.entries) == 1 else ()
            steps += [functools.partial(step, rebuilt, editor, edit, outputs, True) for edit, outputs in edits]
    changes = [*body_edits(program), *(() if structure_only else type_edits(program))]
    return steps + [functools.partial(step, retried, change) for change in changes]
